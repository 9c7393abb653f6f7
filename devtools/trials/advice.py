"""Follows the first finding's advice mechanically, and measures whom findings blame."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import spvcfg
from devtools.oracles import claims
from devtools.oracles.interpreter import difference
from devtools.trials import repairs as trials
from spvcfg._base.options import DEFAULTS
from spvcfg._binary import op
from spvcfg._check.engine import faults
from spvcfg._formats.json import module_json
from spvcfg._generate.module_sources import Generated
from spvcfg._generate.mutate import ALL_EDITS, edit
from spvcfg._ir.nodes import make, make_phi
from spvcfg._ir.rewriter import Rewriter
from spvcfg._module.listing import listing, numbered
from spvcfg._module.module import open_module


def by_edits(data, finding):
    """Applies the JSON's edits to the assembly, as an editor would."""
    module = numbered(open_module(data))
    lines = list(listing(module))
    for each in reversed(finding["edits"]):
        is_end = each["offset"] == len(data)
        start = len(lines) if is_end else module.code.ordinal(each["offset"] // 4)
        lines[start : start + each["remove"]] = each["insert"]
    version = "spv{}.{}".format(*module.settings.version)
    return trials.oracle().assemble("\n".join(lines).encode(), version, True)


class Reader:
    """Does what the words of a help line say, and knows nothing else of the repair.

    Each method's docstring is a sentence that it understands, with # for an id.
    """

    def __init__(self, data, function):
        self.rewriter = Rewriter(open_module(data))
        self.function = self.rewriter.definition(function).run.function
        self.blocks, self.sentence = {block.id: block for block in self.function.blocks}, ""

    def new(self, label, after, *body):
        header = self.rewriter.module.header
        header[3], bound = label, max(header[3], label + 1)
        block = self.blocks[label] = self.rewriter.new_block(self.function, *body)
        header[3] = bound
        others = self.function.blocks[:-1]
        place = max(others.index(self.blocks[each]) for each in after) + 1 if after else len(others)
        self.rewriter.lay_out(self.function, [*others[:place], block, *others[place:]])

    def selection(self, header, merge):
        "declare a (?:selection|switch) at # that merges at #"
        self.declare(header, make(op.SelectionMerge, merge, 0))

    def loop(self, header, merge, target):
        "declare a loop at # that merges at # and continues at #"
        self.declare(header, make(op.LoopMerge, merge, target, 0))

    def declare(self, header, merge):
        self.remove(header)
        self.rewriter.insert_before(self.blocks[header].last, merge)

    def remove(self, header):
        "remove the Op(?:Loop|Selection)Merge of #, .*"
        self.rewriter.detach(self.blocks[header].merge_instruction)

    def merge(self, header, old, new):
        r"change the merge block of the \w+ at # from # to #"
        assert self.blocks[header].merge_instruction.words[1] == old
        self.rewriter.set_word(self.blocks[header].merge_instruction, 1, new)

    def continuing(self, header, old, new):
        "change the continue target of the loop at # from # to #"
        assert self.blocks[header].merge_instruction.words[2] == old
        self.rewriter.set_word(self.blocks[header].merge_instruction, 2, new)

    def unreachable(self, label):
        "add #, with only OpUnreachable"
        self.new(label, (), make(op.Unreachable))

    def step(self, source, target, label):
        "give the branch from # to # a block of its own, #(?:, and pass .*)?"
        self.forward(source, target, label)

    def forward(self, *ids):
        "send #(?:, #)?(?:, #)?(?:, #)?(?: and #)? to # through #(?:, and pass .*)?"
        *sources, target, label = ids
        self.new(label, sources, make(op.Branch, target))
        for source in sources:
            self.rewriter.relabel(self.blocks[source].last, {target: label})
        for phi in self.blocks[target].phis if self.sentence.endswith("through it") else ():
            result, pairs = self.rewriter.new_id() + 1000, phi.pairs
            self.rewriter.module.header[3] = result + 1
            joined = make_phi(phi.words[1], result, [p for p in pairs if p[1] in sources])
            self.rewriter.insert_before(self.blocks[label].last, joined)
            self.rewriter.set_pairs(
                phi, [*(p for p in pairs if p[1] not in sources), (result, label)]
            )

    def follow(self, help):
        """The new module; or None if a sentence is not understood, or leans on a later one."""
        plain = re.sub(r"%\S+ \((%\d+)\)", r"\1", help).replace("the new block ", "")
        methods = [each for each in vars(Reader).values() if callable(each) and each.__doc__]
        for sentence in plain.split("; "):
            self.sentence = sentence
            matches = (
                (m, re.fullmatch(m.__doc__.replace("#", r"%(\d+)"), sentence)) for m in methods
            )
            method, found = next((pair for pair in matches if pair[1]), (None, None))
            ids = [int(id) for id in found.groups() if id] if found else []
            if not found or (ids[0] not in self.blocks and method is not Reader.unreachable):
                return None
            if method in (Reader.forward, Reader.step) and not self.is_direct(ids):
                return None
            method(self, *ids)
        return self.rewriter.encode()

    def is_direct(self, ids):
        *sources, target, _ = ids
        return all(each in self.blocks and target in self.blocks[each].targets for each in sources)


def verdict(before, after):
    fault = trials.oracle().validate(after, DEFAULTS)
    return fault or difference(before, after)


@cache
def shaders(folder):
    modules = (open_module(path.read_bytes()) for path in sorted(Path(folder).glob("*.spv")))
    return [m for m in modules if not m.noted and any(block.merge for block in m.graph.blocks)]


def broken_once(seed, folder, kinds, number):
    """A valid module, the same after one edit that makes it invalid, the block and the report."""
    random = Random(f"{seed}/{number}")
    while True:
        made = not folder and Generated(seed, valid_only=True).module(random.getrandbits(40))
        module = open_module(made) if made else random.choice(shaders(folder))
        data, block = edit(module, random, kinds, mend_phis=random.random() < 0.5)
        if not (report := spvcfg.validate(data)).valid:
            return module, data, block, report


def advice(seed, folder, number):
    _, data, _, report = broken_once(seed, folder, ALL_EDITS, number)
    findings, aside = module_json(report)["findings"], Counter(["left aside: no repair by nature"])
    if (first := findings[0])["rule"] == "malformed-module":
        return aside
    counts = claims.checked(data, findings, number)
    if any(each.is_error and isinstance(each.repair, str) for each in faults(open_module(data))):
        return counts + aside
    counts["modules"] += 1
    fault = verdict(data, by_edits(data, first)) if first["edits"] else "it is not the whole repair"
    counts[f"MISSED {number}: {fault}" if fault else "mended by the edits"] += 1
    if first["edits"] and first["function"]:
        after = Reader(data, first["function"]["id"]).follow(first["help"])
        fault = after and verdict(data, after)
        if after is not None:
            counts[
                f"FAILED {number}: {first['help']}: {fault}" if fault else "mended by the words"
            ] += 1
    return counts


def blame(seed, folder, number):
    """One merge instruction is lost, or has one label changed."""
    kinds = {"drop_merge": 1, "redeclare": 1}
    _, data, header, report = broken_once(seed, folder, kinds, number)
    first, now = report.findings[0], open_module(data).graph.block_named(header.id)
    if now.merge_instruction:
        is_named = first.offset == 4 * now.merge_instruction.offset
    else:
        name, id = header.declaration.name, re.escape(str(header))
        absence = rf"{id}( lacks an|,? (which )?has no| forks .* without an) {name}"
        is_named = re.search(absence, first.message)
    kind = "changed" if now.merge_instruction else "lost"
    return Counter(
        [kind, f"{kind} and named" if is_named else f"MISSED {number}: {header}: {first}"]
    )
