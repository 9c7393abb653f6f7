// What the reader is looking at. It lives in the address, and every pane is drawn from that.

import { Address } from "./address.js";
import { byId } from "./dom.js";
import { layOut } from "./layout.js";
import { pathsOf, Version } from "./model.js";
import { listEdges, listFindings, listFunctions, markFinding } from "./panels.js";
import { Picture } from "./picture.js";
import { Review } from "./review.js";
import { Texts } from "./texts.js";

/** @import {Block, Construct, Description, Func, Item, Step} from "./model.js" */

const OPEN_AT_FIRST = 2000; // items, from the outside in
const MOST_LIT = 50;
const LEGIBLE = 0.55; // the smallest zoom that `fit` goes to

export class Reader {
  /** @param {Description} description */
  constructor(description) {
    this.description = description;
    this.before = new Version(description.before);
    this.after = description.after && new Version(description.after);
    /** @type {Version} */ this.version = this.before;
    /** @type {Func | undefined} */ this.func = undefined;
    /** @type {Block | undefined} */ this.block = undefined;
    this.address = new Address(() => this.load());
    /** The last that was visited, so that stepping goes on from there. */
    this.last = { finding: -1, step: -1, change: -1 };
    /** A switch from `to` goes back to `from`, which may be a place that has no twin. */
    this.switched = { from: "", to: "" };
    this.onVersion = () => {};
    this.review =
      description.review &&
      this.after &&
      new Review(description.review, this.after, (place, isAfter) =>
        this.go(place, (isAfter && this.after) || this.version),
      );
    /** @type {Map<string, boolean>} by key, so that it holds in both versions */ this.open =
      new Map();
    this.texts = new Texts(description.lines, (row) => this.go({ row }));
    this.picture = new Picture({
      select: (block) => this.select(block),
      toggle: (construct) => this.setOpen([construct], !this.open.get(construct.key), construct),
      follow: ({ source, target }) => this.select(this.block === target ? source : target),
    });
    this.quotes = new Map(description.lines.map(([file, line, text]) => [`${line} ${file}`, text]));
  }

  /** @param {Record<string, number>} place */
  go(place, version = this.version) {
    const isElsewhere = "finding" in place || "change" in place || version !== this.version;
    this.address.go(
      Address.of({ ...place, ...(isElsewhere ? {} : this.walk) }, version === this.after),
    );
  }

  /** A finding with steps stays open while the reader looks around, so it stays in the address.
   * @returns {Record<string, number>} */
  get walk() {
    const { address } = this;
    const walk = Math.max(address.number("finding"), address.number("walk"));
    const reached = Math.max(address.number("step"), address.number("reached"));
    if (!this.version.data.findings[walk]?.chain.length) return {};
    return reached < 0 ? { walk } : { walk, reached };
  }

  leaveFinding() {
    if (this.walk.walk >= 0)
      this.address.go(Address.of({ row: this.texts.row }, this.version === this.after));
  }

  /** @param {Block | undefined} block */
  select(block) {
    if (block) this.go({ function: block.func.data.id, block: block.id });
  }

  /** The same instruction stays selected, and each pane stays where the reader has scrolled it.
   * @param {?Version} version */
  switchTo(version) {
    if (!version || version === this.version) return;
    const [from, change] = [location.hash, this.address.number("change")];
    const row =
      this.block || !this.func || from.includes("row=") ? this.version.twinOf(this.texts.row) : -1;
    /** @type {Record<string, number>} */
    const place =
      change >= 0 ? { change } : row >= 0 ? { row } : { function: this.func?.data.id ?? 0 };
    const to =
      from && from === this.switched.to
        ? this.switched.from
        : Address.of(place, version === this.after);
    this.switched = { from, to };
    const { listing, source } = this.texts;
    const [topRow, topLine] = [listing.scrolledTo, source.scrolledTo];
    const twin = topRow < 0 ? -1 : this.version.twinOf(topRow);
    this.address.go(to);
    listing.startAt(twin);
    source.startAt(topLine);
  }

  /** A new instruction has no twin, and the one before it may be anything. Its change is then shown
   * at the first branch that it reroutes. @param {Step} change */
  rowAsGiven({ row, blocks, function: id }) {
    const twin = this.after?.data.twins?.[row] ?? -1;
    const old = blocks.flatMap((each) => this.before.func(id)?.byId.get(each) ?? []);
    const block = old.find(({ outs }) => outs.some((edge) => edge.change)) ?? old[0];
    return twin >= 0 ? twin : block ? block.data.rows[1] - 1 : this.after?.twinOf(row);
  }

