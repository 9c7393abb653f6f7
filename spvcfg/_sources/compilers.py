"""The command line that compiles one variant. No setting becomes a word of its own."""

import os
import re
import shutil
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec

from spvcfg._base.errors import Error
from spvcfg._base.options import DEFAULTS, TARGET_ENVS
from spvcfg._sources.builds import Build
from spvcfg._sources.texts import text_of

# For Vulkan 1.3 glslang turns `discard` into a demote, which hides a fault of every older target.
DEFAULT_ENVIRONMENTS = "vulkan1.2", "vulkan1.3"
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
_VERSION = re.compile(r"^[ \t]*#[ \t]*version\b.*", re.M)


def _slangc() -> str | None:
    package = find_spec("slangtorch")  # not imported, since it would import PyTorch
    folders = (package and package.submodule_search_locations) or ()
    own = (shutil.which("slangc", path=os.path.join(each, "bin")) for each in folders)
    return shutil.which("slangc") or next(own, None)


@cache
def compiler_for(language: str) -> tuple[str, str]:
    """Its name and its path."""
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


def environments(target_env: str) -> tuple[str, ...]:
    """Those to try in turn."""
    return DEFAULT_ENVIRONMENTS if target_env == DEFAULTS.target_env else (target_env,)


def glslang_environment(name: str) -> str:
    return re.sub(r"^opengl.*", "opengl", re.sub(r"^.*spv", "spirv", name))


def _glslang(build: Build, environment: str) -> Iterator[str]:
    yield from ("-V", "-g", "--target-env", glslang_environment(environment), "-S", build.stage)
    if build.language == "hlsl":
        # Its legalisation would inline every call, and forget where.
        yield from ("-D", "-Od", "-e", build.entry or "main")
    else:
        yield "-P#extension GL_GOOGLE_include_directive : enable"
        yield from ("--source-entrypoint", build.entry, "-e", build.entry) if build.entry else ()
    yield "-o"


def _dxc(build: Build, environment: str) -> Iterator[str]:
    yield from ("-spirv", "-O0", "-fspv-debug=vulkan-with-source")
    yield from [f"-fspv-target-env={environment}"] * environment.startswith("vulkan")
    yield from ("-T", f"{_DXC_PROFILES.get(build.stage, 'lib')}_6_6")
    yield from ("-E", build.entry or "main") if build.stage in _DXC_PROFILES else ()
    yield "-Fo"


def _slang(build: Build, environment: str) -> Iterator[str]:
    yield from ("-target", "spirv", "-profile", f"spirv_1_{TARGET_ENVS[environment]}")
    yield from ("-O0", "-g2", "-fvk-use-entrypoint-name")
    yield from ("-entry", build.entry) if build.entry else ()
    yield from ("-stage", _SLANG_STAGES[build.stage]) if build.entry and build.stage else ()
    yield "-o"


def _with_preamble(path: str, preamble: str, folder: str) -> str:
    """Writes both into one file, in which each keeps its own name and lines."""
    texts = {each.replace(os.sep, "/"): text_of(each) for each in (preamble, path)}
    if any(re.search(r'["\\\r\n]', name) for name in texts):
        raise Error("cannot take a preamble, since a #line directive cannot hold its name")
    versions = [found[0] for text in texts.values() if (found := _VERSION.search(text))]
    parts = [f'#line 1 "{name}"\n{_VERSION.sub("", text)}' for name, text in texts.items()]
    joined = os.path.join(folder, os.path.basename(path))
    with open(joined, "w", encoding="utf-8", errors="surrogateescape") as file:
        file.write("\n".join([*versions[:1], *parts, ""]))
    return joined


def command_line(build: Build, environment: str, path: str, out: str) -> list[str]:
    """`out` is in a scratch folder."""
    (name, program), folders = compiler_for(build.language), list(build.include_dirs)
    if build.preamble:
        folders[:0] = (os.path.dirname(os.path.abspath(each)) for each in (path, build.preamble))
        path = _with_preamble(path, build.preamble, os.path.dirname(out))
    own = {"glslang": _glslang, "dxc": _dxc, "slangc": _slang}[name](build, environment)
    return [
        program,
        *(f"-I{folder}" for folder in folders),
        *(f"-D{macro}={value}" for macro, value in build.defines),
        *["-lang", "slang"] * (name == "slangc"),
        path,
        *own,
        out,
    ]
