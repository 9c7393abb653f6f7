// Lays out a function from the inside outwards. An open construct is one node to its parent, with a
// port on top for each block that is entered, and one below for each block that it is left for.

import { arrange, entry, vertex } from "./layers.js";
import { Construct, signOf } from "./model.js";

/**
 * @import {Point, Port, Vertex, Wire} from "./layers.js"
 * @import {Block, Edge, Func, Item} from "./model.js"
 * @typedef {{x: number, y: number, width: number, height: number}} Box
 * @typedef {Box & {item: Item, lines: string[], isOpen: boolean}} Shape
 * @typedef {{edge: Edge, points: Point[], isFanned: boolean}} Route
 * @typedef {{func: Func, shapes: Shape[], routes: Route[], width: number, height: number,
 *   shapeOf: (item: Item) => Shape}} Layout
 */

export const [CHARACTER, LINE, HEAD] = [7.3, 15, 22];
const [PADDING, MOST_PORTS, WIDEST] = [10, 3, 44];

const cut = (/** @type {string} */ text) =>
  text.length > WIDEST ? `${text.slice(0, WIDEST - 1)}…` : text;

/** @param {Item} item @param {(block: Block) => string} quote */
function linesOf(item, quote) {
  if (item instanceof Construct) {
    const size = `${item.size.toLocaleString("en")} block${item.size === 1 ? "" : "s"}`;
    const holds = [item.hasConvergent && "◆ convergent", item.hasChange && "~ changes"];
    return [`▸ ${titleOf(item)}`, [size, ...holds].filter(Boolean).join(", ")];
  }
  const { title, ending, change, flow, branch, lost = [] } = item.data;
  const marks = new Set(
    item.findings.map((f) => `${f.severity === "error" ? "✗" : "!"} ${f.rule}`),
  );
  const declares = item.parent.data?.header === item.id ? item.parent.data.was : undefined;
  return [
    `${signOf(change)}${title} ${ending}`.trim(),
    quote(item),
    ...(declares ?? []).map((each) => `~ ${each}`),
    lost.length ? `− went to ${lost.join(", ")}` : "",
    flow && flow !== item.parent.flow ? `≈ flow ${flow}` : "",
    branch && `≠ branch ${branch}`,
    ...[...item.convergent].slice(0, 3).map((name) => `◆ ${name}`),
    ...[...item.shared].slice(0, 6).map((access) => `▤ ${access}`),
    ...marks,
  ].filter(Boolean);
}

/** @param {Construct} construct */
const titleOf = ({ title, flow, parent }) =>
  flow && flow !== parent?.flow ? `${title} ≈ ${flow}` : title;

/** What is drawn for an item, with the ports that its parent's wires end at. */
class Part {
  /** @param {Item} item @param {boolean} isOpen @param {string[]} lines */
  constructor(item, isOpen, lines) {
    this.item = item;
    this.isOpen = isOpen;
    this.lines = lines.map(cut);
    const width = CHARACTER * Math.max(8, ...this.lines.map((line) => line.length)) + 2 * PADDING;
    this.node = vertex(width, LINE * lines.length + PADDING);
    /** @type {Map<Item, Port>} by the item that the edge ends at */ this.ins = new Map();
    /** @type {Map<Item, Port>} */ this.outs = new Map();
    /** @type {Map<Port, Port>} for each of those, its twin on the inside */ this.twins = new Map();
    /** @type {Map<Port, Map<Port, Wire>>} */ this.wires = new Map();
    /** @type {Point} where its inside has its origin, in the end */ this.origin = [0, 0];
  }

  /** @param {Item} target @param {boolean} isExit */
  port(target, isExit) {
    return entry(isExit ? this.outs : this.ins, target, () => ({ node: this.node, x: 0 }));
  }

  /** @param {Port} port @param {boolean} isExit */
  twin(port, isExit) {
    return entry(this.twins, port, () => ({ node: vertex(0, 0, 0, isExit), x: 0 }));
  }

  /** @param {Port} from @param {Port} to */
  wire(from, to) {
    const wires = entry(this.wires, from, () => new Map());
    if (!wires.has(to)) from.node.next.push(to.node);
    return { part: this, wire: entry(wires, to, () => ({ from, to, points: [] })) };
  }

  placePorts() {
    const [outs, node] = [[...this.outs.values()], this.node];
    if (outs.length > 1) node.width = Math.max(node.width, 46 * Math.min(outs.length, MOST_PORTS));
    node.axis = node.width / 2;
    for (const port of this.ins.values()) port.x = node.axis;
    if (outs.length > MOST_PORTS) {
      for (const port of outs) Object.assign(port, { x: node.axis, isShared: true });
    } else {
      for (const [n, port] of outs.entries()) port.x = (node.width * (n + 0.5)) / outs.length;
    }
  }

  /** @param {Vertex[]} inside */
  arrange(inside) {
    const ends = [...this.twins.values()].map((port) => port.node);
    const wires = [...this.wires.values()].flatMap((each) => [...each.values()]);
    const [entries, exits] = [false, true].map((is) => ends.filter((node) => node.isExit === is));
    const { left, right, height } = arrange(entries, [...inside, ...exits], wires, HEAD - 8);
    // The title stands to the left of the wire that enters.
    const title = this.lines.length ? this.node.width : 0;
    const axis = Math.max(PADDING - left, title);
    const width = axis + right + PADDING;
    Object.assign(this.node, { axis, width, height: Math.max(height, this.node.height) });
    for (const [port, twin] of this.twins) port.x = axis + twin.node.x;
  }
}

