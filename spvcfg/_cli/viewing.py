"""What `inspect` and `graph` share: opening one module, and choosing its functions."""

from argparse import ArgumentParser, Namespace

from spvcfg._api import unit_of
from spvcfg._cfg.facts import open_facts
from spvcfg._check.run import module_of
from spvcfg._cli import arguments as shared
from spvcfg._errors import Error, MalformedModuleError
from spvcfg._text import listed
from spvcfg._views.model import Function, Module


def add_viewing(parser: ArgumentParser, default: str) -> None:
    shared.add_one_module(parser)
    help = f"by name or %%id; may be repeated (default: {default})"
    parser.add_argument("--function", action="append", metavar="NAME", help=help)
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")
    shared.add_validator_options(parser)


def open_named(arguments: Namespace) -> tuple[Module, list[Function]]:
    """The module, and the functions that --function names."""
    options = shared.options_from(arguments)
    unit = unit_of(arguments.file, arguments.module, options, arguments.oracle)
    try:
        module = Module(module_of(unit, open_facts(unit.binary(), options), options), unit)
    except MalformedModuleError as error:
        raise MalformedModuleError(f"{arguments.file}: {error}") from None
    try:
        return module, list(dict.fromkeys(map(module.function, arguments.function or ())))
    except KeyError as error:
        known = listed((function._inner for function in module.functions), most=12) or "none"
        raise Error(f"{arguments.file} has no function {error.args[0]}; it has {known}") from None
