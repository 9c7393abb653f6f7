"""Says what a file is, when it is not SPIR-V."""

import re

from spvcfg._base.errors import MalformedModuleError
from spvcfg._inputs.plain_text import decode

_UNPACK = "decompress it first"
_DXC = "compile with `dxc -spirv` to get SPIR-V"
# SMOL-V's magic number, and a version of SPIR-V whose top byte is its own.
SMOL_V = re.compile(b"LOMS\0[\0-\6]\1[\0\1]")
# What may hold a module, but cannot be read.
_CLOSED: dict[bytes | tuple[bytes, ...], tuple[str, str]] = {
    (b"\x04\x22\x4d\x18", b"\x02\x21\x4c\x18"): ("compressed with LZ4", _UNPACK),
    (b"LZIP\x01", b"\x5d\0\0\x80\0", b"\x1f\x9d\x90"): (
        "compressed with lzip or the like",
        _UNPACK,
    ),
    (b"7z\xbc\xaf", b"Rar!\x1a\x07"): ("a 7z or RAR archive", "unpack it first"),
    (b"LOMS\0", b"SMOL\0", b"SMOL\1"): ("compressed with SMOL-V", _UNPACK),
}
_SIGNATURES: dict[bytes | tuple[bytes, ...], tuple[str, str]] = {
    (b"\x1f\x8b", b"\xfd7zXZ\0", b"BZh", b"\x78\x9c", b"\x78\xda", b"\x28\xb5\x2f\xfd"): (
        "compressed, and holds no module",
        "",
    ),
    b"PK\x03\x04": ("a zip archive that holds no module", ""),
    (b"\x7fELF", b"MZ", b"!<arch>"): ("a program or library that holds no module", ""),
    b"BC\xc0\xde": ("LLVM bitcode, such as raw DXIL or SPIR 1.2", "translate it to SPIR-V first"),
    b"version https://git-lfs": ("a Git LFS pointer", "fetch the real file with `git lfs pull`"),
}
_LANGUAGES = {
    r"^[ \t]*#[ \t]*version[ \t]+\d|\bgl_[A-Z]\w|\blayout ?\(": ("GLSL", "glslang -V"),
    r"\bSV_[A-Z]|\[numthreads|\bcbuffer\b|\bfloat[234]\b|: ?register ?\(": ("HLSL", "dxc -spirv"),
    r"@(vertex|fragment|compute)\b": ("WGSL", "tint or naga"),
    r"\bvoid main ?\(": ("GLSL or HLSL", "glslang -V"),
}


def _identify(data: bytes, text: str | None) -> tuple[str, str]:
    for signature, answer in _SIGNATURES.items():
        if data.startswith(signature):
            return answer
    if data.startswith(b"DXBC"):
        return "a DXIL container" if b"DXIL" in data else "DXBC bytecode", _DXC
    if data.startswith(b"\xff\xfe\x03\0\x02\0#\0\x07\0"):
        help = "write it with the tool's -o option, not with a redirect"
        return "a binary module that a PowerShell redirect has turned into UTF-16 text", help
    if text is None:
        return f"binary data that begins with {data[:4].hex(' ')}, not with the magic number", ""
    if re.search(r"^// Module Version \w+$|^ +MemoryModel \w+ \w+$", text, re.M):
        return (
            "glslang's own listing (-H), which cannot be assembled",
            "use the binary, or spirv-dis",
        )
    if re.match(r"119734787 \d+ \d+ \d+ 0\s+\d+ Capability", text):
        return "llvm-spirv's own text form", "convert it with `llvm-spirv -to-binary`"
    if re.match(r"[0-9a-f]{7,8}:? +[0-9a-f]{2}", text):
        return (
            "a hex dump that spvcfg cannot read as a module",
            "dump it with xxd, or use the binary",
        )
    code = re.sub(r"//[^\n]*|/\*.*?(?:\*/|\Z)", " ", text, flags=re.S)
    for pattern, (language, compiler) in _LANGUAGES.items():
        if re.search(pattern, code, re.M):
            also = "" if language == "WGSL" else "; or add --sources"
            return f"{language} source code", f"compile it first, with {compiler}{also}"
    return "text that holds neither assembly nor an array that begins with the magic number", ""


def closed(head: bytes) -> MalformedModuleError | None:
    """If it looks like a container that spvcfg cannot open."""
    for signature, (what, help) in _CLOSED.items():
        if head.startswith(signature):
            return MalformedModuleError(f"the data is {what}, which spvcfg cannot read", 0, help)
    return None


def diagnose(data: bytes) -> MalformedModuleError:
    """From the first megabyte or so of a file that holds no module."""
    text = decode(data)
    if not data or (text is not None and not text.strip()):
        blank = " but for white space" if data else ""
        return MalformedModuleError(f"the file is empty{blank}", 0, "did the compiler fail?")
    what, help = _identify(data, text)
    help = help or "give spvcfg a SPIR-V binary, assembly text, or source code with an array"
    return MalformedModuleError(f"not SPIR-V: the file is {what}", 0, help)