  /** What the address names. @param {Version} version */
  find(version) {
    const { address, after } = this;
    const finding = version.data.findings[address.number("finding")];
    const links = finding?.chain.slice(0, address.number("step") + 1) ?? [];
    const change = this.description.review?.changes[address.number("change")];
    const changed = change && (version === after ? change.row : this.rowAsGiven(change));
    const quoted =
      address.number("line") < 0 ? -1 : version.data.places.indexOf(address.number("line"));
    const row =
      links.at(-1)?.row ?? finding?.row ?? changed ?? Math.max(address.number("row"), quoted);
    // An input is declared outside the functions, so the picture stays at the step before it.
    const near = links.reverse().find((link) => version.funcAt(link.row))?.row ?? row;
    const func =
      version.func(links.length ? null : finding?.function) ??
      version.funcAt(near) ??
      version.func(address.number("function")) ??
      version.func(Math.max(row, address.number("line")) >= 0 ? this.func?.data.id : null) ??
      version.func(this.description.first);
    const blocks = (/** @type {number[]} */ ids = []) =>
      ids.flatMap((id) => func?.byId.get(id) ?? []);
    const lit = blocks(finding?.blocks ?? change?.blocks.slice(0, MOST_LIT));
    const block =
      (finding && !links.length ? lit[0] : undefined) ??
      version.blockAt(near) ??
      blocks([address.number("block")])[0];
    const blamed = (finding?.edges ?? []).flatMap(([source, target]) =>
      blocks([source]).flatMap(({ outs }) => outs.filter((edge) => edge.target.id === target)),
    );
    const edges = (finding && !links.length) || !block ? blamed : [...block.ins, ...block.outs];
    const walked = finding ?? version.data.findings[address.number("walk")];
    const paths = pathsOf(version, walked);
    // An error of structure names the headers of the constructs that it is about.
    const frames =
      finding && !finding.chain.length
        ? (func?.constructs ?? []).filter(
            ({ data }) =>
              data && data.start === data.header && finding.blocks.slice(1).includes(data.header),
          )
        : [];
    const highlights = {
      selected: block,
      lit,
      targets: blocks(finding?.targets),
      edges,
      frames,
      paths: paths.blocks,
    };
    const line =
      (finding?.chain[address.number("step")] ?? finding)?.line ?? address.number("line");
    return {
      finding,
      walked,
      paths,
      line: line < this.texts.lines.length ? line : -1,
      change,
      func,
      highlights,
      row: row >= 0 ? row : ((block ?? func)?.data.rows[0] ?? -1),
    };
  }

  load() {
    const { address } = this;
    const version = (address.isAfter && this.after) || this.before;
    if (version !== this.texts.version) this.useVersion(version);
    const { finding, walked, paths, line, change, func, row, highlights } = this.find(version);
    const { selected: block, lit, targets } = highlights;
    if (walked) this.last.finding = version.data.findings.indexOf(walked);
    this.last.step = walked ? address.number(finding ? "step" : "reached") : -1;
    if (change) this.last.change = address.number("change");
    this.block = block;
    this.picture.showsChanges ||= version === this.after || Boolean(change);
    const seen = this.picture.seesSelection;
    const middle =
      func !== this.func && func?.data.id === this.func?.data.id
        ? this.middleItem(func)
        : undefined;
    this.picture.highlights = highlights;
    const isWalking = address.number("step") >= 0;
    this.showGraph(
      func,
      block ? [block, ...targets, ...(isWalking ? [] : lit)] : [],
      seen ? undefined : middle,
    );
    this.texts.select(row, block, lit, line, paths);
    const isReviewing = version === this.after || Boolean(change);
    byId("review").hidden = !isReviewing;
    byId("verdicts").hidden = byId("findings").hidden = isReviewing && version === this.before;
    const marked = isReviewing
      ? this.review?.follow(func, block, change, version === this.after ? row : -1)
      : -1;
    if (marked !== undefined && marked >= 0) this.last.change = marked;
    markFinding(walked ? this.last.finding : -1, this.last.step, Boolean(finding));
    listEdges(block, (other) => this.select(other));
  }

  /** @param {Version} version */
  useVersion(version) {
    const isAfter = version === this.after;
    this.version = version;
    this.texts.use(version, isAfter ? this.before : null);
    listFunctions(version);
    listFindings(version, (place) => this.go(place));
    byId("before").ariaPressed = `${!isAfter}`;
    byId("after").ariaPressed = `${isAfter}`;
    this.onVersion();
  }

