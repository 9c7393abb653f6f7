"""The rule ids of findings that come from other programs. Naming them loads no rule."""

SPIRV_VAL, COMPILE = "spirv-val", "compile"
OUTSIDE = {
    SPIRV_VAL: "The module passes all of SPIRV-Tools' validator, which `--full` runs.",
    COMPILE: "The source compiles, with the command that `--compile` gives.",
}
