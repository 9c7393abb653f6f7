"""Functions as a Graphviz graph: constructs as nested boxes, with the faults marked."""

from collections.abc import Iterator, Sequence

from spvcfg._base.text import clipped, counted, printable
from spvcfg._module.graph import Block, Construct, Edge, Function
from spvcfg._report.findings import Finding
from spvcfg._views.collapsing import Box, Collapsed, Lump
from spvcfg._views.labels import edge_labels
from spvcfg._views.outline import variation
from spvcfg._views.unlisted import Unlisted, unlisted
from spvcfg._views.view import View

_RED, _AMBER, _GREY = "#c00000", "#9a6200", "#8a8a8a"
_FRAMES = {
    "selection": ("#3b6ea5", "#eef4fb"),
    "switch": ("#7a52a3", "#f5effa"),
    "case": ("#7a52a3", "#fcfaff"),
    "loop": ("#2e7d4f", "#edf8f0"),
    "continue": ("#9a6b00", "#fff8e3"),
}
# No two differ by colour alone.
_LINES = {
    "branch": 'color="#333333"',
    "back edge": 'color="#2e7d4f" penwidth=2 arrowhead=vee',
    "declares merge": 'color="#3b6ea5" style=dashed arrowhead=empty',
    "declares continue": 'color="#9a6b00" style=dotted penwidth=1.6 arrowhead=odiamond',
    "guilty": f'color="{_RED}" fontcolor="{_RED}" penwidth=4 fontname="Helvetica-Bold"',
}
_NODES = {
    "guilty": f'color="{_RED}" penwidth=3 peripheries=2 fillcolor="#ffe3e3" fontcolor="{_RED}"',
    "involved": f'color="{_RED}" penwidth=2',
    "never runs": f'style="filled,dashed" color="{_GREY}" fontcolor="#666666" fillcolor="#e4e4e4"',
    "collapsed": "shape=box3d",
    "varying branch": "shape=invhouse margin=0.02",
}
_EDGE_LABELS = {
    "loop-break": "break",
    "switch-break": "break",
    "continue": "continue",
    "fall-through": "fall-through",
}


def quoted(*lines: str) -> str:
    """Graphviz reads escapes and HTML entities even inside quotes."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(clipped(printable(line), 70).translate(escapes) for line in lines) + '"'


def _tooltip(text: str) -> str:
    """A tooltip's escapes are read twice."""
    return "tooltip=" + quoted(clipped(printable(text), 35).replace("\\", "\\\\"))


def _named(thing: Block | Function) -> str:
    code = thing.graph.code
    if code.spelling is not None or not thing.name:
        return code.short(thing.id)
    return f"%{thing.id} {thing.name}"


def _frame_title(construct: Construct) -> str:
    return f"{construct.kind} {construct.start.short}"


def _guilty(rules: list[str]) -> str:
    crossed = (f" \N{BALLOT X} {rule}" for rule in dict.fromkeys(rules))
    return f"{_LINES['guilty']} label={quoted(*crossed)}"


