"""Imports run one way, in the order of the table in docs/architecture.md."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import spvcfg

from helpers import ROOT

PACKAGE = Path(spvcfg.__file__).parent


def imports():
    """By module, the project's modules that it names, in functions and for types too."""
    return {
        ".".join(path.relative_to(PACKAGE).with_suffix("").parts): set(
            re.findall(r"^ *from spvcfg\.([\w.]+) import", path.read_text(), re.M)
        )
        for path in PACKAGE.rglob("*.py")
    }


def test_packages_import_only_earlier_ones():
    table = "".join(re.findall(r"^\|.*", (ROOT / "docs/architecture.md").read_text(), re.M))
    layers = re.findall(r"`spvcfg/(_\w+)`", table)
    assert sorted(layers) == sorted(path.parent.name for path in PACKAGE.glob("*/__init__.py"))
    for module, named in imports().items():
        package = module.partition(".")[0]
        later = layers[layers.index(package) + 1 :] if package in layers else []
        assert not [name for name in named if name.partition(".")[0] in later], module


def test_no_modules_import_each_other():
    assert "_cli.main" in list(TopologicalSorter(imports()).static_order())
