"""The facts of a graph, straight from their definitions, with no regard for speed."""


def reach(starts, edges, without=None):
    seen = [start for start in starts if start != without]
    for block in seen:
        seen += [target for target in set(edges[block]) if target not in seen and target != without]
    return set(seen)


def dominated(roots, edges):
    """For each block, those that deleting it cuts off."""
    everything = reach(roots, edges)
    return [{block} | (everything - reach(roots, edges, block)) for block in range(len(edges))]


class Twin:
    def __init__(self, blocks):
        self.blocks, numbers = blocks, range(len(blocks))
        self.plain = [list(targets) for targets, _, _ in blocks]
        self.structural = [[b for b in (m, c) if b is not None] + list(t) for t, m, c in blocks]
        self.reverse = [[a for a in numbers if b in self.structural[a]] for b in numbers]
        self.reachable, self.live = reach([0], self.plain), reach([0], self.structural)
        self.dom, self.sdom = dominated([0], self.plain), dominated([0], self.structural)
        exits = self._roots(self.reverse, self.structural, numbers[::-1])
        self.pdom = dominated(exits, self.reverse)
        self.back_edges, seen = set(), set()
        for root in self._roots(self.structural, self.reverse, numbers):
            self._search([root], seen)

    @staticmethod
    def _roots(edges, opposite, order):
        roots = [block for block in order if not opposite[block]]
        for block in order:
            if block not in reach(roots, edges):
                roots.append(block)
        return roots

    def _search(self, stack, seen):
        seen.add(stack[-1])
        for target in self.structural[stack[-1]]:
            if target in stack and target in self.plain[stack[-1]]:
                self.back_edges.add((stack[-1], target))
            if target not in seen:
                self._search([*stack, target], seen)

    def _connected(self, start, members):
        edges = [[target for target in targets if target in members] for targets in self.structural]
        return reach([start], edges) if start in members else set()

    def constructs(self):
        """By (kind, header, start). A misplaced continue target leaves them undefined."""
        found = {}
        for header in self.live:
            targets, merge, target = self.blocks[header]
            if merge is None:
                continue
            inside = self.sdom[header] - self.sdom[merge]
            if target is None:
                found["switch" if len(targets) > 2 else "selection", header, header] = inside
                for case in set(targets) & inside - {header} if len(targets) > 2 else ():
                    found["case", header, case] = self.sdom[case]
                continue
            latches = [source for source, to in self.back_edges if to == header]
            latch = latches[0] if len(latches) == 1 and target != merge else None
            if latch in self.sdom[target] and target in self.pdom[latch]:
                found["loop", header, header] = self._connected(header, inside - self.sdom[target])
                members = self.sdom[target] - (self.sdom[latch] - self.pdom[latch])
                found["continue", header, target] = self._connected(target, members)
        return found


def loops(edges):
    """By header, the blocks below it in the search that lead back to it; and the back edges."""
    below, back_edges = {}, set()

    def search(stack):
        below[stack[-1]] = set()
        for above in stack:
            below[above].add(stack[-1])
        for target in edges[stack[-1]]:
            if target in stack:
                back_edges.add((stack[-1], target))
            if target not in below:
                search([*stack, target])

    search([0])
    bodies = {}
    for _, header in back_edges:
        within = [[target for target in each if target in below[header]] for each in edges]
        bodies[header] = {block for block in below[header] if header in reach([block], within)}
    return bodies, back_edges
