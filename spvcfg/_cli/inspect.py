"""Print the construct tree of each function, its kinds of edges, what varies, and what ran."""

from argparse import ArgumentParser, Namespace

from spvcfg._base.errors import Error
from spvcfg._base.text import listed, unicode_only
from spvcfg._cli.terminal import emit, remark
from spvcfg._cli.viewing import add_viewing, open_named
from spvcfg._formats.json import dump
from spvcfg._views.accesses import simulations_json, simulations_text
from spvcfg._views.outline import function_json, function_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg inspect [options] FILE"
    add_viewing(parser, "all")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    help = "say what varies under this one (default: under any)"
    parser.add_argument("--entry-point", metavar="NAME", help=help)


def run(arguments: Namespace) -> int:
    view, named = open_named(arguments)
    functions, is_valid = named or view.functions, view.report.valid
    try:
        uniformity = view.uniformity(arguments.entry_point)
    except KeyError:
        names = (each.instruction.string(3) for each in view.module.settings.entry_points)
        known = listed(names, most=12) or "none"
        raise Error(
            f"{arguments.file} has no entry point {arguments.entry_point}; it has {known}"
        ) from None
    if arguments.format == "json":
        head = {"version": 1, "path": unicode_only(arguments.file), "valid": is_valid}
        described = [function_json(view, function, uniformity) for function in functions]
        emit(
            dump(
                {
                    **head,
                    "scopes": uniformity.uniform_over(0),
                    "functions": described,
                    "simulations": simulations_json(view),
                }
            )
        )
    else:
        texts = (function_text(view, function, uniformity) for function in functions)
        emit("\n".join([*texts, *simulations_text(view)]) or "no functions\n")
        if not is_valid:
            remark("note: this module is invalid; `spvcfg check` says why")
    return 0
