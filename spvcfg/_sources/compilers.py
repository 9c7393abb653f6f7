"""The command line that compiles one variant. No setting becomes a word of its own."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

from spvcfg._base.errors import Error
from spvcfg._base.options import DEFAULTS, TARGET_ENVS
from spvcfg._processes.command import run_in_scratch
from spvcfg._sources.builds import Build
from spvcfg._sources.copies import ALLOW_INCLUDES, prepared

# For Vulkan 1.3 glslang turns `discard` into a demote, which hides a fault of every older target.
DEFAULT_ENVIRONMENTS = "vulkan1.2", "vulkan1.3"
SECONDS = 300.0  # for one file
_GLSLANG = "glslang: install the Vulkan SDK, Debian's glslang-tools or conda-forge's glslang"
_HOW_TO_GET = {
    "glsl": _GLSLANG,
    "hlsl": f"dxc, or else {_GLSLANG}",
    "slang": "slangc: install the Vulkan SDK, or run `pip install --no-deps slangtorch`, "
    "or use the hook spvcfg-slang",
}
_DXC_PROFILES = dict(vert="vs", frag="ps", comp="cs", geom="gs", tesc="hs", tese="ds")  # noqa: C408
_DXC_PROFILES |= {"mesh": "ms", "task": "as"}
_SLANG_STAGES = {
    "vert": "vertex",
    "frag": "fragment",
    "comp": "compute",
    "geom": "geometry",
    "tesc": "hull",
    "tese": "domain",
    "mesh": "mesh",
    "task": "amplification",
    "rgen": "raygeneration",
    "rint": "intersection",
    "rahit": "anyhit",
    "rchit": "closesthit",
    "rmiss": "miss",
    "rcall": "callable",
}
# By the newest SPIR-V 1.x that may be written. DXC has no environment for 1.1 and 1.2.
_DXC_ENVIRONMENTS = ("vulkan1.0",) * 3 + (
    "vulkan1.1",
    "vulkan1.1spirv1.4",
    "vulkan1.2",
    "vulkan1.3",
)


def _slangc() -> str | None:
    package = find_spec("slangtorch")  # not imported, since it would import PyTorch
    folders = (package and package.submodule_search_locations) or ()
    own = (shutil.which("slangc", path=os.path.join(each, "bin")) for each in folders)
    return shutil.which("slangc") or next(own, None)


@cache
def compiler_for(language: str) -> tuple[str, str]:
    """Its name and its path."""
    if language == "wgsl":
        raise Error("spvcfg has no compiler for WGSL; give one, as in --compile 'naga -g {} {out}'")
    if language == "slang":
        name, path = "slangc", _slangc()
    elif language == "hlsl" and (path := shutil.which("dxc")):
        name = "dxc"
    else:
        name, path = "glslang", shutil.which("glslang") or shutil.which("glslangValidator")
    if not path:
        raise Error(
            f"compiling {language.upper().replace('SLANG', 'Slang')} needs {_HOW_TO_GET[language]}"
        )
    return name, path


@cache
def takes_preamble_text(glslang: str) -> bool:
    """Whether it has -P, which version 12.0 in Debian 12 lacks."""
    return "--preamble-text" in run_in_scratch(lambda _: [glslang, "--help"], SECONDS).output


def prepare(language: str) -> None:
    """Ahead of the workers, so that a missing compiler is named once, and any is asked once."""
    name, program = compiler_for(language)
    if name == "glslang":
        takes_preamble_text(program)


def environments(target_env: str) -> tuple[str, ...]:
    """Those to try in turn."""
    return DEFAULT_ENVIRONMENTS if target_env == DEFAULTS.target_env else (target_env,)


def glslang_environment(name: str) -> str:
    return re.sub(r"^opengl.*", "opengl", re.sub(r"^.*spv", "spirv", name))


def _glslang(build: Build, environment: str) -> Iterator[str]:
    # Vulkan 1.4 has the SPIR-V of 1.3, and older versions of glslang do not know it.
    target = glslang_environment(environment.replace("vulkan1.4", "vulkan1.3"))
    yield from ("-V", "-g", "--target-env", target, "-S", build.stage)
    if build.language == "hlsl":
        # Its legalisation would inline every call, and forget where.
        yield from ("-D", "-Od", "-e", build.entry or "main")
    else:
        yield from [f"-P{ALLOW_INCLUDES}"] * takes_preamble_text(compiler_for("glsl")[1])
        yield from ("--source-entrypoint", build.entry, "-e", build.entry) if build.entry else ()
    yield "-o"


def _dxc(build: Build, environment: str) -> Iterator[str]:
    yield from ("-spirv", "-O0", "-fspv-debug=vulkan-with-source")
    yield f"-fspv-target-env={_DXC_ENVIRONMENTS[TARGET_ENVS[environment]]}"
    yield from ("-T", f"{_DXC_PROFILES.get(build.stage, 'lib')}_6_6")
    yield from ("-E", build.entry or "main") if build.stage in _DXC_PROFILES else ()
    yield "-Fo"


def _slang(build: Build, environment: str) -> Iterator[str]:
    yield from ("-target", "spirv", "-profile", f"spirv_1_{TARGET_ENVS[environment]}")
    yield from ("-O0", "-g2", "-fvk-use-entrypoint-name")
    yield from ("-entry", build.entry) if build.entry else ()
    yield from ("-stage", _SLANG_STAGES[build.stage]) if build.entry and build.stage else ()
    yield "-o"


def command_line(build: Build, environment: str, path: str, out: str) -> list[str]:
    """`out` is in a scratch folder."""
    name, program = compiler_for(build.language)
    is_old = name == "glslang" and not takes_preamble_text(program)
    given = prepared(build, path, os.path.dirname(out), is_old)
    own = {"glslang": _glslang, "dxc": _dxc, "slangc": _slang}[name](build, environment)
    return [
        program,
        *(f"-I{folder}" for folder in given.include_dirs),
        *(f"-D{macro}={value}" for macro, value in build.defines),
        *["-lang", "slang"] * (name == "slangc"),
        given.path,
        *own,
        out,
    ]
