// The listing and the embedded source.

import { byId, classes, html } from "./dom.js";
import { Rows } from "./rows.js";

/** @import {Block, Description, Paths, Version} from "./model.js" */

/** By a row of the repaired version: the removed rows that came next. @param {Version} before */
function removedAfter(before) {
  /** @type {Map<number, number[]>} */ const found = new Map();
  let last = 0;
  for (const [row, twin] of (before.data.twins ?? []).entries()) {
    if (twin >= 0) last = twin;
    else if (!found.get(last)?.push(row)) found.set(last, [row]);
  }
  return found;
}

export class Texts {
  /** @param {Description["lines"]} lines @param {(row: number) => void} select */
  constructor(lines, select) {
    this.lines = lines;
    /** @type {?Version} */ this.version = null;
    this.row = -1;
    this.listing = new Rows(byId("listing"), (row, target) => {
      const named = target.matches("a")
        ? this.version?.definitions.get(target.textContent ?? "")
        : row;
      select(named ?? row);
    });
    this.source = new Rows(byId("source"), (line) => {
      const row = this.nextRowOf(line);
      if (row >= 0) select(row);
    });
    document.body.classList.toggle("no-source", !lines.length);
  }

  /** Each click on a line goes on to the next block that has some of it. @param {number} line */
  nextRowOf(line) {
    const places = this.version?.data.places ?? [];
    const end = places[this.row] === line ? this.version?.blockAt(this.row)?.data.rows[1] : 0;
    const later = places.indexOf(line, end);
    return later < 0 ? places.indexOf(line) : later;
  }

  /** @param {Version} version @param {?Version} before if that is the repaired one */
  use(version, before) {
    const [{ rows, places, twins }, { changed, severities, definitions }] = [version.data, version];
    const removed = before ? removedAfter(before) : new Map();
    this.version = version;
    this.listing.show(rows.length, (row) => {
      const text = rows[row];
      const kind = /^(\S+ = Op(Label|Function)\b|OpFunctionEnd)/.test(text) || !version.funcAt(row);
      const pieces = text.split(/("(?:[^"\\]|\\.)*"|%[^\s"]+)/);
      const linked = (/** @type {string} */ piece, /** @type {number} */ n) =>
        n > 1 || pieces[0] ? (definitions.has(piece) ? html("a", "", piece) : piece) : piece;
      const twin = twins?.[row] ?? row;
      const change = twin < 0 ? (before ? "added" : "removed") : changed.has(row) && "changed";
      const marks = [change, severities.get(row), version.convergent.has(row) && "convergent"];
      const element = html("div", classes("row", kind && "outer", ...marks));
      for (const [n, piece] of pieces.entries()) element.append(linked(piece, n));
      if (version.varying.has(row)) element.dataset.varies = version.varying.get(row);
      const olds = [...(change === "changed" ? [twin] : []), ...(removed.get(row) ?? [])];
      for (const old of before ? olds : [])
        element.append(html("del", "", before?.data.rows[old] ?? ""));
      return element;
    });
    const used = new Set(places);
    this.source.show(this.lines.length, (n) => {
      const [file, line, text] = this.lines[n];
      const heading = file === this.lines[n - 1]?.[0] ? [] : [html("b", "", file)];
      const row = html("div", classes("row", !used.has(n) && "idle"), ...heading);
      row.append(html("i", "", `${line}`), text);
      return row;
    });
  }

  /** @param {number} row @param {Block | undefined} block @param {Block[]} lit
   * @param {number} wanted a line to select instead of the row's own, or -1
   * @param {Paths} paths */
  select(row, block, lit, wanted, paths) {
    const places = this.version?.data.places ?? [];
    const holds = (/** @type {Block} */ { data: { rows } }, /** @type {number} */ n) =>
      rows[0] <= n && n < rows[1];
    const mine = block ? places.slice(...block.data.rows) : [];
    const own = places[row] >= 0 ? places[row] : (mine.find((n) => n >= 0) ?? -1);
    const [lines, line] = [new Set(mine), wanted >= 0 ? wanted : own];
    const marked = block ? [block, ...lit] : lit;
    this.row = row;
    this.listing.mark(
      (n) => (n === row ? "selected" : marked.some((each) => holds(each, n)) ? "lit" : ""),
      (n) => paths.rows.get(n) ?? "",
    );
    this.source.mark(
      (n) => (n === line ? "selected" : lines.has(n) ? "lit" : ""),
      (n) => paths.lines.get(n) ?? "",
    );
    this.listing.scrollTo(row);
    this.source.scrollTo(line);
  }
}
