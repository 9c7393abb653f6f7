import json

import pytest

from spvcfg._sources.compilers import compiler_for


@pytest.fixture
def sources(cli, program):
    """Runs `check --sources --strict`. To be short, these shaders let buffers race."""
    program("glslang"), program("slangc")
    compiler_for.cache_clear()
    yield lambda *arguments: cli("--sources", "--strict", "--ignore=race-buffer", *arguments)
    compiler_for.cache_clear()


@pytest.fixture
def found(sources):
    """The findings of such a run, as JSON."""

    def findings(*arguments):
        modules = json.loads(sources(*arguments, "--format=json").out)["modules"]
        return [each for module in modules for each in module["findings"]]

    return findings
