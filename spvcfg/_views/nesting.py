"""The construct tree as people think of it: a loop holds its continue construct."""

from spvcfg._analysis.flow import Flow
from spvcfg._module.graph import Block, Construct

Item = Block | Construct


def start_of(item: Item) -> Block:
    return item if isinstance(item, Block) else item.start


class Nesting:
    """`contents[None]` is the function's top level. Each list is in layout order."""

    def __init__(self, flow: Flow) -> None:
        self.parent: dict[Item, Construct | None] = {b: b.innermost for b in flow.function.blocks}
        self.constructs = flow.constructs
        loops = {c.header: c for c in self.constructs if c.kind == "loop"}
        for construct in self.constructs:
            loop = loops.get(construct.header) if construct.kind == "continue" else None
            is_beside = loop is not None and loop.parent is construct.parent
            self.parent[construct] = loop if is_beside else construct.parent
        self.contents: dict[Construct | None, list[Item]] = {
            c: [] for c in (None, *self.constructs)
        }
        for item in sorted(self.parent, key=lambda item: start_of(item).number):
            self.contents[self.parent[item]].append(item)

    def walk(self, top: Construct | None = None) -> list[tuple[Item, int]]:
        """Everything under `top`, each container before its contents, with its depth."""
        found, pending = [], [(item, 0) for item in reversed(self.contents[top])]
        while pending:
            item, depth = pending.pop()
            found.append((item, depth))
            if isinstance(item, Construct):
                pending += ((inner, depth + 1) for inner in reversed(self.contents[item]))
        return found
