"""Leads each edge of a plan to its target by legal exits alone.

An edge goes to the *port* of the construct that it may leave: the place of its merge block. If all
that arrive at a port want the follower there, that is the merge block. Otherwise new blocks test a
flag, and send the others on by the exits that are legal from there.

After Bahmann and others, "Perfect Reconstructability of Control Flow from Demand Dependence
Graphs" (2015), but with SPIR-V's breaks and continues, which spare most of the flags.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from operator import neg
from typing import NamedTuple

from spvcfg._binary import op
from spvcfg._fix.blocks import split_off_end
from spvcfg._fix.job import Job
from spvcfg._fix.structure.junctions import Junction, Junctions, Way
from spvcfg._fix.structure.keep_claims import too_deep
from spvcfg._fix.structure.plan import Plan
from spvcfg._ir.nodes import Block, RefusedError, make_switch
from spvcfg._module.facts import NONE

Task = Iterator["Task"]  # yields the tasks that must be done before it goes on


@dataclass(eq=False)
class Port:
    """It takes the destinations from `limit` on. They are positions, and the first comes last."""

    header: Block
    limit: int
    ways: list[Way] = field(default_factory=list)
    destinations: list[int] = field(default_factory=list)
    label: int = 0

    def add(self, way: Way, destinations: list[int]) -> None:
        self.ways.append(way)
        if len(destinations) > len(self.destinations):
            self.destinations, destinations = destinations, self.destinations
        for destination in destinations:
            place = bisect_left(self.destinations, -destination, key=neg)
            if self.destinations[place : place + 1] != [destination]:
                self.destinations.insert(place, destination)


class Scope(NamedTuple):
    """The ports that a branch may go to from some place."""

    depth: int = 0
    loop: Port | None = None
    continuing: Port | None = None
    switch: Port | None = None
    selection: Port | None = None
    captured: int = NONE

    def port_for(self, destination: int) -> Port | None:
        """None if the destination is within the innermost construct."""
        if destination == self.captured:
            return self.selection
        for port in (self.loop, self.continuing, self.switch, self.selection):
            if port and destination >= port.limit:
                return port
        return None


class Declaration(NamedTuple):
    merge: Port
    continue_target: Port | None = None


class Router:
    def __init__(self, job: Job, plan: Plan) -> None:
        self.job, self.plan, self.blocks = job, plan, list(job.function.blocks)
        self.junctions = Junctions(job)
        self.node_at = {plan.position[node]: node for node in plan.order}
        self.declarations: dict[Block, Declaration] = {}
        self.layout: list[Block] = []
        self.wrappers: set[Block] = set()
        self.steps: set[int] = set()  # the labels of the blocks that stand for one edge

    def run(self) -> None:
        tasks = [self.visit(0, Scope())]
        while tasks:
            if inner := next(tasks[-1], None):
                tasks.append(inner)
            else:
                tasks.pop()
        if len(set(self.layout)) < len(self.layout):
            raise RefusedError("its declarations put a block in two places")
        self.junctions.write()

    def block_at(self, position: int) -> Block:
        return self.blocks[self.plan.block[self.node_at[position]]]

    def deeper(self, scope: Scope) -> Scope:
        limit = self.job.module.options.max_control_flow_nesting_depth
        if scope.depth >= limit:
            raise too_deep(limit)
        return Scope(scope.depth + 1, scope.loop, scope.continuing, scope.switch)

    def gather(self, ways: list[Way], port: Port, role: str, count: int) -> Junction:
        junction = self.junctions.gather(ways, port.header.id, role, is_binary=count == 2)
        port.label = port.label or junction.block.id
        self.layout.append(junction.block)
        return junction

    def send(self, way: Way, destinations: list[int], port: Port | None) -> None:
        if port:
            port.add(way, destinations)
        elif len(destinations) == 1:
            self.junctions.land([way], self.block_at(way.low))
        else:
            raise RefusedError("a branch would have to choose between two shared tails")

    def split(self, block: Block, role: str) -> Block:
        """So that the block can head one construct, and its branch another."""
        tail = split_off_end(self.job, block, role, block.last)
        self.junctions.parents[tail.id] = self.junctions.parents.get(block.id, block.id)
        self.layout.append(tail)
        return tail

    def visit(self, node: int, scope: Scope) -> Task:
        return self.loop(node, scope) if node >= self.plan.block_count else self.fork(node, scope)

    def loop(self, node: int, scope: Scope) -> Task:
        plan, header = self.plan, self.plan.block[node]
        block, target = self.blocks[header], plan.continue_node[header]
        port, continuing = Port(block, plan.limit(node)), Port(block, plan.position[target])
        self.declarations[block] = Declaration(port, continuing)
        depth = self.deeper(scope).depth
        yield self.fork(header, Scope(depth, port, None if target == header else continuing))
        if plan.loops[header].latch == NONE:
            latch = self.gather(continuing.ways, continuing, "continue", 1)
            self.junctions.land([latch.lead_on(continuing.limit, continuing.limit)], block)
        else:
            continuing.label = self.blocks[plan.block[target]].id
            self.junctions.land(continuing.ways, self.blocks[plan.block[target]])
            if target != header:
                yield self.visit(target, Scope(depth, port))
        yield self.follow(port, plan.followers[node], scope)

    def is_header(self, node: int, followers: list[int], scope: Scope) -> bool:
        plan, targets = self.plan, self.plan.targets[node]
        if followers or node in plan.branches.switches or node in plan.captures:
            return True
        if len(targets) < 2 or node in plan.latches:
            return False
        return not any(scope.port_for(plan.position[target]) for target in targets)

    def fork(self, node: int, scope: Scope) -> Task:
        plan, block, followers = self.plan, self.blocks[node], self.plan.followers[node]
        self.layout.append(block)
        if node not in plan.wrappers:
            yield self.branch(node, block, followers, scope)
            return
        block = self.split(block, "body") if block in self.declarations else block
        port, inner = Port(block, plan.position[followers[-1]]), self.split(block, "inner")
        rewriter = self.job.rewriter
        zero = rewriter.declare(op.Constant, rewriter.declare(op.TypeInt, 32, 0), 0)
        rewriter.replace(block.last, make_switch(zero, inner.id))
        self.declarations[block] = Declaration(port)
        self.wrappers.add(block)
        yield self.branch(node, inner, followers[:-1], self.deeper(scope)._replace(switch=port))
        yield self.follow(port, followers[-1:], scope)

    def branch(self, node: int, block: Block, followers: list[int], scope: Scope) -> Task:
        plan, inside, port = self.plan, scope, None
        is_switch = node in plan.branches.switches
        if self.is_header(node, followers, scope):
            block = self.split(block, "fork") if block in self.declarations else block
            port = Port(block, plan.limit(node))
            self.declarations[block] = Declaration(port)
            captured = plan.position[plan.captures[node]] if node in plan.captures else NONE
            inside = self.deeper(scope)
            if is_switch:
                inside = inside._replace(switch=port)
            else:
                inside = inside._replace(selection=port, captured=captured)
        used: set[Port] = set()
        for goal, target in zip(plan.branches.targets[node], plan.targets[node], strict=True):
            position = NONE if target == NONE else plan.position[target]
            way = self.junctions.branch(block, self.blocks[goal].id, position)
            if target == NONE:
                way.target = way.goal
                continue
            leads_to = inside.port_for(position)
            # A phi could not tell two edges from one block apart, and a case must be a block.
            if leads_to and (leads_to in used or (is_switch and leads_to is not port)):
                way = self.junctions.forward(way, "case" if is_switch else "jump")
                self.layout.append(way.source)
                self.steps.add(way.source.id)
            used.update(filter(None, [leads_to]))
            self.send(way, [position], leads_to)
        for child in plan.inside(node):
            yield self.visit(child, inside)
        if port:
            yield self.follow(port, followers, scope)

    def follow(self, port: Port, followers: list[int], scope: Scope) -> Task:
        """Close a construct, and go on with what comes after it."""
        for follower in followers:
            position, others = self.plan.position[follower], port.destinations
            if (others and others.pop() != position) or (not others and follower != followers[-1]):
                raise RefusedError("a declared merge block is not on the way out of its construct")
            if not others:
                port.label = self.block_at(position).id
                self.junctions.land(port.ways, self.block_at(position))
            elif follower == followers[-1] and scope.port_for(others[-1]):
                self.dispatch(port, [*others, position], scope)
            else:
                guard = self.gather(port.ways, port, "merge", len(others) + 1)
                self.junctions.land([guard.lead_on(position, position)], self.block_at(position))
                port = Port(port.header, self.plan.end[follower])
                port.add(guard.lead_on(others[-1], others[0]), others)
                self.declarations[guard.block] = Declaration(port)
                yield self.visit(follower, self.deeper(scope)._replace(selection=port))
                continue
            yield self.visit(follower, scope)
        if not port.label:
            self.dispatch(port, port.destinations, scope)

    def dispatch(self, port: Port, destinations: list[int], scope: Scope) -> None:
        """One test for each exit that some take, the farthest first. None needs a merge block."""
        groups = [(exit, list(group)) for exit, group in groupby(destinations, scope.port_for)]
        count = len(destinations)
        junction = self.gather(port.ways, port, "merge", count)
        for (exit, group), (_, rest) in pairwise(groups):
            count -= len(group)
            onward = junction.lead_on(groups[-1][1][-1], rest[0])
            self.send(junction.lead_on(group[-1], group[0]), group, exit)
            if rest is groups[-1][1]:
                self.send(onward, rest, groups[-1][0])
                return
            junction = self.gather([onward], port, "merge", count)
        for exit, group in groups:
            self.send(junction.lead_on(group[-1], group[0]), group, exit)
