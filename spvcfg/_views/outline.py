"""A function's construct tree and flow facts, as indented text or as JSON."""

from collections.abc import Iterator
from typing import Any

from spvcfg._findings import Ref
from spvcfg._formats.json import ref_json, source_json
from spvcfg._text import clipped, counted, listed, printable
from spvcfg._views.exits import way_out
from spvcfg._views.model import Block, Construct, Edge, Function
from spvcfg._views.nesting import Nesting

# Deeper levels are numbered, not indented, or the text would grow with the square of the depth.
_MOST_INDENTS = 30


def _exit_sample(construct: Construct) -> tuple[list[Edge], int]:
    function = construct._function
    edges, count = function._exits.sample(construct._inner)
    return [Edge(*function._wrap_all(edge)) for edge in edges], count


def _ways(construct: Construct) -> dict[str, str]:
    return {
        "return": construct.returns,
        "kill": construct.kills,
        "break or continue": construct.breaks_or_continues,
    }


def _block_line(block: Block) -> str:
    def arrow(edge: Edge) -> str:
        return edge.target._inner.short + ("" if edge.kind == "forward" else f" ({edge.kind})")

    last = block._inner.last
    is_exit = not block.successors or way_out(last.opcode)
    ending = last.name if is_exit else "-> " + listed(map(arrow, block.edges), "or", most=8)
    state = "unreachable" if not block.is_reachable else "" if block.can_run else "never runs"
    return f"{block._inner} {ending}" + f"  [{state}]" * bool(state)


def _construct_lines(construct: Construct) -> Iterator[str]:
    header, is_declared = construct.header, construct.kind not in ("case", "continue")
    parts = [f"{construct.kind} {construct.start._inner.short}"]
    for role, block in (("merge", header.merge), ("continue", header.continue_target)):
        parts += [f"{role} {block._inner.short}"] if block and is_declared else []
    facts = [f"{level} {way}" for way, level in _ways(construct).items() if level != "won't"]
    facts += ["never repeats"] * construct.never_repeats + ["never ends"] * construct.never_ends
    facts += ["its merge never runs"] * (is_declared and construct.merge_never_runs)
    yield ", ".join(parts) + f"  [{'; '.join(facts)}]" * bool(facts)
    edges, count = _exit_sample(construct)
    shown = [f"{edge.source._inner.short} -> {edge.target._inner.short}" for edge in edges[:4]]
    if shown:
        yield (
            "  exits: "
            + ", ".join(shown)
            + f" and {count - len(shown):,} more" * (count > len(shown))
        )


def _source_comment(block: Block) -> str:
    source = block.source
    if not source:
        return ""
    is_assembly = source.file == block.function._module._unit.path
    quoted = f": {clipped(source.text.strip(), 60)}" if source.text and not is_assembly else ""
    return f"  ; line {source.line}" if is_assembly else f"  ; {source.file}:{source.line}{quoted}"


def function_text(function: Function) -> str:
    size = counted(len(function.blocks), "block") if function.blocks else "no body"
    lines = [f"function {function._inner}: {size}"]
    for item, depth in Nesting(function).walk():
        indent = "  " * (min(depth, _MOST_INDENTS) + 1) + f"[{depth}] " * (depth > _MOST_INDENTS)
        if isinstance(item, Block):
            lines.append(indent + _block_line(item) + _source_comment(item))
        else:
            lines += (indent + line for line in _construct_lines(item))
    for name, found in (
        ("unreachable", function.unreachable_regions),
        ("dead", function.dead_regions),
    ):
        why = " (behind a constant)" if name == "dead" else ""
        lines += (f"  {name}{why}: {listed((b._inner.short for b in r), most=12)}" for r in found)
    return "".join(printable(line) + "\n" for line in lines)


def _id(block: Block | None) -> int | None:
    return block.id if block else None


def _edge_json(edge: Edge) -> dict[str, Any]:
    return {"source": edge.source.id, "target": edge.target.id, "kind": edge.kind}


def _construct_json(construct: Construct, places: dict[Construct | None, int]) -> dict[str, Any]:
    edges, count = _exit_sample(construct)
    return {
        "kind": construct.kind,
        "parent": places.get(construct.parent),
        "start": construct.start.id,
        "header": construct.header.id,
        "merge": _id(construct.merge),
        "continue_target": _id(construct.header.continue_target),
        "source": source_json(construct.start.source),
        "exits": [_edge_json(edge) for edge in edges],
        "exit_count": count,
        "returns": construct.returns,
        "kills": construct.kills,
        "breaks_or_continues": construct.breaks_or_continues,
        "merge_never_runs": construct.merge_never_runs,
        "never_repeats": construct.never_repeats,
        "never_ends": construct.never_ends,
    }


def function_json(function: Function) -> dict[str, Any]:
    """Constructs refer to their parents by position, since parsers choke on 1,023 levels."""
    constructs = function.constructs
    places: dict[Construct | None, int] = {c: place for place, c in enumerate(constructs)}
    blocks = [
        {
            **(ref_json(Ref(block.id, block.name)) or {}),
            "construct": places.get(block.construct),
            "reachable": block.is_reachable,
            "can_run": block.can_run,
            "source": source_json(block.source),
        }
        for block in function.blocks
    ]
    return {
        **(ref_json(Ref(function.id, function.name)) or {}),
        "blocks": blocks,
        "edges": [_edge_json(edge) for edge in function.edges],
        "constructs": [_construct_json(construct, places) for construct in constructs],
        "unreachable_regions": [[b.id for b in region] for region in function.unreachable_regions],
        "dead_regions": [[block.id for block in region] for region in function.dead_regions],
    }
