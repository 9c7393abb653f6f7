"""Draw functions, with their constructs as nested boxes and their faults marked."""

import os
from argparse import ArgumentParser, Namespace

from spvcfg._base.errors import Error
from spvcfg._base.files import write_whole
from spvcfg._cli.outputs import claim_for_report
from spvcfg._cli.terminal import emit, remark
from spvcfg._cli.viewing import add_viewing, open_named
from spvcfg._module.graph import Function
from spvcfg._views import graphviz
from spvcfg._views.dot import draw
from spvcfg._views.page import page
from spvcfg._views.page_data import describe
from spvcfg._views.view import View

_MOST_FUNCTIONS = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg graph [options] FILE -o OUT.{dot,svg,png,html}"
    add_viewing(parser, "those with findings, else the entry points")
    help = "also show the shapes that naga, Tint or SPIRV-Cross get wrong"
    parser.add_argument("--portable", action="store_true", help=help)
    help = ".svg and .png need Graphviz (default: DOT on standard output)"
    parser.add_argument("-o", "--output", default="-", metavar="OUT", help=help)


def _default_functions(view: View) -> list[Function]:
    faulty = dict.fromkeys(each.function.id for each in view.report.findings if each.function)
    found = filter(None, map(view.module.graph.function_named, faulty))
    return list(found) or view.entry_points or list(view.functions)


def run(arguments: Namespace) -> int:
    output = arguments.output
    format = "dot" if output == "-" else os.path.splitext(output)[1][1:].lower()
    if format not in ("dot", "gv", "svg", "png", "html"):
        raise Error(f"{output}: the name must end in .dot, .svg, .png or .html")
    if output != "-":
        claim_for_report(output, [arguments.file])
    view, named = open_named(arguments)
    functions = named or _default_functions(view)
    if format == "html":
        emit(page(describe(view, functions[0] if functions else None)), output)
        return 0
    if not functions:
        raise Error(f"{arguments.file} has no function to draw")
    if not named and len(functions) > _MOST_FUNCTIONS:
        remark(f"note: drawing {_MOST_FUNCTIONS} of {len(functions):,} functions; see --function")
    source = draw(view, named or functions[:_MOST_FUNCTIONS])
    if format in ("svg", "png"):
        write_whole(output, graphviz.render(source, format))
    else:
        emit(source, output)
    return 0
