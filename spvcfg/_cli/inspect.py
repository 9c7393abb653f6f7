"""Print the construct tree of each function, with the kinds of its edges and other flow facts."""

from argparse import ArgumentParser, Namespace

from spvcfg._base.text import unicode_only
from spvcfg._cli.terminal import emit, remark
from spvcfg._cli.viewing import add_viewing, open_named
from spvcfg._formats.json import dump
from spvcfg._views.outline import function_json, function_text


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg inspect [options] FILE"
    add_viewing(parser, "all")
    parser.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: Namespace) -> int:
    view, named = open_named(arguments)
    functions, is_valid = named or view.functions, view.report.valid
    if arguments.format == "json":
        head = {"version": 1, "path": unicode_only(arguments.file), "valid": is_valid}
        emit(dump({**head, "functions": [function_json(view, f) for f in functions]}))
    else:
        emit("\n".join(function_text(view, function) for function in functions) or "no functions\n")
        if not is_valid:
            remark("note: this module is invalid; `spvcfg check` says why")
    return 0