class _Drawing:
    def __init__(self, view: View, function: Function, more: Sequence[Unlisted]) -> None:
        self.view, self.function, self.flow = view, function, view.flow(function)
        self.guilty: dict[Block, list[str]] = {}
        self.guilty_edges: dict[Edge, list[str]] = {}
        self.guilty_merges: dict[Block, str] = {}
        self.involved: set[Block] = set()
        for finding in view.report.findings:
            if finding.function and finding.function.id == function.id:
                self._mark(finding)
        self.collapsed = Collapsed(self.flow, self.involved)
        for rule, _, at, edge in more:
            if block := function.graph.block_of(at):
                self.guilty.setdefault(block, []).append(rule)
            if edge:
                self.guilty_edges.setdefault(edge, []).append(rule)

    def _mark(self, finding: Finding) -> None:
        """A consequence is marked only through its cause, which keeps the cause plain to see."""
        named = (self.function.graph.block_named(ref.id) for ref in finding.blocks)
        blocks = [block for block in named if block and block.function is self.function]
        if finding.caused_by is not None or not blocks:
            return
        ends = (
            filter(None, map(self.function.graph.block_named, ids)) for ids in finding.display.edges
        )
        home, edges = blocks[0], [Edge(*pair) for pair in ends]
        self.involved.update(blocks, *((edge.source, edge.target) for edge in edges))
        is_bypassed = len(edges) > 1  # the first edge is then wrong only because of the second
        self.guilty.setdefault(edges[-1].source if is_bypassed else home, []).append(finding.rule)
        for edge in edges[-1:]:
            self.guilty_edges.setdefault(edge, []).append(finding.rule)
        if finding.offset == 4 * home.row.merge and "merge" in finding.rule:
            rivals = (block for block in blocks if block.merge is home.merge)
            self.guilty_merges.update(dict.fromkeys(rivals, finding.rule))

    def node_id(self, block: Block) -> str:
        shown = self.collapsed.shown_as[block]
        return f"lump{shown.blocks[0].id}" if isinstance(shown, Lump) else f"b{block.id}"

    def _node(self, item: Block | Lump) -> str:
        blocks = item.blocks if isinstance(item, Lump) else [item]
        uniformity = self.view.uniformity(None)
        styles = [] if any(map(self.flow.can_run, blocks)) else ["never runs"]
        if isinstance(item, Lump):
            lines = [
                _frame_title(item.construct) if item.construct else "...",
                counted(len(blocks), "block"),
            ]
            faulty = sum(block in self.guilty for block in blocks)
            varying = sum(bool(uniformity.of_branch(block)) for block in blocks)
            lines += [f"\N{NOT EQUAL TO} {varying:,} with a varying branch"] * bool(varying)
            lines += [f"\N{BALLOT X} {faulty:,} with a fault"] * bool(faulty)
            styles += ["collapsed", *["guilty"] * bool(faulty)]
        else:
            lines = [_named(item), *([item.last.name] if not item.successors else [])]
            lines += [f"line {source.line}"] if (source := self.view.source(item)) else []
            if branch := variation(uniformity, uniformity.of_branch(item)):
                lines.append(f"\N{NOT EQUAL TO} branch {branch}")
                styles.append("varying branch")
            lines += (f"\N{BALLOT X} {rule}" for rule in dict.fromkeys(self.guilty.get(item, ())))
            styles += ["guilty"] if item in self.guilty else ["involved"] * (item in self.involved)
        name, look = self.node_id(blocks[0]), " ".join(_NODES[style] for style in styles)
        return f'{name} [id="{name}" label={quoted(*lines)} {_tooltip(lines[0])} {look}];'

    def _box(self, box: Box) -> Iterator[str]:
        if box.construct:
            line, fill = _FRAMES[box.construct.kind]
            title = quoted(_frame_title(box.construct))
            yield f"subgraph cluster_c{box.construct.number} {{"
            yield f'label={title}; style="rounded,filled"; color="{line}"; fontcolor="{line}";'
            yield f'fillcolor="{fill}"; {_tooltip(_frame_title(box.construct))}; fontsize=11;'
        else:
            yield f"subgraph cluster_f{self.function.id} {{"
            title = quoted(f"function {_named(self.function)}")
            yield f'label={title}; {_tooltip(_named(self.function))}; color="{_GREY}"; fontsize=14;'
        for item in box.contents:
            yield from self._box(item) if isinstance(item, Box) else [self._node(item)]
        if not box.contents and not box.construct:
            yield f'f{self.function.id} [label="no body" shape=plain];'
        yield "}"

    def _arrows(self) -> Iterator[tuple[Block, Block, str]]:
        for block in self.function.blocks:
            labels = edge_labels(block) if self.collapsed.shown_as[block] is block else {}
            for edge in block.edges:
                if edge in self.guilty_edges:
                    yield block, edge.target, _guilty(self.guilty_edges[edge])
                elif edge.is_back:
                    yield block, edge.target, _LINES["back edge"]
                else:
                    words = labels.get(edge.target.id), _EDGE_LABELS.get(self.flow.kind(edge))
                    is_lump = self.collapsed.shown_as[edge.target] is not edge.target
                    word = ", ".join(filter(None, words[is_lump and len(labels) > 2 :]))
                    yield block, edge.target, _LINES["branch"] + f' label=" {word}"' * bool(word)
            if self.collapsed.shown_as[block] is block:
                yield from self._declarations(block)

    def _declarations(self, header: Block) -> Iterator[tuple[Block, Block, str]]:
        for target, role in ((header.merge, "merge"), (header.continue_target, "continue")):
            look = _LINES[f"declares {role}"]
            if role == "merge" and header in self.guilty_merges:
                look += " " + _guilty([self.guilty_merges[header]])
            elif target and target not in header.successors:
                rules = self.guilty_edges.get(Edge(header, target))
                look += " " + _guilty(rules) if rules else ""
            if target and (target is not header or role == "merge"):
                yield header, target, look

    def lines(self) -> Iterator[str]:
        yield from self._box(self.collapsed.root)
        arrows = []
        for source, target, look in self._arrows():
            tail, head = self.node_id(source), self.node_id(target)
            if tail == head and self.collapsed.shown_as[source] is not source:
                continue
            shown = (self.collapsed.shown_as[block] for block in (source, target))
            ends = (each.blocks[0] if isinstance(each, Lump) else each for each in shown)
            look += " " + _tooltip(" to ".join(block.short for block in ends))
            # Drawn backwards, an edge that closes a cycle keeps the header on top.
            if Edge(source, target).is_back and tail != head:
                arrows.append(f"{head} -> {tail} [{look} dir=back arrowtail=vee];")
            else:
                arrows.append(f"{tail} -> {head} [{look}];")
        yield from dict.fromkeys(arrows)


