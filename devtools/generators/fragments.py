"""Completes a fragment of assembly, such as a rule's example, into a module."""

import re

DECLARATIONS = """\
%void = OpTypeVoid
%fn = OpTypeFunction %void
%bool = OpTypeBool
%int = OpTypeInt 32 0
%int_ptr = OpTypePointer Function %int
%p = OpSpecConstantTrue %bool
%zero = OpConstant %int 0
%one = OpConstant %int 1""".splitlines()
SECTIONS = (
    "; ",
    "OpCapability",
    "OpExtension",
    r"\S+ = OpExtInstImport",
    "OpEntryPoint",
    "OpExecutionMode",
    r"\S+ = OpString|OpSource|OpName|Op(Member)?Decorate",
    r"\S+ = Op(Type|Constant|SpecConstant|Variable \S+ (Workgroup|Uniform|Input|Output|Storage))",
    "",
)


def complete(lines):
    """Lines may be a list, or text in which two spaces also separate instructions."""
    if isinstance(lines, str):
        lines = re.split(r"\s*\n\s*|  ", lines.strip())
    parts = [[] for _ in SECTIONS]
    for line in lines:
        parts[next(i for i, start in enumerate(SECTIONS) if re.match(start, line))].append(line)
    comments, capabilities, extensions, imports, entries, modes, notes, types, body = parts
    flags = " ".join(c.removeprefix("; flags: ") for c in comments if c.startswith("; flags"))
    env = re.search(r"--target-env (\S+)", flags)
    head = [f"; target-env: {env[1] if env else 'spv1.6'}"] + [f"; flags: {flags}"] * (
        not env and bool(flags)
    )
    if "; kernel" in comments:
        base, model = ["OpCapability Addresses", "OpCapability Kernel"], "Physical64 OpenCL"
        entries = ['OpEntryPoint Kernel %main "main"']
    else:
        base, model = ["OpCapability Shader"], "Logical GLSL450"
        modes += [] if entries else ["OpExecutionMode %main LocalSize 1 1 1"]
        entries = entries or ['OpEntryPoint GLCompute %main "main"']
    main = "%main = OpFunction %void None %fn"
    if not any("= OpFunction " in line for line in body):
        body = [main, *body, "OpFunctionEnd"]
    elif main not in body:
        body += [main, "%entry = OpLabel", "OpReturn", "OpFunctionEnd"]
    settings = [
        *base,
        *capabilities,
        *extensions,
        *imports,
        f"OpMemoryModel {model}",
        *entries,
        *modes,
    ]
    body = [line if re.search("OpLabel|OpFunction(End| )", line) else f"  {line}" for line in body]
    return "\n".join([*head, *settings, *notes, *DECLARATIONS, *types, *body]) + "\n"
