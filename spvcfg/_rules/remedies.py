"""The kinds of repair that a rule can name. `_fix` carries them out."""

from enum import IntEnum, auto


class Remedy(IntEnum):
    """`_fix/stages.py` has the repairs for each, and their order."""

    FUNCTION_END = auto()
    PARAMETERS = auto()
    FUNCTION_ORDER = auto()
    STRAYS = auto()
    TERMINATOR = auto()
    DANGLING = auto()
    CONTROLS = auto()
    MERGE_POSITION = auto()
    WEIGHTS = auto()
    REPEATED_CASES = auto()
    RETURN = auto()
    ENTRY = auto()
    VARIABLES = auto()
    PHI_POSITION = auto()
    PHI_PAIRS = auto()
    SAME_LABELS = auto()
    DOMINANCE = auto()
    BLOCK_ORDER = auto()
    VALUES = auto()
    POINTER_PHIS = auto()
    STRUCTURE = auto()
    CASE_ORDER = auto()
    DEAD_CODE = auto()
    ONE_WAY = auto()
    SHAPE = auto()
    DEFAULT_CASES = auto()
    SCOPE = auto()
    ONE_ARM = auto()
    NON_UNIFORM = auto()


# These may have to guess: at a value, a terminator, or that a decoration is not needed.
INVENTING = frozenset(
    (
        *(Remedy.TERMINATOR, Remedy.DANGLING, Remedy.RETURN),
        *(Remedy.PHI_PAIRS, Remedy.DOMINANCE, Remedy.VALUES),
    )
)
# These can change which blocks a construct holds.
RESHAPING = (
    *(Remedy.STRUCTURE, Remedy.SAME_LABELS, Remedy.MERGE_POSITION, Remedy.TERMINATOR),
    *(Remedy.ONE_WAY, Remedy.SHAPE),
)

# Where there is none, a rule gives the reason instead.
Repair = Remedy | str
WRONG_TYPE = "a type is wrong, and only the source can say what was meant"
SEVERAL_POINTERS = "to choose between pointers takes new branches, and so other paths"
UNDEFINED = "an id is never defined, and only the source can say what it stood for"
OTHER_FUNCTION = (
    "it names something of another function, and only the source can say what was meant"
)
NO_FUNCTION = "there is no telling which function it belongs to"
TWO_LABELS = "one literal has two labels, and consumers differ on which is taken"
