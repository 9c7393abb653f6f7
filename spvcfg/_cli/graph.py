"""Draw functions, with their constructs as nested boxes and their faults marked."""

import os
from argparse import ArgumentParser, Namespace

from spvcfg._base.errors import Error
from spvcfg._base.files import write_whole
from spvcfg._cfg.graph import Function
from spvcfg._cli.outputs import claim_for_report
from spvcfg._cli.terminal import emit, remark
from spvcfg._cli.viewing import add_viewing, open_named
from spvcfg._views import graphviz
from spvcfg._views.dot import draw
from spvcfg._views.page import page
from spvcfg._views.view import View

_MOST_FUNCTIONS = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg graph [options] FILE -o OUT.{dot,svg,png,html}"
    add_viewing(parser, "those with findings, else the entry points")
    help = "all but .dot need Graphviz (default: DOT on standard output)"
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help=help)


def _default_functions(view: View) -> list[Function]:
    faulty = {finding.function.id for finding in view.report.findings if finding.function}
    chosen = [f for f in view.functions if f.id in faulty] or view.entry_points or view.functions
    if len(chosen) > _MOST_FUNCTIONS:
        remark(f"note: drawing {_MOST_FUNCTIONS} of {len(chosen):,} functions; see --function")
    return list(chosen[:_MOST_FUNCTIONS])


def run(arguments: Namespace) -> int:
    output = arguments.output
    format = "dot" if output == "-" else os.path.splitext(output)[1][1:].lower()
    if format not in ("dot", "gv", "svg", "png", "html"):
        raise Error(f"{output}: the name must end in .dot, .svg, .png or .html")
    if output != "-":
        claim_for_report(output, [arguments.file])
    view, named = open_named(arguments)
    functions = named or _default_functions(view)
    if not functions:
        raise Error(f"{arguments.file} has no function to draw")
    picture = draw(view, functions)
    if format == "html":
        svg = graphviz.render(picture.source, "svg").decode(errors="replace")
        emit(page(functions, view.report, picture, svg), output)
    elif format in ("svg", "png"):
        write_whole(output, graphviz.render(picture.source, format))
    else:
        emit(picture.source, output)
    return 0