  /** Opens whatever hides the blocks. @param {Func | undefined} func @param {Block[]} blocks
   * @param {Item} [middle] of the other version: what to keep in place, rather than the selection */
  showGraph(func, blocks, middle) {
    if (!func) return;
    const [isNew, isElsewhere] = [func !== this.func, func.data.id !== this.func?.data.id];
    let isStale = isNew;
    if (isNew) this.openOutermost(func);
    const twin = middle && "id" in middle ? func.byId.get(middle.id) : undefined;
    for (const block of twin ? [twin, ...blocks] : blocks) {
      for (let each = block.parent; each.parent; each = each.parent) {
        isStale ||= !this.open.get(each.key);
        this.open.set(each.key, true);
      }
    }
    this.func = func;
    /** @type {HTMLSelectElement} */ (byId("functions")).value = `${func.data.id}`;
    const isSwitched = isNew && !isElsewhere;
    const isKept = isStale && this.layOutKeeping(isElsewhere ? undefined : (twin ?? blocks[0]));
    const { layout, camera } = this.picture;
    if (isElsewhere) camera.start();
    const entry = isElsewhere && func.blocks[0] && layout?.shapeOf(func.blocks[0]);
    if (entry && camera.view.width < camera.world.width) camera.show([entry]);
    if (layout && blocks.length && !(isSwitched && isKept)) camera.show(blocks.map(layout.shapeOf));
    if (layout && twin && !camera.sees(layout.shapeOf(twin))) camera.reveal(layout.shapeOf(twin));
    this.picture.redraw();
  }

  /** Closes constructs, the innermost first, until all can be read at once. */
  fit() {
    const [{ camera }, constructs] = [this.picture, this.func?.constructs ?? []];
    const isLegible = () => camera.scaleFor({ x: 0, y: 0, ...camera.world }) >= LEGIBLE;
    const wereOpen = constructs.filter((each) => this.open.get(each.key));
    const openTo = (/** @type {number} */ depth) => {
      for (const each of wereOpen) this.open.set(each.key, each.depth <= depth);
      this.layOutKeeping();
      return isLegible();
    };
    if (!isLegible()) {
      let depth = 0;
      while (openTo(depth + 1)) depth++;
      openTo(depth);
    }
    camera.fit(LEGIBLE);
    this.picture.redraw();
  }

  /** @param {Func} func */
  openOutermost(func) {
    let shown = func.top.items.length;
    for (const each of [...func.constructs].sort((a, b) => a.depth - b.depth)) {
      shown += each.items.length;
      if (!this.open.has(each.key))
        this.open.set(each.key, shown <= OPEN_AT_FIRST || each.size < 2);
    }
  }

  /** An item that was in the picture stays where it is on the screen. @param {Item} [anchor] */
  layOutKeeping(anchor) {
    const [{ func, picture }, old] = [this, this.picture.layout];
    if (!func) return false;
    const quote = (/** @type {Block} */ { data: { source } }) =>
      source
        ? `${source.line}: ${this.quotes.get(`${source.line} ${source.file}`)?.trim() ?? source.file}`
        : "";
    const layout = layOut(func, (construct) => Boolean(this.open.get(construct.key)), quote);
    const same = (/** @type {Item} */ item) =>
      item === anchor || ("id" in item && anchor && "id" in anchor && item.id === anchor.id);
    const was = old?.shapes.find((shape) => same(shape.item));
    picture.use(layout);
    if (was && anchor) {
      const [now, { x, y }] = [layout.shapeOf(anchor), picture.camera];
      picture.camera.moveTo(x + now.x - was.x, y + now.y - was.y);
    }
    return Boolean(was);
  }

  /** @param {Construct[]} constructs @param {boolean} isOpen @param {Item} [anchor] */
  setOpen(constructs, isOpen, anchor = this.middleItem()) {
    for (const each of constructs) this.open.set(each.key, isOpen);
    this.picture.keepingSelection(() => this.layOutKeeping(anchor));
  }

  /** @param {Func} [other] then only a block that this function has too */
  middleItem(other) {
    const { layout, camera } = this.picture;
    const { x, y, width, height } = camera.view;
    let [best, least] = /** @type {[Item | undefined, number]} */ ([undefined, Infinity]);
    for (const shape of layout?.shapes ?? []) {
      const distance = Math.hypot(shape.x - x - width / 2, shape.y - y - height / 2);
      if (
        (other ? "id" in shape.item && other.byId.has(shape.item.id) : !shape.isOpen) &&
        distance < least
      )
        [best, least] = [shape.item, distance];
    }
    return best;
  }
}
