"""A function's construct tree and flow facts, as indented text or as JSON."""

from collections.abc import Iterator
from typing import Any

from spvcfg._analysis.exits import exit_of
from spvcfg._analysis.flow import Flow
from spvcfg._analysis.uniformity import Uniformity
from spvcfg._base.text import clipped, counted, listed, printable
from spvcfg._formats.json import ref_json, source_json
from spvcfg._module.graph import Block, Construct, Edge, Function
from spvcfg._report.findings import Ref
from spvcfg._views.labels import edge_labels
from spvcfg._views.nesting import Nesting
from spvcfg._views.view import View

# Deeper levels are numbered, not indented, or the text would grow with the square of the depth.
_MOST_INDENTS = 30
_EXIT_KINDS = {"return": "return", "kill": "kill", "jump": "break or continue"}


def variation(uniformity: Uniformity, varying: int | None) -> str:
    """Empty for what is uniform over every scope."""
    uniform = uniformity.uniform_over(varying) or ()
    return "" if not varying else f"uniform only by {listed(uniform)}" if uniform else "varying"


def _block_line(flow: Flow, block: Block, uniformity: Uniformity) -> str:
    def arrow(edge: Edge) -> str:
        kind = flow.kind(edge)
        return edge.target.short + ("" if kind == "forward" else f" ({kind})")

    is_exit = not block.successors or exit_of(block.last.opcode)
    ending = block.last.name if is_exit else "-> " + listed(map(arrow, block.edges), "or", most=8)
    state = "unreachable" if not block.is_reachable else "" if flow.can_run(block) else "never runs"
    answers = {"flow": uniformity.of_block(block), "branch": uniformity.of_branch(block)}
    facts = [state] * bool(state)
    facts += (f"{what} {variation(uniformity, bits)}" for what, bits in answers.items() if bits)
    return f"{block} {ending}" + f"  [{'; '.join(facts)}]" * bool(facts)


def _declared(construct: Construct) -> list[str]:
    header, is_declared = construct.header, construct.kind not in ("case", "continue")
    roles = ("merge", header.merge), ("continue", header.continue_target)
    return [f"{role} {block.short}" for role, block in roles if block and is_declared]


def construct_facts(flow: Flow, construct: Construct) -> list[str]:
    levels = {
        words: flow.exits.certainty(construct, exit_kind)
        for exit_kind, words in _EXIT_KINDS.items()
    }
    facts = [f"{level} {words}" for words, level in levels.items() if level != "won't"]
    facts += ["never repeats"] * flow.never_repeats(construct)
    facts += ["never ends"] * flow.never_ends(construct)
    is_declared = construct.kind not in ("case", "continue")
    return facts + ["its merge never runs"] * (is_declared and flow.merge_never_runs(construct))


def _construct_lines(flow: Flow, construct: Construct) -> Iterator[str]:
    parts = [f"{construct.kind} {construct.start.short}", *_declared(construct)]
    facts = construct_facts(flow, construct)
    yield ", ".join(parts) + f"  [{'; '.join(facts)}]" * bool(facts)
    edges, count = flow.exits.sample(construct)
    shown = [f"{edge.source.short} -> {edge.target.short}" for edge in edges[:4]]
    if shown:
        more = f" and {count - len(shown):,} more" * (count > len(shown))
        yield f"  exits: {', '.join(shown)}{more}"


def _source_comment(view: View, block: Block) -> str:
    source = view.source(block)
    if not source:
        return ""
    is_assembly = source.file == view.unit.path and not view.sources.of(block.last)
    quoted = f": {clipped(source.text.strip(), 60)}" if source.text and not is_assembly else ""
    return f"  ; line {source.line}" if is_assembly else f"  ; {source.file}:{source.line}{quoted}"


def function_text(view: View, function: Function, uniformity: Uniformity) -> str:
    flow = view.flow(function)
    size = counted(len(function.block_numbers), "block") if function.has_body else "no body"
    lines = [f"function {function}: {size}"]
    for item, depth in Nesting(flow).walk():
        indent = "  " * (min(depth, _MOST_INDENTS) + 1) + f"[{depth}] " * (depth > _MOST_INDENTS)
        if isinstance(item, Block):
            lines.append(indent + _block_line(flow, item, uniformity) + _source_comment(view, item))
        else:
            lines += (indent + line for line in _construct_lines(flow, item))
    for name, regions in (
        ("unreachable", flow.unreachable_regions),
        ("dead (behind a constant)", flow.cut_off_regions),
    ):
        lines += (f"  {name}: {listed((b.short for b in region), most=12)}" for region in regions)
    return "".join(printable(line) + "\n" for line in lines)


def _id(block: Block | None) -> int | None:
    return block.id if block else None


def _edge_json(flow: Flow, edge: Edge) -> dict[str, Any]:
    return {"source": edge.source.id, "target": edge.target.id, "kind": flow.kind(edge)}


def _construct_json(
    view: View, construct: Construct, places: dict[Construct | None, int]
) -> dict[str, Any]:
    flow = view.flow(construct.start.function)
    edges, count = flow.exits.sample(construct)
    return {
        "kind": construct.kind,
        "parent": places.get(construct.parent),
        "start": construct.start.id,
        "header": construct.header.id,
        "merge": _id(construct.header.merge),
        "continue_target": _id(construct.header.continue_target),
        "source": source_json(view.source(construct.start)),
        "exits": [_edge_json(flow, edge) for edge in edges],
        "exit_count": count,
        "returns": flow.exits.certainty(construct, "return"),
        "kills": flow.exits.certainty(construct, "kill"),
        "breaks_or_continues": flow.exits.certainty(construct, "jump"),
        "merge_never_runs": flow.merge_never_runs(construct),
        "never_repeats": flow.never_repeats(construct),
        "never_ends": flow.never_ends(construct),
    }


def _varying_values(function: Function, uniformity: Uniformity) -> list[dict[str, Any]]:
    instructions = function.graph.code.between(function.start.end, function.end)
    ids = (each.result for each in instructions if each.type_id is not None)
    return [
        {"id": id, "uniform_over": uniformity.uniform_over(varying)}
        for id in ids
        if (varying := uniformity.of_value(id))
    ]


def function_json(view: View, function: Function, uniformity: Uniformity) -> dict[str, Any]:
    """Constructs refer to their parents by position, since parsers choke on 1,023 levels."""
    flow = view.flow(function)
    places: dict[Construct | None, int] = {c: place for place, c in enumerate(flow.constructs)}
    blocks = [
        {
            **(ref_json(Ref(block.id, block.name)) or {}),
            "construct": places.get(block.innermost),
            "reachable": block.is_reachable,
            "can_run": flow.can_run(block),
            "uniform_over": uniformity.uniform_over(uniformity.of_block(block)),
            "branch_uniform_over": uniformity.uniform_over(uniformity.of_branch(block)),
            "source": source_json(view.source(block)),
        }
        for block in function.blocks
    ]
    return {
        **(ref_json(Ref(function.id, function.name)) or {}),
        "blocks": blocks,
        "edges": [
            _edge_json(flow, edge) | {"label": labels.get(edge.target.id, "")}
            for block in function.blocks
            for labels in [edge_labels(block)]
            for edge in block.edges
        ],
        "constructs": [_construct_json(view, construct, places) for construct in flow.constructs],
        "varying_values": _varying_values(function, uniformity),
        "unreachable_regions": [[b.id for b in region] for region in flow.unreachable_regions],
        "dead_regions": [[block.id for block in region] for region in flow.cut_off_regions],
    }
