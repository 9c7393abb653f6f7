"""The atheris target for the Python readers: text forms, the construct decoder, rules and reports.

Usage: python -m devtools.fuzz.readers [libFuzzer's options] CORPUS
"""

import sys
from pathlib import Path

import atheris

from devtools.paths import ROOT

with atheris.instrument_imports(include=["spvcfg"]):
    from spvcfg._advice import describe  # noqa: F401
    from spvcfg._base.errors import MalformedModuleError
    from spvcfg._base.options import DEFAULTS
    from spvcfg._binary import codec, layout, syntax  # noqa: F401 - imported here to be instrumented
    from spvcfg._binary.words import MAGICS
    from spvcfg._formats import json, text
    from spvcfg._formats.results import Results, Style
    from spvcfg._inputs import (
        arrays,
        assembly,
        carving,
        embedded_assembly,
        other_formats,
        plain_text,
    )
    from spvcfg._inputs.unit import Unit
    from spvcfg._pipeline.check import check
    from spvcfg._views import dot, outline
    from spvcfg._views.view import View


def check_binary(unit: Unit) -> None:
    native = check(unit, DEFAULTS)
    reference = check(unit, DEFAULTS._replace(decoder="construct"))
    assert native.findings == reference.findings, "the decoders disagree"
    results = Results([native], [])
    assert all(line.isprintable() for line in text.render(results, Style()).split("\n"))
    json.render(results, Style())
    try:
        view = View(unit, DEFAULTS)
    except MalformedModuleError:
        return
    dot.draw(view, view.functions[:2])
    for function in view.functions[:2]:
        outline.function_text(view, function, view.uniformity(None))


def test_one_input(data: bytes) -> None:
    """As `check` reads a file, but without starting the assembler."""
    decoded = plain_text.decode(data)
    other_formats.diagnose(data)
    if decoded is None:
        units = [Unit(None, data), *(Unit(None, each) for _, each in carving.carved(iter([data])))]
    elif assembly.is_assembly(decoded):
        assembly._keeps_numbers(assembly.statements(decoded), DEFAULTS)
        assembly._needed_minor(decoded)
        return
    else:
        units = arrays.modules_in(decoded, None)
        assert all(each.line > 0 for each in embedded_assembly.listings_in(decoded))
    for unit in units:
        if isinstance(unit.content, bytes) and unit.content[:4] in MAGICS:
            check_binary(unit)


def seed(corpus: Path) -> None:
    for number, path in enumerate(sorted((ROOT / "test_vectors").rglob("*.spv"))):
        data = path.read_bytes()[:4096]
        (corpus / path.name).write_bytes(data)
        words = [f"{int.from_bytes(data[i : i + 4], 'little'):#x}" for i in range(0, len(data), 4)]
        spellings = (
            path.with_suffix(".spvasm").read_text()[:4096],
            f"#if 1\nconst uint32_t a[] = {{ /* b */ {', '.join(words)}u }};\n#endif\n",
            f"pub static A: [u8; {len(data)}] = {list(data)};",
            data.hex(" "),
        )
        if number % 10 == 0:
            (corpus / f"{path.stem}.txt").write_text(spellings[number // 10 % 4])


if __name__ == "__main__":
    if Path(sys.argv[-1]).is_dir():
        seed(Path(sys.argv[-1]))
    atheris.Setup(sys.argv, test_one_input)
    atheris.Fuzz()
