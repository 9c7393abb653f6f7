"""The settings that decide a verdict."""

from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.text import suggestion

MAX_FILE_BYTES = 1 << 30

# spirv-val's names, each with the newest SPIR-V 1.x that the environment takes.
TARGET_ENVS = {
    **{f"spv1.{minor}": minor for minor in range(7)},
    "vulkan1.0": 0,
    "vulkan1.1": 3,
    "vulkan1.1spv1.4": 4,
    "vulkan1.2": 5,
    "vulkan1.3": 6,
    "vulkan1.4": 6,
    **{
        f"opencl{version}{profile}": minor
        for version, minor in (("1.2", 0), ("2.0", 0), ("2.1", 0), ("2.2", 2))
        for profile in ("", "embedded")
    },
    **{f"opengl4.{minor}": 0 for minor in (0, 1, 2, 3, 5)},
}


class Options(NamedTuple):
    strict: bool = False
    portable: bool = False
    skipped: frozenset[str] = frozenset()
    decoder: str = "native"
    target_env: str = "spv1.6"
    max_id_bound: int = 0x3FFFFF
    max_control_flow_nesting_depth: int = 1023
    max_switch_branches: int = 16383
    relax_logical_pointer: bool = False
    before_hlsl_legalization: bool = False
    shows_listings: bool = True  # what a format does not show is not worked out
    shows_edits: bool = True
    has_baseline: bool = False  # then findings get what a baseline knows them by
    passed_on: tuple[tuple[str, str | None], ...] = ()  # to SPIRV-Tools: a flag, and any value


DEFAULTS = Options()
DECODERS = ("native", "construct")
LIMITS = ("max_switch_branches", "max_control_flow_nesting_depth", "max_id_bound")
SWITCHES = ("relax_logical_pointer", "before_hlsl_legalization")
# spirv-val's options that do not concern control flow: with a number, with size:align, and alone.
OTHER_LIMITS = """
    max-struct-members max-struct-depth max-local-variables max-global-variables max-function-args
    max-access-chain-indexes
""".split()
OTHER_LAYOUTS = [f"{kind}-descriptor-layout" for kind in ("buffer", "image", "sampler", "tensor")]
OTHER_SWITCHES = """
    relax-block-layout uniform-buffer-standard-layout scalar-block-layout skip-block-layout
    workgroup-scalar-block-layout relax-struct-store allow-localsizeid
    allow-offset-texture-operand allow-vulkan-32-bit-bitwise
""".split()


def checked(options: Options) -> Options:
    """As in spirv-val, an environment is known by how its name begins."""
    if options.target_env not in TARGET_ENVS:
        fitting = filter(str(options.target_env).startswith, TARGET_ENVS)
        options = options._replace(target_env=max(fitting, key=len, default=options.target_env))
    for name, choices in (("target_env", TARGET_ENVS), ("decoder", DECODERS)):
        value = getattr(options, name)
        if value not in choices:
            hint = suggestion(str(value), choices) or f"; choose from {', '.join(choices)}"
            raise Error(f"unknown {name.replace('_', '-')} '{value}'{hint}")
    for name in LIMITS:
        if not 0 <= getattr(options, name) <= 0xFFFFFFFF:
            raise Error(f"{name.replace('_', '-')} must be between 0 and 4294967295")
    return options
