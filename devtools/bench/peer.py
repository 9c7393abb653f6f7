"""LLVM's structurizer on the graphs that `fix` is given."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from devtools.generators.unstructured import Program

_TRIPLE = "spirv-unknown-vulkan1.3-compute"
_PASSES = "lower-switch,fix-irreducible,unify-loop-exits,structurizecfg"


def _llvm_text(program: Program) -> Iterator[str]:
    """Each block reads and writes volatile memory, so that none can be optimised away."""
    yield f'target triple = "{_TRIPLE}"'
    yield "@state = internal addrspace(10) global i32 0"
    yield "define void @main() #0 {"
    for block, targets in enumerate(program.targets):
        labels = [f"label %b{target}" for target in targets]
        yield f"b{block}:"
        yield f"store volatile i32 {block}, ptr addrspace(10) @state"
        yield f"%v{block} = load volatile i32, ptr addrspace(10) @state"
        if len(labels) > 2:
            cases = " ".join(f"i32 {number}, {label}" for number, label in enumerate(labels[1:]))
            yield f"switch i32 %v{block}, {labels[0]} [{cases}]"
        elif len(labels) == 2:
            yield f"%c{block} = icmp eq i32 %v{block}, 0"
            yield f"br i1 %c{block}, {', '.join(labels)}"
        else:
            yield f"br {labels[0]}" if labels else "ret void"
    yield "}"
    yield 'attributes #0 = { convergent "hlsl.numthreads"="1,1,1" "hlsl.shader"="compute" }'


def structured_by_llvm(program: Program, programs: Path) -> bytes | None:
    """None if a tool fails."""
    data = "\n".join(_llvm_text(program)).encode()
    for command in (["opt", f"-passes={_PASSES}"], ["llc", "-O0", "-filetype=obj"]):
        arguments = [str(programs / command[0]), *command[1:], "-o", "-"]
        done = subprocess.run(arguments, input=data, capture_output=True)
        if done.returncode:
            return None
        data = done.stdout
    return data
