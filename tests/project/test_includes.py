"""The C core depends one way: by file, and by folder as the page on architecture says."""

import re
from graphlib import TopologicalSorter

from helpers import ROOT

NATIVE = ROOT / "native"
FILES = {
    path.relative_to(NATIVE).as_posix(): re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)
    for path in NATIVE.glob("*/*.[ch]")
}


def folder(name):
    return name.partition("/")[0]


def includes(name):
    named = re.findall(r'#include "(.*)"', FILES[name])
    return {each if "/" in each else f"include/{each}" for each in named}


def calls():
    """By .c file: the other .c files whose functions it names."""
    sources = {name: text for name, text in FILES.items() if name.endswith(".c")}
    defined = r"^(?!static)\w[\w *]*\b((?:spv)?cfg_\w+)\([^;{]*\) \{"
    homes = {
        each: name for name, text in sources.items() for each in re.findall(defined, text, re.M)
    }
    assert len(homes) > 100
    return {
        name: {homes[each] for each in re.findall(r"\w+(?![\w.])", text) if each in homes} - {name}
        for name, text in sources.items()
    }


def test_each_folder_uses_only_those_below_it():
    page = (ROOT / "docs/internals/architecture.md").read_text()
    layers = re.findall(r"^\| `native/(\w+)` \|", page, re.M)
    assert sorted(layers) == sorted({*map(folder, FILES)})
    called = calls()
    for name in FILES:
        higher = layers[: layers.index(folder(name))]
        used = includes(name) | called.get(name, set())
        assert not [each for each in used if folder(each) in higher], name


def test_no_files_depend_on_each_other():
    for graph in ({name: includes(name) for name in FILES}, calls()):
        assert set(TopologicalSorter(graph).static_order()) == set(graph)
