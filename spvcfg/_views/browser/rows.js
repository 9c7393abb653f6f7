// A long list of rows, whose elements are made a chunk at a time as they come into view.

import { html, isSelecting } from "./dom.js";

const [CHUNK, HEIGHT] = [100, 18];

export class Rows {
  /** @param {HTMLElement} pane @param {(row: number, target: Element) => void} onClick */
  constructor(pane, onClick) {
    this.pane = pane;
    this.count = 0;
    /** @type {(row: number) => HTMLElement} */ this.make = () => html("div", "");
    /** @type {(row: number) => string} */ this.markOf = () => "";
    /** @type {(row: number) => string} the letters of a witness */ this.pathOf = () => "";
    /** @type {HTMLElement[]} */ this.chunks = [];
    this.wanted = -1;
    this.observer = new IntersectionObserver(
      (changes) => {
        for (const { isIntersecting, target } of changes) {
          if (isIntersecting) this.fill(this.chunks.indexOf(/** @type {HTMLElement} */ (target)));
        }
      },
      { root: pane, rootMargin: "600px" },
    );
    pane.onclick = (event) => {
      const target = /** @type {Element} */ (event.target);
      const row = /** @type {?HTMLElement} */ (target.closest(".row"));
      if (row && !isSelecting(row)) onClick(Number(row.dataset.row), target);
    };
    // In a narrow window the pane may be hidden when a row is wanted.
    new ResizeObserver(() => this.scrollTo(this.wanted)).observe(pane);
  }

  /** @param {number} count @param {(row: number) => HTMLElement} make */
  show(count, make) {
    Object.assign(this, { count, make, wanted: -1 });
    this.observer.disconnect();
    this.pane.replaceChildren();
    this.chunks = Array.from({ length: Math.ceil(count / CHUNK) }, (_, number) => {
      const chunk = this.pane.appendChild(html("div", ""));
      chunk.style.minHeight = `${HEIGHT * Math.min(CHUNK, count - number * CHUNK)}px`;
      this.observer.observe(chunk);
      return chunk;
    });
  }

  /** @param {number} number */
  fill(number) {
    const chunk = this.chunks[number];
    if (!chunk || chunk.firstChild) return;
    for (let row = number * CHUNK; row < Math.min(this.count, (number + 1) * CHUNK); row++) {
      const element = chunk.appendChild(this.make(row));
      element.append(html("kbd", ""));
      element.dataset.row = `${row}`;
      this.update(element);
    }
  }

  /** @param {HTMLElement} element */
  update({ dataset, lastElementChild }) {
    const [mark, path] = [this.markOf(Number(dataset.row)), this.pathOf(Number(dataset.row))];
    if (dataset.mark !== mark) dataset.mark = mark;
    if (dataset.path === path) return;
    dataset.path = path;
    lastElementChild?.setAttribute("data-letters", path);
  }

  /** @param {(row: number) => string} markOf @param {(row: number) => string} pathOf */
  mark(markOf, pathOf) {
    Object.assign(this, { markOf, pathOf });
    for (const chunk of this.chunks) {
      for (const each of chunk.children) this.update(/** @type {HTMLElement} */ (each));
    }
  }

  /** How far a row is below the top of the pane. @param {number} row */
  depthOf(row) {
    const number = Math.floor(row / CHUNK);
    for (const near of [number - 1, number, number + 1]) this.fill(near);
    const { top } = this.chunks[number].children[row % CHUNK].getBoundingClientRect();
    return top - this.pane.getBoundingClientRect().top;
  }

  /** @param {number} row */
  sees(row) {
    return this.depthOf(row) >= 0 && this.depthOf(row) + HEIGHT <= this.pane.clientHeight;
  }

  /** @param {number} row */
  scrollTo(row) {
    this.wanted = row;
    if (row >= 0 && row < this.count && !this.sees(row))
      this.pane.scrollTop += this.depthOf(row) - this.pane.clientHeight / 3;
  }

  /** The first row in view, if the reader has scrolled away from the wanted one; else -1. */
  get scrolledTo() {
    const { top, height } = this.pane.getBoundingClientRect();
    if (!height || (this.wanted >= 0 && this.wanted < this.count && this.sees(this.wanted)))
      return -1;
    const number = this.chunks.findIndex((each) => each.getBoundingClientRect().bottom > top);
    this.fill(number);
    const rows = [...(this.chunks[number]?.children ?? [])];
    const first = rows.findIndex((each) => each.getBoundingClientRect().bottom > top + 1);
    return first < 0 ? -1 : number * CHUNK + first;
  }

  /** @param {number} row */
  startAt(row) {
    if (row < 0 || row >= this.count) return;
    this.wanted = -1;
    this.pane.scrollTop += this.depthOf(row);
  }
}
