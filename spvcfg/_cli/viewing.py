"""What `inspect` and `graph` share: opening one module, and choosing its functions."""

from argparse import ArgumentParser, Namespace

from spvcfg._api.functions import unit_of
from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.text import listed
from spvcfg._cli import arguments as shared
from spvcfg._module.graph import Function
from spvcfg._pipeline.check import require_constants
from spvcfg._views.view import View


def add_viewing(parser: ArgumentParser, default: str) -> None:
    shared.add_one_module(parser)
    help = f"by name or %%id; may be repeated (default: {default})"
    parser.add_argument("--function", action="append", metavar="NAME", help=help)
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")
    shared.add_host_options(parser)
    shared.add_validator_options(parser)


def open_named(arguments: Namespace) -> tuple[View, list[Function]]:
    """The module, and the functions that --function names."""
    options = shared.options_from(arguments)
    unit = unit_of(arguments.file, arguments.module, options, arguments.oracle)
    try:
        view = View(unit, options)
        require_constants(options, view.module.host.keys)
    except MalformedModuleError as error:
        raise MalformedModuleError(f"{arguments.file}: {error}") from None
    try:
        return view, list(dict.fromkeys(map(view.function, arguments.function or ())))
    except KeyError as error:
        known = listed(view.functions, most=12) or "none"
        raise Error(f"{arguments.file} has no function {error.args[0]}; it has {known}") from None
