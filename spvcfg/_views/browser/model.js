// The module as page_data.py gives it, with its references resolved.

/**
 * @typedef {{file: string, line: number}} Place
 * @typedef {"added" | "changed" | "removed"} Change
 * @typedef {{source: number, target: number, kind: string, label: string, change?: Change}} EdgeData
 * @typedef {{id: number, name: ?string, title: string, construct: ?number, reachable: boolean,
 *   can_run: boolean, source: ?Place, rows: [number, number], ending: string, flow: string,
 *   branch: string, uniform_over: ?string[], branch_uniform_over: ?string[], change?: Change,
 *   lost?: string[]}} BlockData
 * @typedef {{kind: string, parent: ?number, start: number, header: number, merge: ?number,
 *   continue_target: ?number, facts: string[], change?: Change, was?: string[]}} ConstructData
 * @typedef {{id: number, name: ?string, title: string, rows: [number, number],
 *   blocks: BlockData[], edges: EdgeData[], constructs: ConstructData[],
 *   varying_values: [number, string][]}} FunctionData
 * @typedef {{rule: string, severity: string}} Fault
 * @typedef {{message: string, row: number, line: number, quote: string}} Link
 * @typedef {{marks: [number, number, number][], rows: number, columns: number, elements: string[],
 *   invocations: string[], fault: {column: number, rows: number[]}, inside: [number, number],
 *   accesses: string[]}} Pattern
 * @typedef {Fault & {message: string, details: string[], row: number, line: number,
 *   function: ?number, blocks: number[], edges: [number, number][], targets: number[],
 *   caused_by: ?number, chain: Link[], paths: {title: string, rows: [number, number][]}[],
 *   forced: number[], pattern: ?Pattern}} Finding
 * @typedef {{functions: FunctionData[], rows: string[], places: number[], twins: ?number[],
 *   changed: number[], convergent: [number, string][], findings: Finding[], remarks: string[],
 *   shared: [number, string][], races: {verdict: string, text: string, doubts: Link[]}[],
 *   unlisted: (Fault & {row: number, edge: ?[number, number]})[]}} VersionData
 * @typedef {{message: string, function: ?number, row: number, blocks: number[],
 *   unsafe: boolean}} Step
 * @typedef {{headline: string, summary: string[], changes: Step[],
 *   reasons: {message: string, rows: number[]}[]}} ReviewData
 * @typedef {{title: string, first: ?number, before: VersionData, after: ?VersionData,
 *   review: ?ReviewData, lines: [string, number, string][]}} Description
 * @typedef {Block | Construct} Item
 * @typedef {{source: Block, target: Block, kind: string, label: string, severity: string,
 *   change?: Change}} Edge
 */

/** So that no change is told by its colour alone. @param {Change | undefined} change */
export const signOf = (change) =>
  change ? { added: "+ ", changed: "~ ", removed: "− " }[change] : "";

/** The letters that stand for a witness's invocations. */
export const LETTERS = "AB";

/** The letters of the invocations that ran each row, line and block, with "?" for a forced test.
 * @typedef {{rows: Map<number, string>, lines: Map<number, string>, blocks: Map<number, string>}} Paths
 * @param {Version} version @param {Finding} [finding] @returns {Paths} */
export function pathsOf(version, finding) {
  /** @type {Paths} */ const found = { rows: new Map(), lines: new Map(), blocks: new Map() };
  const mark = (/** @type {number} */ row, /** @type {string} */ sign) => {
    const keys = { rows: row, lines: version.data.places[row], blocks: version.blockAt(row)?.id };
    for (const kind of /** @type {const} */ (["rows", "lines", "blocks"])) {
      const [key, old] = [keys[kind] ?? -1, found[kind].get(keys[kind] ?? -1) ?? ""];
      if (!old.includes(sign)) found[kind].set(key, old + sign);
    }
  };
  for (const [n, { rows }] of (finding?.paths ?? []).entries()) {
    for (const [start, end] of rows) for (let row = start; row < end; row++) mark(row, LETTERS[n]);
  }
  for (const row of finding?.forced ?? []) mark(row, "?");
  return found;
}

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
    /** @type {Fault[]} those that blame it */ this.findings = [];
    /** @type {Set<string>} the names of such instructions */ this.convergent = new Set();
    /** @type {Set<string>} such as "reads %tile" */ this.shared = new Set();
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
    this.hasChange = Boolean(data?.change);
    this.hasConvergent = false;
    this.flow = ""; // how control varies where it starts, or at its header's branch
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
  mark({ data: { findings, unlisted, convergent, shared } }) {
    const blame = (/** @type {?number[]} */ ends, /** @type {Fault} */ { severity }) => {
      const edge = ends && this.byId.get(ends[0])?.outs.find((each) => each.target.id === ends[1]);
      if (edge) edge.severity = graver(edge.severity, severity);
    };
    for (const finding of findings) {
      if (finding.function !== this.data.id || finding.caused_by !== null) continue;
      this.byId.get(finding.blocks[0])?.findings.push(finding);
      blame(finding.edges[finding.edges.length - 1], finding);
    }
    for (const fault of unlisted) {
      this.blockAt(fault.row)?.findings.push(fault);
      blame(fault.edge, fault);
    }
    for (const edge of this.edges) if (edge.kind === "illegal") edge.severity ||= "error";
    for (const [row, name] of convergent) this.blockAt(row)?.convergent.add(name);
    for (const [row, access] of shared) this.blockAt(row)?.shared.add(access);
  }

  /** @param {number} row */
  blockAt(row) {
    return holding(this.blocks, (each) => each.data.rows, row);
  }

  nest() {
    for (const block of this.blocks) {
      const parent = block.parent;
      parent.items.push(block);
      parent.size += 1;
      parent.hasChange ||= Boolean(block.data.change);
      parent.hasConvergent ||= block.convergent.size > 0;
      for (const each of block.findings) parent.severity = graver(parent.severity, each.severity);
    }
    for (const construct of [...this.constructs].reverse()) {
      const { parent, data } = construct;
      const start = data && this.byId.get(data.start);
      if (!parent || !data || !start) continue;
      construct.order = start.order;
      construct.title = `${signOf(data.change)}${data.kind} ${start.data.title}`;
      construct.flow =
        start.data.branch && data.kind !== "loop" && data.header === start.id
          ? start.data.branch
          : start.data.flow;
      parent.items.push(construct);
      parent.size += construct.size;
      parent.hasChange ||= construct.hasChange;
      parent.hasConvergent ||= construct.hasConvergent;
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
    this.convergent = new Map(data.convergent);
    this.varying = new Map(data.functions.flatMap((each) => each.varying_values));
    this.changed = new Set(data.changed);
    /** @type {Map<number, Func>} */ this.built = new Map();
    /** @type {Map<string, number>} by an id as it is spelled */ this.definitions = new Map();
    data.rows.forEach((text, row) => {
      if (text[0] === "%") this.definitions.set(text.slice(0, text.indexOf(" ")), row);
    });
    /** @type {Map<number, string>} by row */ this.severities = new Map();
    for (const { row, severity } of [...data.findings, ...data.unlisted]) {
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
    return this.funcAt(row)?.blockAt(row);
  }

  /** In the other version: the same instruction, or else the nearest before it. @param {number} row */
  twinOf(row) {
    const twins = this.data.twins ?? [];
    while (row > 0 && twins[row] < 0) row--;
    return twins[row] ?? -1;
  }
}