def _legend() -> str:
    """As the graph's label, where it cannot disturb the layout."""
    lines = [
        ("#333333", "&#8212;&#8212;&#9654; branch"),
        ("#2e7d4f", "<b>&#8212;&#8212;&gt; back edge</b>"),
        ("#3b6ea5", "- - -&#9655; declares merge"),
        ("#9a6b00", "&#183;&#183;&#183;&#183;&#9671; declares continue"),
        ("#333333", "&#8800; invocations can part here"),
    ]
    boxes = [
        (f'border="3" color="{_RED}" bgcolor="#ffe3e3"', "&#10007; guilty block or edge"),
        (f'border="2" color="{_RED}"', "involved"),
        (f'border="1" style="dashed" color="{_GREY}" bgcolor="#e4e4e4"', "never runs"),
        ('border="1"', "N blocks: collapsed"),
        ('border="0"', " "),
    ]
    rows = (
        f'<tr><td align="left"><font color="{color}">{line}</font></td><td {look}>{box}</td></tr>'
        for (color, line), (look, box) in zip(lines, boxes, strict=True)
    )
    head = '<table border="0" cellspacing="3"><tr><td align="left"><b>legend</b></td></tr>'
    return f"label=<{head}{''.join(rows)}</table>>; labelloc=b; fontsize=10;"


def draw(view: View, functions: Sequence[Function]) -> str:
    lines = [
        "digraph spvcfg {",
        'graph [fontname="Helvetica" labeljust=l nodesep=0.3 ranksep=0.25 newrank=true pad=0.1];',
        'node [fontname="Helvetica" fontsize=11 shape=box style=filled fillcolor=white height=.3];',
        'edge [fontname="Helvetica" fontsize=10 arrowsize=0.8];',
    ]
    more = dict[Function | None, list[Unlisted]]()
    for fault in unlisted(view):
        more.setdefault(view.module.graph.function_of(fault.at), []).append(fault)
    for function in functions:
        lines += _Drawing(view, function, more.get(function, ())).lines()
    text = "\n".join([*lines, _legend(), "}\n"])
    return text.replace(f'"{_RED}"', f'"{_AMBER}"') if view.report.valid else text
