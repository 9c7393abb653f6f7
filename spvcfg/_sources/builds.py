"""From the configuration's [[shaders]] tables to the ways in which one file is built."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from spvcfg._base.options import Options, checked, overridden
from spvcfg._inputs.discover import SOURCE_NAME, Globs, is_module_name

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


def _by_suffix(path: str) -> Build:
    stage, suffix = re.search(SOURCE_NAME, path, re.I), path.rpartition(".")[2].lower()
    language = suffix if suffix in (*LANGUAGES, WGSL) else "glsl"
    return Build(language=language, stage=stage[1].lower() if stage else "")


class Project:
    def __init__(self, tables: Sequence[Table], base: str) -> None:
        self.base = base
        self.tables = [(Globs(table.files, base).matcher(), table) for table in tables]

    def matched(self, paths: Sequence[str]) -> set[str]:
        """Those that some table applies to."""
        return {path for matches, _ in self.tables for path in paths if matches(path)}

    def common(self, path: str) -> Build:
        """What all variants of a file share."""
        build = _by_suffix(path)
        for matches, table in self.tables:
            build = build.updated(table.settings) if path and matches(path) else build
        return build

    def builds(self, path: str) -> list[Build]:
        common = self.common(path)
        variants: tuple[tuple[str, Settings], ...] = ()
        for matches, table in self.tables:
            variants = table.variants if table.variants and path and matches(path) else variants
        found = (common.updated({**each, "variant": name}) for name, each in variants)
        return list(dict.fromkeys(found)) or [common]

    def is_shader(self, path: str) -> bool:
        """A header has no stage. In Slang each entry point names its own."""
        is_known = any(each.stage or each.language == "slang" for each in self.builds(path))
        return is_known and not is_module_name(path) and not path.lower().endswith(".slangh")
