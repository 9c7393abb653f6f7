// What the reader is looking at. It lives in the address, and every pane is drawn from that.

import { byId } from "./dom.js";
import { layOut } from "./layout.js";
import { Version } from "./model.js";
import { listEdges, listFindings, listFunctions, markFinding } from "./panels.js";
import { Picture } from "./picture.js";
import { Texts } from "./texts.js";

/** @import {Block, Construct, Description, Func, Item} from "./model.js" */

const OPEN_AT_FIRST = 2000; // items, from the outside in

export class Reader {
  /** @param {Description} description */
  constructor(description) {
    this.description = description;
    this.before = new Version(description.before);
    this.after = description.after && new Version(description.after);
    /** @type {Version} */ this.version = this.before;
    /** @type {Func | undefined} */ this.func = undefined;
    /** @type {Block | undefined} */ this.block = undefined;
    this.finding = -1;
    /** @type {Map<string, boolean>} by key, so that it holds in both versions */ this.open =
      new Map();
    this.texts = new Texts(description.lines, (row) => this.go({ row }));
    this.picture = new Picture({
      select: (block) => this.select(block),
      toggle: (construct) => this.setOpen([construct], !this.open.get(construct.key), construct),
      follow: ({ source, target }) => this.select(this.block === target ? source : target),
    });
    this.quotes = new Map(description.lines.map(([file, line, text]) => [`${line} ${file}`, text]));
    addEventListener("popstate", () => this.load());
  }

  /** @param {Record<string, number>} place */
  go(place, version = this.version) {
    const pairs = Object.entries(place).map(([name, value]) => `${name}=${value}`);
    const address = `#${[...(version === this.after ? ["after"] : []), ...pairs].join("&")}`;
    if (address !== location.hash) history.pushState(null, "", address);
    this.load();
  }

  /** @param {Block | undefined} block */
  select(block) {
    if (block) this.go({ function: block.func.data.id, block: block.id });
  }

  /** The same block stays selected. @param {?Version} version */
  switchTo(version) {
    const place = {
      function: this.func?.data.id ?? 0,
      ...(this.block && { block: this.block.id }),
    };
    if (version) this.go(place, version);
  }

  load() {
    const address = new URLSearchParams(location.hash.slice(1));
    const number = (/** @type {string} */ name) => Number(address.get(name) || -1);
    const version = (address.has("after") && this.after) || this.before;
    if (version !== this.texts.version) this.useVersion(version);
    const finding = version.data.findings[number("finding")];
    let row = finding ? finding.row : number("row");
    const func =
      version.func(finding?.function) ??
      version.funcAt(row) ??
      version.func(number("function")) ??
      version.func(row >= 0 ? this.func?.data.id : null) ??
      version.func(this.description.first);
    const blocks = (/** @type {number[]} */ ids = []) =>
      ids.flatMap((id) => func?.byId.get(id) ?? []);
    const [lit, targets] = [blocks(finding?.blocks), blocks(finding?.targets)];
    const block = lit[0] ?? version.blockAt(row) ?? blocks([number("block")])[0];
    if (!(row >= 0)) row = (block ?? func)?.data.rows[0] ?? -1;
    Object.assign(this, { block, finding: finding ? number("finding") : -1 });

    const blamed = (finding?.edges ?? []).flatMap(([source, target]) =>
      blocks([source]).flatMap(({ outs }) => outs.filter((edge) => edge.target.id === target)),
    );
    const edges = finding || !block ? blamed : [...block.ins, ...block.outs];
    this.picture.highlights = { selected: block, lit, targets, edges };
    this.showGraph(func, block ? [block, ...lit, ...targets] : []);
    this.texts.select(row, block, lit);
    markFinding(this.finding);
    listEdges(block, (other) => this.select(other));
  }

  /** @param {Version} version */
  useVersion(version) {
    const isAfter = version === this.after;
    this.version = version;
    this.texts.use(version);
    listFunctions(version);
    listFindings(version, isAfter ? this.description.repairs : [], (finding) =>
      this.go({ finding }),
    );
    byId("before").ariaPressed = `${!isAfter}`;
    byId("after").ariaPressed = `${isAfter}`;
  }

  /** Opens whatever hides the blocks. @param {Func | undefined} func @param {Block[]} blocks */
  showGraph(func, blocks) {
    if (!func) return;
    const [isNew, isElsewhere] = [func !== this.func, func.data.id !== this.func?.data.id];
    let isStale = isNew;
    if (isNew) this.openOutermost(func);
    for (const block of blocks) {
      for (let each = block.parent; each.parent; each = each.parent) {
        isStale ||= !this.open.get(each.key);
        this.open.set(each.key, true);
      }
    }
    this.func = func;
    /** @type {HTMLSelectElement} */ (byId("functions")).value = `${func.data.id}`;
    if (isStale) this.layOutKeeping(isElsewhere ? undefined : blocks[0]);
    const { layout, camera } = this.picture;
    if (isElsewhere) camera.start();
    const entry = isElsewhere && func.blocks[0] && layout?.shapeOf(func.blocks[0]);
    if (entry && camera.view.width < camera.world.width) camera.show([entry]);
    if (layout && blocks.length) camera.show(blocks.map(layout.shapeOf));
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
    if (!func) return;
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
  }

  /** @param {Construct[]} constructs @param {boolean} isOpen @param {Item} [anchor] */
  setOpen(constructs, isOpen, anchor = this.middleItem()) {
    for (const each of constructs) this.open.set(each.key, isOpen);
    this.layOutKeeping(anchor);
    this.picture.redraw();
  }

  middleItem() {
    const { layout, camera } = this.picture;
    const { x, y, width, height } = camera.view;
    let [best, least] = /** @type {[Item | undefined, number]} */ ([undefined, Infinity]);
    for (const shape of layout?.shapes ?? []) {
      const distance = Math.hypot(shape.x - x - width / 2, shape.y - y - height / 2);
      if (!shape.isOpen && distance < least) [best, least] = [shape.item, distance];
    }
    return best;
  }
}
