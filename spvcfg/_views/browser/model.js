// The module as description.py gives it, with its references resolved.

/**
 * @typedef {{file: string, line: number}} Place
 * @typedef {{source: number, target: number, kind: string, label: string}} EdgeData
 * @typedef {{id: number, name: ?string, title: string, construct: ?number, reachable: boolean,
 *   can_run: boolean, source: ?Place, rows: [number, number], ending: string}} BlockData
 * @typedef {{kind: string, parent: ?number, start: number, header: number, merge: ?number,
 *   continue_target: ?number, facts: string[]}} ConstructData
 * @typedef {{id: number, name: ?string, title: string, rows: [number, number],
 *   blocks: BlockData[], edges: EdgeData[], constructs: ConstructData[]}} FunctionData
 * @typedef {{rule: string, severity: string, message: string, details: string[], row: number,
 *   function: ?number, blocks: number[], edges: [number, number][], targets: number[],
 *   caused_by: ?number}} Finding
 * @typedef {{functions: FunctionData[], rows: string[], places: number[], added: number[],
 *   changed: number[], findings: Finding[], remarks: string[]}} VersionData
 * @typedef {{title: string, first: ?number, before: VersionData, after: ?VersionData,
 *   repairs: string[], lines: [string, number, string][]}} Description
 * @typedef {Block | Construct} Item
 * @typedef {{source: Block, target: Block, kind: string, label: string, severity: string}} Edge
 */

export class Block {
  /** @param {BlockData} data @param {Construct} parent @param {number} order @param {Func} func */
  constructor(data, parent, order, func) {
    this.data = data;
    this.id = data.id;
    this.parent = parent;
    this.order = order;
    this.func = func;
    /** @type {Edge[]} */ this.ins = [];
    /** @type {Edge[]} */ this.outs = [];
    /** @type {Finding[]} those that blame it */ this.findings = [];
    this.isAdded = false;
  }
}

export class Construct {
  /** @param {?ConstructData} data null for a function's top level @param {?Construct} parent */
  constructor(data, parent) {
    this.data = data;
    this.parent = parent;
    this.key = data ? `${data.kind} ${data.start}` : "";
    this.title = "";
    this.order = 0;
    /** @type {number} */ this.depth = parent ? parent.depth + 1 : 0;
    this.size = 0;
    /** @type {Item[]} */ this.items = [];
    this.severity = "";
    this.hasAdded = false;
  }
}

/** @param {string} first @param {string} second */
export const graver = (first, second) => (first === "error" ? first : second || first);

export class Func {
  /** @param {FunctionData} data @param {Version} version */
  constructor(data, version) {
    this.data = data;
    this.top = new Construct(null, null);
    /** @type {Construct[]} each after its parent */ this.constructs = [];
    /** @type {Map<number, Construct>} */ const loops = new Map();
    for (const each of data.constructs) {
      const outer = each.parent === null ? this.top : this.constructs[each.parent];
      // People think of a continue construct as part of its loop.
      const loop = each.kind === "continue" ? loops.get(each.header) : undefined;
      const construct = new Construct(each, loop?.parent === outer ? loop : outer);
      this.constructs.push(construct);
      if (each.kind === "loop") loops.set(each.header, construct);
    }
    this.blocks = data.blocks.map((each, order) => {
      const parent = each.construct === null ? this.top : this.constructs[each.construct];
      return new Block(each, parent, order, this);
    });
    this.byId = new Map(this.blocks.map((block) => [block.id, block]));
    /** @type {Edge[]} */ this.edges = [];
    for (const each of data.edges) {
      const [source, target] = [this.byId.get(each.source), this.byId.get(each.target)];
      if (!source || !target) continue;
      const edge = { ...each, source, target, severity: "" };
      this.edges.push(edge);
      source.outs.push(edge);
      target.ins.push(edge);
    }
    this.mark(version);
    this.nest();
  }

  /** A consequence is marked only through its cause, which keeps that plain to see.
   * @param {Version} version */
  mark(version) {
    for (const finding of version.data.findings) {
      if (finding.function !== this.data.id || finding.caused_by !== null) continue;
      this.byId.get(finding.blocks[0])?.findings.push(finding);
      for (const [source, target] of finding.edges.slice(-1)) {
        const edge = this.byId.get(source)?.outs.find((each) => each.target.id === target);
        if (edge) edge.severity = graver(edge.severity, finding.severity);
      }
    }
    for (const block of this.blocks) block.isAdded = version.added.has(block.data.rows[0]);
  }

  nest() {
    for (const block of this.blocks) {
      const parent = block.parent;
      parent.items.push(block);
      parent.size += 1;
      parent.hasAdded ||= block.isAdded;
      for (const each of block.findings) parent.severity = graver(parent.severity, each.severity);
    }
    for (const construct of [...this.constructs].reverse()) {
      const { parent, data } = construct;
      const start = data && this.byId.get(data.start);
      if (!parent || !data || !start) continue;
      construct.order = start.order;
      construct.title = `${data.kind} ${start.data.title}`;
      parent.items.push(construct);
      parent.size += construct.size;
      parent.hasAdded ||= construct.hasAdded;
      parent.severity = graver(parent.severity, construct.severity);
    }
    for (const each of [this.top, ...this.constructs]) each.items.sort((a, b) => a.order - b.order);
  }
}

/** The last of some spans, in order, that starts at or before a row, if it holds that row.
 * @template T @param {T[]} all @param {(each: T) => [number, number]} span @param {number} row */
function holding(all, span, row) {
  let [low, high] = [0, all.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (span(all[middle])[0] <= row) low = middle + 1;
    else high = middle;
  }
  return low && row < span(all[low - 1])[1] ? all[low - 1] : undefined;
}

/** The module before its repair, or after it. */
export class Version {
  /** @param {VersionData} data */
  constructor(data) {
    this.data = data;
    this.added = new Set(data.added);
    this.changed = new Set(data.changed);
    /** @type {Map<number, Func>} */ this.built = new Map();
    /** @type {Map<string, number>} by an id as it is spelled */ this.definitions = new Map();
    data.rows.forEach((text, row) => {
      if (text[0] === "%") this.definitions.set(text.slice(0, text.indexOf(" ")), row);
    });
    /** @type {Map<number, string>} by row */ this.severities = new Map();
    for (const { row, severity } of data.findings) {
      this.severities.set(row, graver(this.severities.get(row) ?? "", severity));
    }
  }

  /** @param {?number | undefined} id */
  func(id) {
    const data = this.data.functions.find((each) => each.id === id);
    if (data && !this.built.has(data.id)) this.built.set(data.id, new Func(data, this));
    return data && this.built.get(data.id);
  }

  /** @param {number} row */
  funcAt(row) {
    return this.func(holding(this.data.functions, (each) => each.rows, row)?.id);
  }

  /** @param {number} row */
  blockAt(row) {
    return holding(this.funcAt(row)?.blocks ?? [], (each) => each.data.rows, row);
  }
}
