"""The options that several commands share."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace

from spvcfg._base.options import (
    DEFAULTS,
    LIMITS,
    OTHER_LAYOUTS,
    OTHER_LIMITS,
    OTHER_SWITCHES,
    SWITCHES,
    Options,
    checked,
    overridden,
)


def whole_number(text: str) -> int:
    try:
        number = int(text, 16 if text[:2].lower() == "0x" else 10)
    except ValueError:
        number = -1
    if number < 0:
        raise ArgumentTypeError(f"'{text}' is not a whole number")
    return number


def seconds(text: str) -> float:
    try:
        if 0.001 <= float(text) <= 1e6:
            return float(text)
    except ValueError:
        pass
    raise ArgumentTypeError(f"'{text}' is not a time between 0.001 and 1000000 seconds")


def _rule_list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def add_rule_list(parser: ArgumentParser, flag: str, help: str) -> None:
    parser.add_argument(flag, type=_rule_list, action="extend", metavar="RULE,...", help=help)


def _settings(text: str) -> list[tuple[str, str]]:
    pairs = [each.partition("=") for each in text.split(",")]
    if not all(key.strip() and value.strip() for key, _, value in pairs):
        raise ArgumentTypeError(f"'{text}' is not of the form ID=VALUE")
    return [(key.strip(), value.strip()) for key, _, value in pairs]


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(whole_number, re.split(r"\s*(?:,|(?<!\b0)x)\s*|\s+", text.strip())))


def add_host_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("what the host sets").add_argument
    help = "a specialisation constant, by its SpecId or name; may be repeated"
    add("--spec", type=_settings, action="extend", metavar="ID=VALUE", help=help)
    help = "for a module that leaves its own open"
    add("--workgroup-size", type=_numbers, metavar="X[,Y,Z]", help=help)
    help = "the sizes to simulate (default: 32; and 16 and 64, unless a constant may stand for it)"
    add("--subgroup-size", dest="subgroup_sizes", type=_numbers, metavar="N,...", help=help)


def add_jobs(parser: ArgumentParser) -> None:
    help = "processes to use (default: all cores, when that pays)"
    parser.add_argument("-j", "--jobs", type=whole_number, metavar="N", help=help)


def add_config(parser: ArgumentParser) -> None:
    help = "default: the nearest spvcfg.toml or pyproject.toml"
    parser.add_argument("--config", metavar="FILE", help=help)
    parser.add_argument("--no-config", action="store_true", help="read no configuration file")


def add_compiling(parser: ArgumentParser) -> None:
    help = "compile GLSL, HLSL and Slang sources as the [[shaders]] tables say, and take those"
    parser.add_argument("--sources", action="store_true", help=help)
    help = "compile sources by a command such as 'glslangValidator -V -g {} -o {out}'"
    parser.add_argument("--compile", metavar="CMD", help=help)


def add_include(parser: ArgumentParser) -> None:
    help = "in directories, also search these files for modules; may be repeated"
    parser.add_argument("--include", action="append", metavar="GLOB", help=help)


def add_oracle(parser: ArgumentParser, help: str, action: str = "store") -> None:
    default = " (default: $SPVCFG_ORACLE, then PATH, $VULKAN_SDK and the library path)"
    parser.add_argument("--oracle", action=action, metavar="PATH", help=help + default)


def add_comparing(parser: ArgumentParser, takes_two: bool = False) -> None:
    help = "spirv-val, libSPIRV-Tools-shared, or a directory that holds one"
    help += "; twice to compare two versions" * takes_two
    add_oracle(parser, help, "append" if takes_two else "store")
    help = "the time limit of the oracle or command, for one module (default: 20)"
    parser.add_argument("--timeout", type=seconds, default=20.0, metavar="SECONDS", help=help)
    add_rule_list(parser, "--ignore", "switch these rules off in spvcfg")
    add_validator_options(parser)


def add_testing(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "testing a command",
        "CMD is split like a shell's words. {} is its input, and {out} a module that it writes.\n"
        "It fails if it exits with anything but 0, dies, times out, or writes an invalid {out}.",
    )
    group.add_argument("--test", metavar="CMD", help="such as 'spirv-opt -O {} -o {out}'")
    group.add_argument("--match", metavar="REGEX", help="count a failure only if it prints this")
    help = "also run {out} on a Vulkan driver, and compare its buffer; for portable programs"
    group.add_argument("--run", action="store_true", help=help)


def add_one_module(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a module in any form, or - for standard input"
    )
    parser.add_argument("--module", metavar="NAME", help="which one, if the file holds several")


def add_validator_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "spirv-val's options",
        "Those that are not listed here matter only where SPIRV-Tools is asked.",
    )
    group.add_argument("--target-env", metavar="ENV", help="such as vulkan1.3 (default: spv1.6)")
    for name in LIMITS:
        flag, help = "--" + name.replace("_", "-"), f"default: {getattr(DEFAULTS, name)}"
        group.add_argument(flag, type=whole_number, metavar="N", help=help)
    helps = "allow returning a pointer", "allow that, and phis of images and samplers"
    for name, help in zip(SWITCHES, helps, strict=True):
        group.add_argument(
            "--" + name.replace("_", "-"), action="store_true", default=None, help=help
        )
    for name in (*OTHER_LIMITS, *OTHER_LAYOUTS):
        aliases = ["--max-struct_depth"] if name == "max-struct-depth" else []
        group.add_argument(f"--{name}", *aliases, help=SUPPRESS)
    for name in OTHER_SWITCHES:
        group.add_argument(f"--{name}", action="store_true", default=None, help=SUPPRESS)


def options_from(arguments: Namespace) -> Options:
    given = {name: getattr(arguments, name, None) for name in Options._fields}
    given["spec"] = given["spec"] and overridden(given["spec"])
    options = Options(**{name: value for name, value in given.items() if value is not None})
    names = *OTHER_LIMITS, *OTHER_LAYOUTS, *OTHER_SWITCHES
    others = ((name, getattr(arguments, name.replace("-", "_"), None)) for name in names)
    passed_on = (
        (name, None if v is True else str(v))
        for name, v in others
        if v is not None and v is not False
    )
    options = options._replace(passed_on=tuple(passed_on))
    select, ignore = getattr(arguments, "select", None), getattr(arguments, "ignore", None)
    extend = getattr(arguments, "extend_select", None)
    if select or ignore or extend:
        from spvcfg._check.selection import selecting

        options = selecting(options, select, ignore or (), extend or ())
    return checked(options)
