"""Picks the command, and turns every failure into a message and an exit status."""

import gc
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import NoReturn

from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.text import printable
from spvcfg._base.version import VERSION
from spvcfg._cli.terminal import complain, set_up_streams

COMMANDS = {
    "check": "validate the control flow of SPIR-V modules (the default)",
    "fix": "repair modules, without changing what they do",
    "extract": "write out the modules that libraries, archives and other files hold",
    "explain": "describe a rule, or find the one behind a spirv-val message",
    "inspect": "print the construct tree of each function",
    "graph": "draw a function, with its constructs and faults",
    "diff": "compare verdicts with spirv-val's",
    "fuzz": "search for modules on which a command fails, or spvcfg and spirv-val disagree",
    "reduce": "shrink a module while a command's failure, a fault or a disagreement remains",
}
_OVERVIEW = "\n".join(
    [
        "commands:",
        *(f"  {name:9}{summary}" for name, summary in COMMANDS.items()),
        "\n`spvcfg COMMAND --help` lists a command's options.",
        "spvcfg checks control flow only; spirv-val checks much more.",
        "\nexit status: 0 valid or only warnings, 1 invalid, 2 the job could not be done",
    ]
)


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        complain(f"{printable(message)} (see `{self.prog} --help`)")
        raise SystemExit(2)


def _run(words: list[str]) -> int:
    is_named = bool(words) and words[0] in COMMANDS
    name = words.pop(0) if is_named else "check"
    command = import_module(f"spvcfg._cli.{name}")
    parser = _Parser(
        prog=f"spvcfg {name}" if is_named else "spvcfg",
        description=command.__doc__,
        epilog=None if is_named else _OVERVIEW,
        # Asking the terminal for its width would import shutil, and with it three compressors.
        formatter_class=partial(RawDescriptionHelpFormatter, width=100),
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"spvcfg {VERSION}")
    command.add_arguments(parser)
    parse = parser.parse_args if "--" in words else parser.parse_intermixed_args
    arguments = parse(words)
    arguments.parser, arguments.words = parser, words
    return int(command.run(arguments))


def launch() -> NoReturn:
    """The program, as opposed to `main`, which leaves its process as it found it."""
    # Imports and reports make many objects and no garbage, which need no frequent scans.
    gc.set_threshold(50_000)
    set_up_streams()
    status = main()
    gc.freeze()  # nor one on the way out
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(list(sys.argv[1:] if argv is None else argv))
    except MalformedModuleError as error:
        complain(str(error))
        return 1
    except Error as error:
        complain(str(error))
    except MemoryError:
        complain("out of memory")
    except KeyboardInterrupt:
        return 130
    except FileNotFoundError:
        try:
            os.getcwd()
        except FileNotFoundError:
            complain("the working directory no longer exists")
            return 2
        raise
    return 2
