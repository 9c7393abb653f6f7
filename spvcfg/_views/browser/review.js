// The review of a repair: its summary, why it is unsafe, and its changes by function.

import { button, byId, html, some } from "./dom.js";

/** @import {Block, Func, ReviewData, Step, Version} from "./model.js" */

const WINDOW = 200; // of a function's changes that are listed at once

export class Review {
  /** @param {ReviewData} data @param {Version} after
   * @param {(place: Record<string, number>, isAfter: boolean) => void} go */
  constructor({ headline, summary, reasons, changes }, after, go) {
    this.go = go;
    this.isSeen = false;
    this.numbers = new Map(changes.map((change, number) => [change, number]));
    /** @type {Map<?number, {changes: Step[], list: HTMLElement}>} */ this.groups = new Map();
    for (const change of changes) {
      if (!this.groups.get(change.function)?.changes.push(change))
        this.groups.set(change.function, { changes: [change], list: html("div", "") });
    }
    /** @type {Map<Step, HTMLElement>} those that are listed */ this.entries = new Map();
    const top = html(
      "div",
      "",
      html("b", "", headline),
      ...summary.map((s) => html("small", "", s)),
    );
    top.id = "summary";
    // The list stays where it is, so that the other doubts can be clicked too.
    const visit = (/** @type {number} */ row) => {
      this.isSeen = false;
      go({ row }, true);
    };
    const doubt = (/** @type {number} */ row) =>
      button("doubt", () => visit(row), after.data.rows[row].slice(0, 80));
    const unsafe = reasons.flatMap(({ message, rows }) => [
      button("reason", () => visit(rows[0]), html("b", "", "needs --unsafe"), `, since ${message}`),
      ...(rows.length > 1 ? some(rows, doubt, 3) : []),
    ]);
    const titles = new Map(after.data.functions.map(({ id, title }) => [id, title]));
    const groups = [...this.groups].flatMap(([id, { changes: mine, list }]) => {
      const count = `${mine.length.toLocaleString("en")} change${mine.length === 1 ? "" : "s"}`;
      const title = `${titles.get(id ?? 0) ?? "outside the functions"}: ${count}`;
      return [button("function", () => this.select(mine[0]), title), list];
    });
    byId("review").append(top);
    for (const each of [...unsafe, ...groups]) byId("review").append(each);
  }

  /** @param {Step} change */
  select(change) {
    this.go({ change: this.numbers.get(change) ?? -1 }, false);
  }

  /** Lists one function's changes, from the window that holds the wanted one.
   * @param {{changes: Step[], list: HTMLElement}} group @param {Step} wanted */
  list({ changes, list }, wanted) {
    const start = Math.max(0, changes.indexOf(wanted) - WINDOW / 2);
    const entry = (/** @type {Step} */ change) => {
      const tag = change.unsafe ? [" ", html("b", "", "unsafe")] : [];
      const made = button("change", () => this.select(change), change.message, ...tag);
      this.entries.set(change, made);
      return made;
    };
    const earlier = button("more", () => this.select(changes[start - 1]), `${start} earlier`);
    for (const each of this.groups.values()) each.list.replaceChildren();
    this.entries.clear();
    list.append(...(start ? [earlier] : []), ...some(changes.slice(start), entry, WINDOW));
  }

  /** Marks the change that is selected, or else those that concern the selected block.
   * Returns the number of the first, or -1.
   * @param {Func | undefined} func @param {Block | undefined} block
   * @param {Step | undefined} selected @param {number} row */
  follow(func, block, selected, row) {
    const group = this.groups.get(selected ? selected.function : (func?.data.id ?? null));
    if (!group) {
      this.isSeen = true;
      for (const entry of this.entries.values()) entry.classList.remove("selected");
      return -1;
    }
    const isHome = (/** @type {Step} */ change) => func?.blockAt(change.row) === block;
    const concerned = selected
      ? [selected]
      : group.changes.filter((each) => block && (isHome(each) || each.blocks.includes(block.id)));
    const first =
      concerned.find((each) => each.row === row) ?? concerned.find(isHome) ?? concerned[0];
    if (first ? !this.entries.has(first) : !group.list.firstChild)
      this.list(group, first ?? group.changes[0]);
    const marked = new Set(concerned);
    for (const [change, entry] of this.entries)
      entry.classList.toggle("selected", marked.has(change));
    // The summary is what a reader sees first, so only a later selection scrolls.
    if (first && (selected || this.isSeen))
      this.entries.get(first)?.scrollIntoView({ block: "nearest" });
    this.isSeen = true;
    return (first && this.numbers.get(first)) ?? -1;
  }
}
