"""The settings that decide a verdict."""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from spvcfg._base.errors import Error
from spvcfg._base.text import suggestion

MAX_FILE_BYTES = 1 << 30
LARGEST_WORKGROUP, SUBGROUP_SIZES = 4096, (1, 2, 4, 8, 16, 32, 64, 128)
NOT_CHECKED = "not-checked"
OPTIONAL_RULES = frozenset({"race-possible", "race-same-value", "uniform-possible"})

# spirv-val's names, each with the newest SPIR-V 1.x that the environment takes.
TARGET_ENVS = {
    **{f"spv1.{minor}": minor for minor in range(7)},
    "vulkan1.0": 0,
    "vulkan1.1": 3,
    "vulkan1.1spv1.4": 4,
    "vulkan1.2": 5,
    "vulkan1.3": 6,
    "vulkan1.4": 6,
    **{
        f"opencl{version}{profile}": minor
        for version, minor in (("1.2", 0), ("2.0", 0), ("2.1", 0), ("2.2", 2))
        for profile in ("", "embedded")
    },
    **{f"opengl4.{minor}": 0 for minor in (0, 1, 2, 3, 5)},
}


# A fault as a baseline knows it: its rule, its function, and its code without spaces.
Identity = tuple[str, str, str]
Recorded = frozenset[tuple[Identity, int]]  # each with its count


class Options(NamedTuple):
    strict: bool = False
    portable: bool = False
    quick: bool = False  # only the first error, with no advice
    skipped: frozenset[str] = frozenset()
    added: frozenset[str] = frozenset()  # those of OPTIONAL_RULES that are on
    spec: tuple[tuple[str, str], ...] = ()  # what the host sets: a SpecId or name, and its value
    workgroup_size: tuple[int, ...] = ()
    subgroup_sizes: tuple[int, ...] = ()
    decoder: str = "native"
    target_env: str = "spv1.6"
    max_id_bound: int = 0x3FFFFF
    max_control_flow_nesting_depth: int = 1023
    max_switch_branches: int = 16383
    relax_logical_pointer: bool = False
    before_hlsl_legalization: bool = False
    shows_listings: bool = True  # what a format does not show is not worked out
    shows_consequences: bool = True  # where folded findings are, and not only what they say
    shows_offers: bool = True  # whether `fix` needs --unsafe, and why
    shows_edits: bool = True
    shows_assumptions: bool = True
    is_for_page: bool = False  # which draws whole runs, and shows no byte offsets
    has_baseline: bool = False  # then every fault gets a finding, with what a baseline knows it by
    recorded: Recorded | None = frozenset()  # in the baseline for this file; None stands for all
    zeroes_privates: bool = False  # the language does, though its compiler leaves them undefined
    oracle_names_ids: bool = True  # in its messages, for which it reads a module once more
    passed_on: tuple[tuple[str, str | None], ...] = ()  # to SPIRV-Tools: a flag, and any value

    def runs(self, rule: str) -> bool:
        return rule not in self.skipped and (rule not in OPTIONAL_RULES or rule in self.added)

    @property
    def host_settings(self) -> str:
        """In one line, which is empty if the host sets nothing."""
        sizes = ("workgroup-size", self.workgroup_size), ("subgroup-size", self.subgroup_sizes)
        pairs = [*self.spec, *((name, ",".join(map(str, each))) for name, each in sizes if each)]
        return " ".join(f"{key}={value}" for key, value in pairs)


DEFAULTS = Options()
DECODERS = ("native", "construct")
LIMITS = ("max_switch_branches", "max_control_flow_nesting_depth", "max_id_bound")
SWITCHES = ("relax_logical_pointer", "before_hlsl_legalization")
# spirv-val's options that do not concern control flow: with a number, with size:align, and alone.
OTHER_LIMITS = """
    max-struct-members max-struct-depth max-local-variables max-global-variables max-function-args
    max-access-chain-indexes
""".split()
OTHER_LAYOUTS = [f"{kind}-descriptor-layout" for kind in ("buffer", "image", "sampler", "tensor")]
OTHER_SWITCHES = """
    relax-block-layout uniform-buffer-standard-layout scalar-block-layout skip-block-layout
    workgroup-scalar-block-layout relax-struct-store allow-localsizeid
    allow-offset-texture-operand allow-vulkan-32-bit-bitwise
""".split()


def overridden(*specs: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Later ones stay later, so they also win over the same constant under its other key."""
    pairs = [pair for spec in specs for pair in spec]
    last = {key: place for place, (key, _) in enumerate(pairs)}
    return tuple(pairs[place] for place in sorted(last.values()))


def _with_checked_sizes(options: Options) -> Options:
    size = options.workgroup_size
    if len(size) > 3 or not all(type(axis) is int and axis > 0 for axis in size):
        raise Error("a workgroup size is one to three whole numbers, each at least 1")
    if prod(size) > LARGEST_WORKGROUP:
        raise Error(f"a workgroup of {prod(size):,} is over the limit of {LARGEST_WORKGROUP:,}")
    if not all(type(each) is int and each in SUBGROUP_SIZES for each in options.subgroup_sizes):
        raise Error("a subgroup size is a power of two, up to 128")
    return options._replace(workgroup_size=(*size, 1, 1)[:3]) if size else options


def checked(options: Options) -> Options:
    """As in spirv-val, an environment is known by how its name begins."""
    if options.target_env not in TARGET_ENVS:
        fitting = filter(str(options.target_env).startswith, TARGET_ENVS)
        options = options._replace(target_env=max(fitting, key=len, default=options.target_env))
    for name, choices in (("target_env", TARGET_ENVS), ("decoder", DECODERS)):
        value = getattr(options, name)
        if value not in choices:
            hint = suggestion(str(value), choices) or f"; choose from {', '.join(choices)}"
            raise Error(f"unknown {name.replace('_', '-')} '{value}'{hint}")
    for name in LIMITS:
        if not 0 <= getattr(options, name) <= 0xFFFFFFFF:
            raise Error(f"{name.replace('_', '-')} must be between 0 and 4294967295")
    return _with_checked_sizes(options)
