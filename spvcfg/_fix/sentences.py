"""Words the steps of a repair, and names the ids that it adds."""

from spvcfg._base.text import counted, listed, printable
from spvcfg._binary import op
from spvcfg._fix import steps
from spvcfg._module.code import Code, Instruction

_ROLES = {
    op.TypeBool: "bool",
    op.ConstantTrue: "true",
    op.ConstantFalse: "false",
    op.Undef: "undefined",
    op.Phi: "value",
    op.UGreaterThanEqual: "skip",
    op.Bitcast: "cast",
}
_WITH_PHIS = ", and pass the values for phis through it"


def _role(new: Instruction) -> str:
    if new.opcode == op.TypeInt:
        return "int" if new.words[3] else "uint"
    return f"uint_{new.literal}" if new.opcode == op.Constant else _ROLES.get(new.opcode, "again")


class Names:
    """Ids as sentences name them. In assembly text, new ones get names that say what they are."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._taken = set((code.spelling or {}).values())
        self.new: dict[int, str] = {}
        self.are_spelled = code.spelling is not None

    def coin(self, id: int, role: str, owner: int = 0) -> None:
        if not self.are_spelled:
            return
        role = f"{self.stem(owner)}_{role}" if owner else role
        name = role if role not in self._taken else f"{role}_{id}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        self.new[id] = name

    def name_the_rest(self, code: Code) -> None:
        for id in range(self._code.bound, code.bound):
            if id not in self.new and (each := code.definition(id)):
                self.coin(id, _role(each))

    def stem(self, id: int) -> str:
        """For the name of something new that belongs to this id."""
        name = self.new.get(id) or (self._code.spelling or {}).get(id, str(id))
        return f"_{name}" if name.isdigit() else name[:40]

    def show(self, ids: int | steps.Ids | str, most: int = 5) -> str:
        if isinstance(ids, int):
            return f"%{self.new[ids]}" if ids in self.new else self._code.show(ids)
        return ids if isinstance(ids, str) else listed(map(self.show, ids), most=most)

    def block(self, label: int) -> str:
        return "the new block " * (label >= self._code.bound) + self.show(label)


def _worded(step: steps.Step, names: Names) -> str:
    show, block = names.show, names.block
    match step:
        case steps.Declare(origin, header, construct, merge, target):
            ends = f"that merges at {block(merge)}"
            ends += f" and continues at {block(target)}" if target else ""
            if origin:
                split = f"move the branch of {show(origin)} to {block(header)}"
                return f"{split}, and declare a {construct} there {ends}"
            return f"declare a {construct} at {show(header)} {ends}"
        case steps.Redeclare(header, construct, is_target, old, new):
            what = f"{'continue target' if is_target else 'merge block'} of the {construct}"
            return f"change the {what} at {show(header)} from {show(old)} to {block(new)}"
        case steps.Undeclare(header, is_loop=True):
            return f"remove the OpLoopMerge of {show(header)}, since no back edge goes there"
        case steps.Undeclare(header):
            return f"remove the OpSelectionMerge of {show(header)}, whose branch needs none"
        case steps.Wrap(header, merge):
            what = f"what follows {show(header)} in a switch"
            return f"wrap {what}, so that it can break to {block(merge)}"
        case steps.Forward(sources, target, label, has_phis, splits_edge=True):
            what = f"the branch from {show(sources)} to {show(target)}"
            return f"give {what} a block of its own, {show(label)}{_WITH_PHIS * has_phis}"
        case steps.Forward(sources, target, label, has_phis) if sources and target:
            what = f"{show(sources)} to {show(target)}"
            return f"send {what} through {show(label)}{_WITH_PHIS * has_phis}"
        case steps.Forward(_, target, label):
            ending = f"a branch to {show(target)}" if target else "OpUnreachable"
            return f"add {show(label)}, with only {ending}"
        case steps.Route(routes, label, has_phis):
            what = listed((f"from {show(sources)} to {show(to)}" for sources, to in routes), most=4)
            how = f"through {show(label)}, which tests a flag to choose between them"
            return f"lead the branches {what} {how}{_WITH_PHIS * has_phis}"
        case steps.Dispatch(entries, header):
            what = f"the irreducible loop with the entries {show(entries)}"
            return f"give {what} one header, {show(header)}, which picks the entry by a flag"
        case steps.Carry(values, _, (), ()):
            return f"put an undefined value where {show(values)} is used but never computed"
        case steps.Carry((value,), _, (), _):
            return f"compute {show(value)} again where it is used"
        case steps.Carry(values, blocks, phis, copies):
            pointers = counted(len(copies), "pointer or handle", "pointers or handles")
            means = [f"with {counted(len(phis), 'new phi')} in {show(blocks)}"] * bool(phis)
            means += [f"by computing {pointers} again"] * bool(copies)
            subject = "it is" if len(values) == 1 else "they are"
            return f"bring {show(values)} to where {subject} used, {listed(means)}"
        case _:
            return step.change.value.format(*(show(each, 8) for each in step.operands))


def sentence(step: steps.Step, names: Names) -> str:
    """An instruction that a reader can follow."""
    return printable(_worded(step, names))