/** The wires from one part to another, through the ports of the constructs between.
 * @param {Part} source @param {Part} target @param {(part: Part) => Part} parentOf */
function connect(source, target, parentOf) {
  const depth = (/** @type {Part} */ part) => /** @type {Construct} */ (part.item.parent).depth;
  const [outwards, inwards] = /** @type {{part: Part, wire: Wire}[][]} */ ([[], []]);
  let [low, high] = [source, target];
  let [from, to] = [source.port(target.item, true), target.port(target.item, false)];
  while (parentOf(low) !== parentOf(high)) {
    if (depth(low) >= depth(high)) {
      low = parentOf(low);
      const port = low.port(target.item, true);
      outwards.push(low.wire(from, low.twin(port, true)));
      from = port;
    } else {
      high = parentOf(high);
      const port = high.port(target.item, false);
      inwards.push(high.wire(high.twin(port, false), to));
      to = port;
    }
  }
  return [...outwards, parentOf(low).wire(from, to), ...inwards.reverse()];
}

/** @param {Func} func @param {(construct: Construct) => boolean} isOpen
 * @param {(block: Block) => string} quote @returns {Layout} */
export function layOut(func, isOpen, quote) {
  const top = new Part(func.top, true, []);
  /** @type {Map<Item, Part>} each hidden item has its closed construct's */
  const parts = new Map([[func.top, top]]);
  const partOf = (/** @type {Item} */ item) => /** @type {Part} */ (parts.get(item));
  const parentOf = (/** @type {Part} */ part) => partOf(/** @type {Item} */ (part.item.parent));
  const shown = [];
  for (const item of [...func.constructs, ...func.blocks]) {
    let part = partOf(/** @type {Item} */ (item.parent));
    if (part.isOpen) {
      const opens = item instanceof Construct && isOpen(item);
      part = new Part(item, opens, opens ? [`▾ ${titleOf(item)}`] : linesOf(item, quote));
      shown.push(part);
    }
    parts.set(item, part);
  }

  if (func.blocks.length) {
    // An entry keeps the first block on top, even if a branch leads back there.
    let first = partOf(func.blocks[0]);
    while (parentOf(first) !== top) first = parentOf(first);
    top.twin(top.port(func.top, false), false).node.next.push(first.node);
  }
  const chains = func.edges.flatMap((edge) => {
    const [source, target] = [partOf(edge.source), partOf(edge.target)];
    const isHidden = source === target && source.item instanceof Construct;
    return isHidden ? [] : [{ edge, source, chain: connect(source, target, parentOf) }];
  });
  // A merge block or continue target that nothing branches to still belongs below its header.
  for (const construct of func.constructs) {
    const { data, parent } = construct;
    const merge = data && data.start === data.header && func.byId.get(data.merge ?? 0);
    const [own, after] = [partOf(construct), merge && beside(partOf(merge), parent, parentOf)];
    if (own.item === construct && after && after !== own) own.node.next.push(after.node);
    const start = data?.kind === "continue" && func.byId.get(data.header);
    if (own.item === construct && start && start.parent === parent) {
      for (const other of parent.items)
        if (other !== construct) partOf(other).node.next.push(own.node);
    }
  }

  for (const part of shown) if (!part.isOpen) part.placePorts();
  for (const part of [top, ...shown].reverse()) {
    if (part.item instanceof Construct && part.isOpen) {
      part.arrange(part.item.items.map((item) => partOf(item).node));
    }
  }
  top.origin = [top.node.axis, 0];
  /** @type {Map<Item, Shape>} */ const shapes = new Map();
  for (const part of shown) {
    const [{ item, lines, node }, [left, upper]] = [part, parentOf(part).origin];
    const [x, y, { width, height }] = [left + node.x, upper + node.y, node];
    part.origin = [x + node.axis, y];
    shapes.set(item, { x, y, width, height, item, lines, isOpen: part.isOpen });
  }
  const routes = chains.map(({ edge, source, chain }) => ({
    edge,
    isFanned: source.outs.size > MOST_PORTS,
    points: chain.flatMap((/** @type {{part: Part, wire: Wire}} */ { part: { origin }, wire }) =>
      wire.points.map(([x, y]) => /** @type {Point} */ ([origin[0] + x, origin[1] + y])),
    ),
  }));
  const shapeOf = (/** @type {Item} */ item) =>
    /** @type {Shape} */ (shapes.get(partOf(item).item));
  const { width, height } = top.node;
  return { func, shapes: [...shapes.values()], routes, width, height, shapeOf };
}

/** The part, or the one around it, that lies directly in a construct.
 * @param {Part} part @param {?Construct} construct @param {(part: Part) => Part} parentOf */
function beside(part, construct, parentOf) {
  let found = part;
  while (construct && found.item.parent && found.item.parent.depth > construct.depth) {
    found = parentOf(found);
  }
  return found.item.parent === construct ? found : undefined;
}
