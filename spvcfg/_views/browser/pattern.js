// A small picture of an array: which invocation touches which element, in one access or in two.

import { html, svg } from "./dom.js";
import { LETTERS } from "./model.js";

/** @import {Pattern} from "./model.js" */

const [GRID_WIDTH, GRID_HEIGHT, SMALLEST_MARK, LARGEST_MARK] = [200, 120, 2, 10];

/** Filled for the first access and hollow for the second, so that both show where they overlap.
 * @param {number} which @param {string} d */
const marksOf = (which, d) => svg("path", { class: which ? "second" : "first", d });

/** Elements run to the right, and invocations down. @param {Pattern} pattern */
function drawGrid({ marks, rows, columns, fault, inside }) {
  const height = Math.min(GRID_HEIGHT, rows * LARGEST_MARK);
  const [across, down] = [GRID_WIDTH / columns, height / rows];
  const side = Math.max(SMALLEST_MARK, Math.min(LARGEST_MARK, across, down));
  const middle = (/** @type {number} */ row, /** @type {number} */ column) => [
    (column + 0.5) * across,
    (row + 0.5) * down,
  ];
  const squares = (/** @type {number} */ which) =>
    marks
      .filter((mark) => mark[0] === which)
      .map(([, row, column]) => middle(row, column).map((n) => (n - side / 2).toFixed(1)))
      .map((corner) => `M${corner}h${side}v${side}h${-side}z`)
      .join("");
  const band = (/** @type {string} */ look, /** @type {number} */ from, /** @type {number} */ to) =>
    svg("rect", { class: look, x: from * across, width: Math.max(to - from, 0) * across, height });
  const letters = fault.rows.flatMap((row, n) => {
    const [cx, cy] = middle(row, fault.column);
    const x = cx + (cx > GRID_WIDTH / 2 ? -1 : 1) * (12 + 9 * n);
    return [svg("circle", { cx, cy, r: 5 }), svg("text", { x, y: cy + 4 }, LETTERS[n])];
  });
  return svg(
    "svg",
    { viewBox: `-6 -8 ${GRID_WIDTH + 12} ${height + 16}`, "aria-hidden": "true" },
    band("outside", 0, columns),
    band("inside", ...inside),
    band("fault", fault.column, fault.column + 1),
    marksOf(0, squares(0)),
    marksOf(1, squares(1)),
    ...letters,
  );
}

/** @param {Pattern} pattern */
export function drawPattern(pattern) {
  const { elements, invocations, accesses, inside, columns } = pattern;
  const key = (/** @type {string} */ look, /** @type {string} */ text) =>
    html("small", "", html("i", look), text);
  const overruns = inside[0] > 0 || inside[1] < columns;
  return html(
    "figure",
    "pattern",
    html("small", "ends", ...[...new Set(elements)].map((name) => html("span", "", name))),
    drawGrid(pattern),
    html(
      "figcaption",
      "",
      html("small", "", `downwards: ${[...new Set(invocations)].join(" to ")}`),
      ...accesses.map((text, which) => key(which ? "second" : "first", text)),
      ...(overruns ? [key("outside", "outside the array")] : []),
    ),
  );
}
