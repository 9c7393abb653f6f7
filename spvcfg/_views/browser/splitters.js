// The borders between the panes, which can be dragged, or moved with the arrow keys.

import { byId } from "./dom.js";

const [SMALLEST_PANE, KEY_STEP] = [60, 24];

/** Each sets the style variable of its own name. `sign` is the direction in which its pane grows.
 * @type {[string, string, "width" | "height", number][]} */
const SPLITTERS = [
  ["side", "aside", "width", 1],
  ["texts", "#listing", "width", -1],
  ["lower", "#source, #listing, aside", "height", -1],
];

export function listenToSplitters() {
  for (const [name, panes, side, sign] of SPLITTERS) {
    const splitter = byId(name);
    const size = () => {
      const boxes = [...document.querySelectorAll(panes)].map((e) => e.getBoundingClientRect());
      return boxes.sort((a, b) => b.top - a.top)[0][side];
    };
    const resize = (/** @type {number} */ pixels) =>
      document.body.style.setProperty(`--${name}`, `${Math.max(pixels, SMALLEST_PANE)}px`);
    const along = (/** @type {PointerEvent} */ e) =>
      sign * (side === "width" ? e.clientX : e.clientY);
    splitter.onpointerdown = (down) => {
      const start = size() - along(down);
      down.preventDefault();
      splitter.setPointerCapture(down.pointerId);
      splitter.onpointermove = (move) => resize(start + along(move));
    };
    splitter.onlostpointercapture = () => {
      splitter.onpointermove = null;
    };
    splitter.onkeydown = (event) => {
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      resize(size() + sign * (/Left|Up/.test(event.key) ? -KEY_STEP : KEY_STEP));
    };
  }
}
