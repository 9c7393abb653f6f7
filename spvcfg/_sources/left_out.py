"""`not-checked` for sources: files that look like shaders, and entry points that no variant has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._module.comments import ignores
from spvcfg._report.findings import Finding
from spvcfg._report.report import Report
from spvcfg._report.unchecked import not_checked, unread
from spvcfg._sources.builds import Build, suffix_of
from spvcfg._sources.diagnostics import quoted
from spvcfg._sources.entry_points import has_entry_point, unchecked_entry_points
from spvcfg._sources.includes import Finder
from spvcfg._sources.texts import code_or_nothing


class Cause(NamedTuple):
    reason: str
    why: str
    help: str

    def report(self, path: str, options: Options) -> Report:
        return unread(path, None, options, self.reason, self.why, f"{self.help}; or exclude it")


NO_ENTRY_POINT = Cause(
    "no-entry-point",
    "it has no entry point, and no shader that was checked imports it",
    'mark one with [shader("...")], or name it by `entry` in a [[shaders]] table',
)
_NO_STAGE = Cause(
    "no-stage",
    "it has no known stage, and no shader that was checked includes it",
    "give it a `stage` in a [[shaders]] table",
)
_NOT_FOR_COMMAND = Cause(
    "not-compiled",
    "its name has no stage, and no shader that was checked includes it",
    "give it to the command by --include",
)
_WGSL = Cause(
    "wgsl", "it is WGSL", "check it in a run with --language wgsl --compile 'naga -g {} {out}'"
)
_NO_COMPILER = Cause(
    "no-compiler", "spvcfg has no compiler for its language", "give one by --compile and --include"
)
_BY_SUFFIX = {
    **dict.fromkeys(("glsl", "hlsl"), _NO_STAGE),
    "slang": NO_ENTRY_POINT,
    "wgsl": _WGSL,
    **dict.fromkeys(("metal", "shader", "gdshader", "usf", "ush"), _NO_COMPILER),
}
# These also stand for F#, PostScript, the C shell and more, so there the text must agree.
_SHARED_SUFFIX = re.compile(
    r"fx|compute|vertex|fragment|geometry|[vfpgc](s|sh|shader)|t[ce]s|[vfg]p|glsl[vfgc]"
)
_VERSION = re.compile(r"\s*#\s*version\s+\d{3}")
_SHADER_WORDS = re.compile(r"\b(gl_[A-Z]\w+|SV_[A-Z]\w+|numthreads|void\s+main\s*\()")


def _reads_as_shader(code: str, suffix: str) -> bool:
    """C# often holds a shader in a string."""
    return bool(_VERSION.match(code) or (suffix != "cs" and _SHADER_WORDS.search(code)))


def cause_for(path: str, has_command: bool) -> Cause | None:
    """Why a file that was not compiled was left out; None if it does not look like a shader."""
    cause = _BY_SUFFIX.get(suffix := suffix_of(path))
    if _SHARED_SUFFIX.fullmatch(suffix) and _reads_as_shader(code_or_nothing(path), suffix):
        cause = _NO_STAGE
    return _NOT_FOR_COMMAND if has_command and cause in (_NO_STAGE, NO_ENTRY_POINT) else cause


def is_library(path: str, builds: list[Build]) -> bool:
    """Told from the text, for a Slang file that this run does not compile."""
    is_slang = all(each.language == "slang" and not each.entry for each in builds)
    return is_slang and not has_entry_point(code_or_nothing(path))


def other_entry_points(path: str, builds: list[Build], options: Options) -> Iterator[Finding]:
    if any(each.language == "glsl" for each in builds):
        return
    code, *headers = map(code_or_nothing, Finder().read_by([path], builds))
    help = "give each entry point a variant, with its `entry` and `stage`"
    for name, line in unchecked_entry_points(code, headers, builds):
        source = quoted(path, line, None)
        if not ignores(source.text or "", NOT_CHECKED):
            message = f"the entry point {name} was not checked, since no variant compiles it"
            yield from not_checked(options, "entry-point", message, help, name, source)
