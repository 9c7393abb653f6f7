"""One HTML page that loads nothing: the findings, the picture and the listing, tied together."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files

from spvcfg._base.text import clipped, counted, printable
from spvcfg._cfg.code import Instruction
from spvcfg._cfg.graph import Block, Function
from spvcfg._check.diagnostics import causes, omissions
from spvcfg._check.findings import Finding
from spvcfg._check.report import Report
from spvcfg._formats.results import title
from spvcfg._views.dot import Picture

# Past this many blocks in a function, the listing leaves out those that the picture collapses.
_MOST_BLOCKS = 3000


def _text(text: str) -> str:
    return escape(printable(text))


def _finding(finding: Finding, folded: list[Finding]) -> str:
    blocks = " ".join(str(ref.id) for ref in finding.blocks)
    source, details = finding.source, [finding._where, *finding.notes]
    details += (f"help: {help}" for help in finding._helps)
    if source:
        details.insert(
            1, f"{source.file}:{source.line}  {clipped((source.text or '').strip(), 120)}"
        )
    details += (f"also: {other.message} [{other.rule}]" for other in folded[:8])
    return (
        f'<button class="finding {finding.severity}" data-blocks="{blocks}" '
        f'data-offset="{finding.offset}"><b>{finding.severity}[{finding.rule}]</b> '
        f"{_text(finding.message)}{''.join(f'<small>{_text(d)}</small>' for d in details)}</button>"
    )


def _findings(report: Report) -> Iterator[str]:
    yield from (_finding(*group) for group in causes(report.findings))
    yield from (f"<p>{note}</p>" for note in omissions(report.omitted))
    if not report.findings:
        yield "<p>No findings. spvcfg checks control flow only.</p>"


def _row(instruction: Instruction, guilty: set[int]) -> str:
    offset = 4 * instruction.offset
    mark = ' class="guilty"' if offset in guilty else ""
    return f'<div data-offset="{offset}"{mark}>{_text(instruction.brief(200))}</div>'


def _listing(function: Function, nodes: dict[Block, str], guilty: set[int]) -> Iterator[str]:
    yield f"<h3>function {_text(function.name or '')} %{function.id}</h3>"
    is_large = len(function.block_numbers) > _MOST_BLOCKS
    blocks = [b for b in function.blocks if not is_large or nodes[b] == f"b{b.id}"]
    for block in blocks:
        rows = "".join(_row(instruction, guilty) for instruction in block.instructions)
        yield f'<div class="block" data-block="{block.id}" data-node="{nodes[block]}">{rows}</div>'
    if is_large:
        hidden = len(function.block_numbers) - len(blocks)
        yield f"<p>{counted(hidden, 'collapsed block')} not listed</p>"


def page(functions: Sequence[Function], report: Report, picture: Picture, svg: str) -> str:
    script, style = (
        files(__package__).joinpath(f"page.{kind}").read_text() for kind in ("js", "css")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    guilty = {finding.offset for finding in report.findings}
    listing = (part for function in functions for part in _listing(function, picture.nodes, guilty))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title(report))} - spvcfg</title>
<style>{style}</style>
</head>
<body>
<section id="findings"><h1>{_text(title(report))}</h1>{"".join(_findings(report))}</section>
<section id="picture">
<nav><button id="zoom-in" aria-label="zoom in">+</button>
<button id="zoom-out" aria-label="zoom out">-</button>
<button id="fit">fit</button> drag to pan, scroll to zoom</nav>
{svg[svg.index("<svg") :]}
</section>
<section id="listing">{"".join(listing)}</section>
<script>{script}</script>
</body>
</html>
"""
