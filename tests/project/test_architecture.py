"""Imports run one way, in the order of the table in docs/internals/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import spvcfg
from devtools.scripts import generate_stub

from helpers import ROOT

PACKAGE = Path(spvcfg.__file__).parent
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): ast.parse(path.read_text())
    for path in [*PACKAGE.rglob("*.py"), *PACKAGE.glob("*.pyi")]
}


def imported(tree):
    """The project's modules that a module names, in functions and for types too."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            names.update([node.module, *(f"{node.module}.{alias.name}" for alias in node.names)])
    ours = {f"{name}.".removeprefix("spvcfg.") for name in names if name.split(".")[0] == "spvcfg"}
    return {each for name in ours for each in (name[:-1], f"{name}__init__") if each in MODULES}


def test_every_module_is_in_a_layer_and_imports_only_lower_ones():
    rows = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/internals/architecture.md").read_text(), re.M)
    layers = re.findall(r"`spvcfg/(\w+)", "".join(rows))
    assert sorted(layers) == sorted({module.partition(".")[0] for module in MODULES})
    for module, tree in MODULES.items():
        higher = layers[: layers.index(module.partition(".")[0])]
        assert not [name for name in imported(tree) if name.partition(".")[0] in higher], module


def test_no_modules_import_each_other():
    graph = {
        module: {name for name in imported(tree) if not name.endswith("__init__")}
        for module, tree in MODULES.items()
    }
    assert "_cli.main" in list(TopologicalSorter(graph).static_order())


def test_the_stub_of_the_c_core_is_fresh():
    assert generate_stub.stub() == (PACKAGE / "_native.pyi").read_text(), "run `make stub`"


def test_every_public_name_can_be_imported():
    assert [getattr(spvcfg, name).__name__ for name in spvcfg.__all__] == spvcfg.__all__
