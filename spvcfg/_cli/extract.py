"""Write each module that files hold as a binary of its own.

Exit 0 if all were written, 1 if a file holds none or one that cannot be read, 2 if the job failed.
"""

import os
import re
from argparse import ArgumentParser, Namespace

from spvcfg._base.errors import Error
from spvcfg._base.files import NewFiles, make_folder
from spvcfg._base.options import DEFAULTS
from spvcfg._base.text import counted, printable
from spvcfg._cli import arguments as shared
from spvcfg._cli.terminal import complain, emit
from spvcfg._inputs.discover import Globs, discover, is_module_name
from spvcfg._inputs.forms import units_at
from spvcfg._inputs.unit import Unit
from spvcfg._report.printing import module_title

_LONGEST_NAME = 160  # bytes


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "spvcfg extract [options] PATH... -o DIR"
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="files, directories, or - for standard input")
    add("-o", "--output", required=True, metavar="DIR", help="nothing in it is overwritten")
    add("--module", metavar="NAME", help="only the module of this name")
    shared.add_include(parser)
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")


def _file_name(unit: Unit) -> str:
    """One plain name, whatever an archive calls its member."""
    own = os.path.basename(unit.path or "") if unit.path != "-" else "stdin"
    name = re.sub(r"[^\w@.-]", "_", f"{own}-{unit.name}" if unit.name else own)
    tail = name.encode()[-_LONGEST_NAME:].decode(errors="ignore")
    return tail.removesuffix(".spv").lstrip(".-") + ".spv"


def run(arguments: Namespace) -> int:
    files, problems = discover(arguments.paths, None, Globs(tuple(arguments.include or ())))
    for path, message in problems:
        complain(f"{path}: {message}")
    status, count, named = 2 * bool(problems), 0, set(arguments.paths)
    new = NewFiles()
    for path in files:
        try:
            for unit in units_at(
                path, DEFAULTS, arguments.oracle, path in named or is_module_name(path)
            ):
                title = module_title(unit.path, unit.name)
                if arguments.module not in (None, unit.name):
                    continue
                if not isinstance(unit.content, bytes) or unit.excerpt:
                    complain(f"{title}: {'is only an excerpt' if unit.excerpt else unit.content!s}")
                    status = max(status, 1)
                    continue
                make_folder(arguments.output)
                written = new.write(os.path.join(arguments.output, _file_name(unit)), unit.content)
                emit(printable(f"{title} -> {written}") + "\n")
                count += 1
        except Error as error:
            complain(f"{path}: {error}")
            status = 2
    if arguments.module and not count and not status:
        raise Error(f"no module is named {arguments.module}")
    emit(f"wrote {counted(count, 'module')}\n")
    return status
