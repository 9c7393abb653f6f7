// Lays out one construct by itself: its nodes in layers about one axis, and right-angled wires.
// A wire to the next layer crosses the gap between them. Any other runs in a lane at the side.

/**
 * @typedef {[number, number]} Point
 * @typedef {{width: number, height: number, axis: number, x: number, y: number, layer: number,
 *   isExit: boolean, next: Vertex[], pull: number[]}} Vertex
 * @typedef {{node: Vertex, x: number, isShared?: boolean}} Port `x` is from the node's left
 * @typedef {{from: Port, to: Port, points: Point[]}} Wire
 * @typedef {{low: number, high: number, slot: number}} Stretch
 */

const [SPACING, LANE, TRACK, GAP] = [22, 10, 7, 26];

/** @param {number} width @param {number} height @returns {Vertex} */
export function vertex(width, height, axis = width / 2, isExit = false) {
  return { width, height, axis, x: 0, y: 0, layer: 0, isExit, next: [], pull: [] };
}

/** @template K, V @param {Map<K, V>} map @param {K} key @param {() => V} make */
export function entry(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return /** @type {V} */ (map.get(key));
}

/** Reverse post-order, in which only an edge that closes a cycle leads back.
 * @param {Vertex[]} nodes */
function ordered(nodes) {
  const seen = new Set();
  /** @type {Vertex[]} */ const finished = [];
  for (const root of nodes) {
    const stack = seen.has(root) ? [] : [{ node: root, next: 0 }];
    seen.add(root);
    while (stack.length) {
      const top = stack[stack.length - 1];
      const next = top.node.next[top.next++];
      if (!next) finished.push(top.node) && stack.pop();
      else if (!seen.has(next)) seen.add(next) && stack.push({ node: next, next: 0 });
    }
  }
  return finished.reverse();
}

/** Layer 0 has the entries, and the last one the exits.
 * @param {Vertex[]} entries @param {Vertex[]} others */
function layered(entries, others) {
  const [order, done] = [ordered([...entries, ...others]), new Set()];
  let last = 1;
  for (const node of others) node.layer = 1;
  for (const node of order) {
    done.add(node);
    for (const next of node.next)
      if (!done.has(next)) next.layer = Math.max(next.layer, node.layer + 1);
    if (!node.isExit) last = Math.max(last, node.layer + 1);
  }
  /** @type {Vertex[][]} */ const layers = Array.from({ length: last + 1 }, () => []);
  for (const node of [...entries, ...others]) {
    if (node.isExit) node.layer = last;
    layers[node.layer].push(node);
  }
  return layers;
}

/** Each layer is ordered by where its wires come from.
 * @param {Vertex[][]} layers @param {Wire[]} wires */
function spread(layers, wires) {
  /** @type {Map<Vertex, Wire[]>} */ const leaving = new Map();
  for (const wire of wires) entry(leaving, wire.from.node, () => []).push(wire);
  const mean = (/** @type {Vertex} */ { pull }) =>
    pull.reduce((a, b) => a + b, 0) / pull.length || 0;
  for (const layer of layers) {
    layer.sort((a, b) => mean(a) - mean(b));
    const width = layer.reduce((sum, node) => sum + node.width + SPACING, -SPACING);
    let x = layer.length === 1 ? -layer[0].axis : -width / 2;
    for (const node of layer) {
      node.x = x;
      x += node.width + SPACING;
      for (const { from, to } of leaving.get(node) ?? []) {
        const [ahead, start] = [to.node.layer - node.layer, node.x + from.x];
        if (ahead > 0) to.node.pull.push(ahead > 1 ? (start > 0 ? 1e4 : -1e4) : start);
      }
    }
  }
}

/** Gives stretches that overlap different slots, and returns how many that takes.
 * @param {Iterable<Stretch>} stretches */
function slotted(stretches) {
  /** @type {number[]} */ const ends = [];
  for (const each of [...stretches].sort((a, b) => a.high - b.high)) {
    const free = ends.findIndex((end) => end < each.low);
    each.slot = free < 0 ? ends.length : free;
    ends[each.slot] = each.high;
  }
  return ends.length;
}

