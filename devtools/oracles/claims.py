"""Checks what findings say against the module, by its words alone and with no rule's help."""

import re
from collections import Counter

from spvcfg._binary import op
from spvcfg._check.engine import faults
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.module import open_module

ABSENCE = re.compile(r"\b(lacks?|has no|without an|missing|never defined|gives no)\b")


def holds(module, label, name):
    return any(each.name == name for each in module.graph.block_named(label).instructions)


def has_back_edge(module, header, target):
    """Whether branches lead from the continue target to the header, or the target is it."""
    goal, queue = module.graph.block_named(header), [module.graph.block_named(target)]
    for block in queue:
        queue += [b for b in block.successors if b not in queue and goal.structurally_dominates(b)]
    return goal in (b for block in queue for b in block.successors)


def has_pair(module, phi, parent):
    return parent in module.code.definition(phi).words[4::2]


def contents(module, function):
    function = module.graph.function_named(function)
    return {each.opcode for each in module.code.between(function.start.offset, function.end)}


# Each claim that something is missing, with a test of whether it is there after all.
IS_THERE = {
    r"block # lacks an (\w+)": holds,
    r"back to #, which has no (\w+)": holds,
    r"block # forks to .*? without an (\w+)": holds,
    r"OpSwitch of block # has no (\w+)": holds,
    r"block # has no terminator": lambda m, b: m.graph.block_named(b).last.opcode in op.TERMINATOR,
    r"loop at # has no back edge from its continue target #": has_back_edge,
    r"function # has no body": lambda m, f: op.Label in contents(m, f),
    r"function # has no OpFunctionEnd": lambda m, f: op.FunctionEnd in contents(m, f),
    r"phi # of block .*\(missing #": has_pair,
    r"#,? (?:which |but |it )*is never defined": lambda m, id: m.code.definition(id),
    r"OpReturn of block # gives no value": lambda m, b: holds(m, b, "OpReturnValue"),
}


def false_claims(module, headline):
    """Yields a reason for each claim that is wrong or unknown here, and None for each right one."""
    plain, checked = re.sub(r"%\S+ \((%\d+)\)", r"\1", headline), 0
    for pattern, is_there in IS_THERE.items():
        for found in re.finditer(pattern.replace("#", r"%(\d+)"), plain):
            checked += 1
            values = (int(each) if each.isdigit() else each for each in found.groups())
            yield f"false: {found[0]}" if is_there(module, *values) else None
    if checked < len(ABSENCE.findall(plain)):
        yield f"no test knows this claim: {plain}"


def illegal_targets(module, finding):
    """Sends the branch to each offered target. No rule of structure may blame the new edge."""
    offered = (finding["other_help"] or "").partition("may go to")[2]
    if not offered:
        return
    edges = (f.violation for f in faults(module) if f.rule.id == finding["rule"])
    source, target = next(each.edge for each in edges if each.message in finding["message"])
    for label in (b.id for b in source.function.blocks if f"{b.short} (" in offered):
        rewriter = Rewriter(module)
        rewriter.relabel(rewriter.at(source.last), {target.id: label})
        blamed = (
            fault.rule.id
            for fault in faults(rewriter.reopen())
            if not fault.rule.id.startswith("phi-")
            if [block.id for block in fault.violation.edge or ()] == [source.id, label]
        )
        yield next((f"%{label} is no exit, by {rule}" for rule in blamed), None)


def checked(data, findings, name):
    module, counts = open_module(data), Counter()
    for finding in findings:
        for fault in false_claims(module, finding["message"]):
            counts[f"FAILED {name}: {fault}" if fault else "claims of absence checked"] += 1
        for fault in illegal_targets(module, finding):
            counts[f"FAILED {name}: {fault}" if fault else "ways out tried"] += 1
    return counts
