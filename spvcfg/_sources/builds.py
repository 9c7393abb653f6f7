"""From the configuration's [[shaders]] tables to the ways in which one file is built."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from spvcfg._base.options import Options, checked, overridden
from spvcfg._inputs.discover import SOURCE_NAME, Globs, is_module_name, spellings_of

LANGUAGES = ("glsl", "hlsl", "slang")  # those that spvcfg has a compiler for
WGSL = "wgsl"
HOST_FIELDS = ("target_env", "spec", "workgroup_size", "subgroup_sizes")
Settings = Mapping[str, Any]  # under the names that `Build` has


class Build(NamedTuple):
    """One variant of one file. An empty field leaves the choice to the defaults."""

    variant: str = ""
    language: str = "glsl"
    stage: str = ""
    entry: str = ""
    include_dirs: tuple[str, ...] = ()
    preamble: str = ""
    defines: tuple[tuple[str, str], ...] = ()
    target_env: str = ""
    spec: tuple[tuple[str, str], ...] = ()
    workgroup_size: tuple[int, ...] = ()
    subgroup_sizes: tuple[int, ...] = ()

    def updated(self, settings: Settings) -> "Build":
        return self._replace(**settings)._replace(
            include_dirs=(*settings.get("include_dirs", ()), *self.include_dirs),
            defines=tuple(dict((*self.defines, *settings.get("defines", ()))).items()),
            spec=overridden(self.spec, settings.get("spec", ())),
        )

    def applied_to(self, options: Options, flags: Settings) -> Options:
        """A table overrides the rest of the configuration, and a flag overrides a table."""
        own = {name: value for name in HOST_FIELDS if (value := getattr(self, name))}
        if not own:
            return options
        spec = overridden(options.spec, self.spec, flags.get("spec", ()))
        return checked(options._replace(**{**own, **flags, "spec": spec}))


class Table(NamedTuple):
    files: tuple[str, ...]
    settings: Settings
    variants: tuple[tuple[str, Settings], ...] = ()  # each with its name


def suffix_of(path: str) -> str:
    return path.rpartition(".")[2].lower() if "." in path else ""


def _by_suffix(path: str) -> Build:
    stage, suffix = re.search(SOURCE_NAME, path, re.I), suffix_of(path)
    language = suffix if suffix in (*LANGUAGES, WGSL) else "glsl"
    return Build(language=language, stage=stage[1].lower() if stage else "")


class Project:
    def __init__(self, tables: Sequence[Table], base: str) -> None:
        self.base, self.tables = base, tables
        globs = [table.files for table in tables]
        self._tests = [Globs(each, base).test() for each in globs]
        self._fits_any = Globs(sum(globs, ()), base).test() if tables else bool
        self.tables_for, self.builds = cache(self._tables_for), cache(self._builds)

    def _tables_for(self, path: str) -> list[Table]:
        if not (path and self.tables and self._fits_any(spelt := spellings_of(path, self.base))):
            return []
        return [table for table, fits in zip(self.tables, self._tests, strict=True) if fits(spelt)]

    def common(self, path: str) -> Build:
        """What all variants of a file share."""
        build = _by_suffix(path)
        for table in self.tables_for(path):
            build = build.updated(table.settings)
        return build

    def _builds(self, path: str) -> list[Build]:
        common, tables = self.common(path), self.tables_for(path)
        variants = next((table.variants for table in reversed(tables) if table.variants), ())
        found = (common.updated({**each, "variant": name}) for name, each in variants)
        return list(dict.fromkeys(found)) or [common]

    def is_shader(self, path: str) -> bool:
        """A header has no stage. In Slang each entry point names its own."""
        is_known = any(each.stage or each.language == "slang" for each in self.builds(path))
        return is_known and not is_module_name(path) and not path.lower().endswith(".slangh")