/** @param {Map<object, Stretch>} all @param {object} key @param {number} a @param {number} b */
function stretched(all, key, a, b) {
  const each = entry(all, key, () => ({ low: a, high: a, slot: 0 }));
  each.low = Math.min(each.low, a, b);
  each.high = Math.max(each.high, a, b);
  return each;
}

/** Wires to one port share a lane: on the left if they go back, and else on their own side.
 * @param {Wire[]} wires @param {number} left @param {number} right */
function lanesOf(wires, left, right) {
  /** @type {Map<object, Stretch>[]} back, left and right */
  const groups = [new Map(), new Map(), new Map()];
  const far = wires.filter(({ from, to }) => to.node.layer !== from.node.layer + 1);
  const chosen = far.map(({ from, to }) => {
    const side = groups[1].has(to) ? 1 : groups[2].has(to) || from.node.x + from.x > 0 ? 2 : 1;
    const group = to.node.layer <= from.node.layer ? 0 : side;
    return { group, lane: stretched(groups[group], to, from.node.layer, to.node.layer - 1) };
  });
  const [backs, lefts, rights] = groups.map((group) => slotted(group.values()));
  const starts = [left - LANE * lefts, left, right];
  const lanes = new Map(
    chosen.map(({ group, lane }, n) => {
      const x = starts[group] + (group === 2 ? LANE : -LANE) * (lane.slot + 1);
      return [far[n], { lane, x }];
    }),
  );
  return { lanes, left: left - LANE * (backs + lefts), right: right + LANE * rights };
}

/** Places the nodes and wires, with the axis at x = 0 and the entries at y = 0.
 * @param {Vertex[]} entries @param {Vertex[]} others @param {Wire[]} wires @param {number} head */
export function arrange(entries, others, wires, head) {
  const layers = layered(entries, others);
  spread(layers, wires);
  let [inLeft, inRight] = [0, 0];
  for (const { x, width } of layers.flat()) {
    inLeft = Math.min(inLeft, x);
    inRight = Math.max(inRight, x + width);
  }
  const { lanes, left, right } = lanesOf(wires, inLeft, inRight);

  /** @type {Map<object, Stretch>[]} the tracks in the gap below each layer */
  const gaps = layers.map(() => new Map());
  const plans = wires.map((wire) => {
    const [{ from, to }, side] = [wire, lanes.get(wire)];
    const [start, end] = [from.node.x + from.x, to.node.x + to.x];
    const hops = side
      ? [
          { gap: from.node.layer, key: side.lane, a: start, b: side.x },
          { gap: to.node.layer - 1, key: to, a: side.x, b: end },
        ]
      : [{ gap: from.node.layer, key: from.isShared ? from.node : to, a: start, b: end }];
    return hops
      .filter(({ a, b }) => Math.abs(a - b) > 0.5)
      .map((hop) => ({ ...hop, track: stretched(gaps[hop.gap], hop.key, hop.a, hop.b) }));
  });

  let y = head;
  const tops = layers.map((layer, number) => {
    for (const node of layer) node.y = number ? y : 0;
    const bottom = y + layer.reduce((most, node) => Math.max(most, node.height), 0);
    const [tracks, isLast] = [slotted(gaps[number].values()), number === layers.length - 2];
    const first = number ? GAP * 0.7 : tracks ? 12 : 2;
    y = isLast || !number ? bottom + first + TRACK * tracks + 6 : bottom + GAP + TRACK * tracks;
    return bottom + first;
  });
  wires.forEach((wire, n) => {
    const { from, to } = wire;
    wire.points = [[from.node.x + from.x, from.node.y + from.node.height]];
    for (const { gap, track, a, b } of plans[n]) {
      const level = tops[gap] + TRACK * track.slot;
      wire.points.push([a, level], [b, level]);
    }
    wire.points.push([to.node.x + to.x, to.node.y]);
  });
  const exits = layers[layers.length - 1];
  return { left, right, height: exits.length ? exits[0].y : tops[layers.length - 2] };
}
