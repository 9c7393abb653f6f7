"""What `inspect` and `graph` share: opening one module, and choosing its functions."""

from argparse import ArgumentParser, Namespace

from spvcfg._api.functions import unit_of
from spvcfg._base.errors import Error, MalformedModuleError
from spvcfg._base.options import Options
from spvcfg._base.text import listed
from spvcfg._cli import arguments as shared
from spvcfg._cli.selecting import Job, select
from spvcfg._cli.terminal import remark
from spvcfg._inputs.discover import is_module_name
from spvcfg._module.graph import Function
from spvcfg._pipeline.constants import require_constants
from spvcfg._views.view import View

# What `check` would take from flags that these commands lack. They show warnings as warnings.
_UNLIKE_CHECK = {
    **dict.fromkeys(("select", "exclude", "include", "language", "write_baseline")),
    "no_exclude": True,
    "includers": False,
    "strict": False,
    "baseline": "",
}


def add_viewing(parser: ArgumentParser, default: str) -> None:
    shared.add_one_module(parser)
    help = f"by name or %%id; may be repeated (default: {default})"
    parser.add_argument("--function", action="append", metavar="NAME", help=help)
    shared.add_compiling(parser)
    help = "which variant of a [[shaders]] table, as findings name it (default: the first)"
    parser.add_argument("--variant", metavar="NAME", help=help)
    shared.add_config(parser)
    shared.add_oracle(parser, "SPIRV-Tools, needed only for assembly text")
    shared.add_host_options(parser)
    shared.add_validator_options(parser)


def _variant(arguments: Namespace) -> Job:
    as_check = Namespace(**{**vars(arguments), **_UNLIKE_CHECK}, paths=[arguments.file])
    jobs = select(as_check).jobs(arguments.file)
    names, wanted = [each.build.variant or "default" for each in jobs], arguments.variant
    known = listed((f"[{name}]" for name in names), most=12)
    if wanted is None:
        if len(jobs) > 1:
            remark(f"note: this is the first of the variants {known}; see --variant")
        return jobs[0]
    wanted = wanted if wanted in names else wanted.removeprefix("[").removesuffix("]")
    if wanted not in names:
        raise Error(f"{arguments.file} has no variant [{wanted}]; it has {known}")
    return jobs[names.index(wanted)]


def _for_output(arguments: Namespace, options: Options) -> Options:
    is_for_page = getattr(arguments, "output", "").lower().endswith(".html")
    return options._replace(is_for_page=is_for_page, shows_consequences=True)


def _view_of_source(arguments: Namespace, job: Job) -> View:
    from spvcfg._sources.driver import compile_one_module

    unit, compiled = compile_one_module(
        job.path, job.build, job.options, arguments.compile, arguments.oracle, arguments.module
    )
    try:
        return View(unit, _for_output(arguments, compiled.options), compiled.as_source)
    except Error as error:
        raise type(error)(f"{job.path}: {error}") from None


def _view(arguments: Namespace) -> View:
    if not arguments.sources and arguments.compile is None:
        if arguments.variant is not None or arguments.config:
            raise Error("--variant and --config go with --sources or --compile")
        options = shared.options_from(arguments)
    else:
        job = _variant(arguments)
        if arguments.compile is not None or not is_module_name(job.path):
            return _view_of_source(arguments, job)
        options = job.options
    return View(
        unit_of(arguments.file, arguments.module, options, arguments.oracle),
        _for_output(arguments, options),
    )


def open_named(arguments: Namespace) -> tuple[View, list[Function]]:
    """The module, and the functions that --function names."""
    try:
        view = _view(arguments)
    except MalformedModuleError as error:
        hint = f"; {error.help}" if "--sources" in error.help else ""
        raise MalformedModuleError(f"{arguments.file}: {error}{hint}") from None
    for note in require_constants(arguments.spec or (), view.module.host.keys):
        remark(note)
    try:
        return view, list(dict.fromkeys(map(view.function, arguments.function or ())))
    except KeyError as error:
        known = listed(view.functions, most=12) or "none"
        raise Error(f"{arguments.file} has no function {error.args[0]}; it has {known}") from None
