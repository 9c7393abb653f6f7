"""`not-checked` for sources: files that look like shaders, and entry points that no variant has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from spvcfg._base.options import NOT_CHECKED, Options
from spvcfg._check.comments import ignores
from spvcfg._report.findings import Finding
from spvcfg._report.report import Report
from spvcfg._report.unchecked import not_checked, unread
from spvcfg._sources.builds import Build
from spvcfg._sources.diagnostics import quoted
from spvcfg._sources.entry_points import has_entry_point, unchecked_entry_points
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
_SHARED_SUFFIX = re.compile(r"fx|compute|[vfpg]s|[vfpcg]sh")
_SHADER_WORDS = re.compile(
    r"#\s*version\s+\d{3}|\b(gl_[A-Z]\w+|SV_[A-Z]\w+|numthreads|(vec|float)[234]\s*\()"
)


def cause_for(path: str, has_command: bool) -> Cause | None:
    """Why a file that was not compiled was left out; None if it does not look like a shader."""
    suffix = path.rpartition(".")[2].lower()
    cause = _BY_SUFFIX.get(suffix)
    if _SHARED_SUFFIX.fullmatch(suffix) and _SHADER_WORDS.search(code_or_nothing(path)):
        cause = _NO_STAGE
    return _NOT_FOR_COMMAND if has_command and cause in (_NO_STAGE, NO_ENTRY_POINT) else cause


def is_library(path: str, builds: list[Build]) -> bool:
    """Told from the text, for a Slang file that this run does not compile."""
    is_slang = all(each.language == "slang" and not each.entry for each in builds)
    return is_slang and not has_entry_point(code_or_nothing(path))


def other_entry_points(path: str, builds: list[Build], options: Options) -> Iterator[Finding]:
    code = code_or_nothing(path) if builds[0].language != "glsl" else ""
    help = "give each entry point a variant, with its `entry` and `stage`"
    for name, line in unchecked_entry_points(code, builds):
        source = quoted(path, line, None)
        if not ignores(source.text or "", NOT_CHECKED):
            message = f"the entry point {name} was not checked, since no variant compiles it"
            yield from not_checked(options, "entry-point", message, help, name, source)
