// The lists beside the picture: findings, functions, search results and the selected block's edges.

import { button, byId, classes, html } from "./dom.js";
import { aboutEdge } from "./picture.js";

/** @import {Block, Edge, Version} from "./model.js" */

const MOST_LISTED = 200;

/** The first of a long list, and a button for more.
 * @template T @param {T[]} all @param {(each: T) => HTMLElement} make @returns {HTMLElement[]} */
function some(all, make, most = MOST_LISTED) {
  const rest = all.slice(most);
  const more = button("more", () => more.replaceWith(...some(rest, make)), `${rest.length} more`);
  return [...all.slice(0, most).map(make), ...(rest.length ? [more] : [])];
}

/** @param {Version} version @param {string[]} repairs @param {(number: number) => void} select */
export function listFindings({ data: { findings, remarks } }, repairs, select) {
  const entries = findings.map(({ severity, rule, message, details, caused_by }, number) => {
    const heading = html("b", "", `${caused_by === null ? "" : "also "}${severity}[${rule}]`);
    const look = classes("finding", severity, caused_by !== null && "folded");
    const parts = [heading, ` ${message}`, ...details.map((each) => html("small", "", each))];
    return button(look, () => select(number), ...parts);
  });
  const steps = some(repairs, (text) => html("p", "repair", text));
  const notes = remarks.map((text) => html("p", "", text));
  byId("findings").replaceChildren(...steps, ...entries, ...notes);
}

/** @param {number} number */
export function markFinding(number) {
  for (const [n, each] of [...byId("findings").querySelectorAll(".finding")].entries()) {
    each.classList.toggle("selected", n === number);
    if (n === number) each.scrollIntoView({ block: "nearest" });
  }
}

/** @param {Version} version */
export function listFunctions({ data: { functions, findings } }) {
  const faulty = new Set(findings.map((finding) => finding.function));
  byId("functions").replaceChildren();
  for (const { id, title, blocks } of functions) {
    const size = `${blocks.length.toLocaleString("en")} block${blocks.length === 1 ? "" : "s"}`;
    byId("functions").append(new Option(`${faulty.has(id) ? "✗ " : ""}${title}, ${size}`, `${id}`));
  }
}

/** @param {Block | undefined} block @param {(block: Block) => void} select */
export function listEdges(block, select) {
  const link = (/** @type {Edge} */ edge, /** @type {Block} */ other) => {
    const about = aboutEdge(edge);
    return button(
      `link ${edge.severity}`,
      () => select(other),
      other.data.title,
      about && ` (${about})`,
    );
  };
  if (!block) {
    byId("edges").replaceChildren("Click a block to select it, and an edge to follow it.");
    return;
  }
  const heads = block.parent.data?.header === block.id ? block.parent.data : null;
  const declared = Object.entries({ merge: heads?.merge, continue: heads?.continue_target });
  byId("edges").replaceChildren(
    html("b", "", block.data.title),
    ...(block.ins.length ? ["from", ...some(block.ins, (e) => link(e, e.source), 8)] : []),
    ...(block.outs.length ? ["to", ...some(block.outs, (e) => link(e, e.target), 8)] : []),
    ...declared.flatMap(([role, id]) => {
      const other = block.func.byId.get(id ?? 0);
      return other ? [role, button("link", () => select(other), other.data.title)] : [];
    }),
  );
}

/** Definitions come first: of the id, and then of whatever has the name.
 * @param {Version} version @param {string} query */
function matches({ data: { rows, functions }, definitions }, query) {
  const [text, id] = [query.toLowerCase(), query.replace(/^%/, "")];
  const named = functions.flatMap((each) => [each, ...each.blocks]);
  const exact = named.filter((each) => `${each.id}` === id).map((each) => each.rows[0]);
  const called = named.filter((each) => each.name?.toLowerCase().includes(text));
  const found = new Set([
    definitions.get(`%${id}`) ?? -1,
    ...exact,
    ...called.map((each) => each.rows[0]),
  ]);
  for (const [row, each] of rows.entries()) if (each.toLowerCase().includes(text)) found.add(row);
  return [...found].filter((row) => row >= 0);
}

/** @param {Version} version @param {string} query @param {(row: number) => void} select */
export function listMatches(version, query, select) {
  const rows = query ? matches(version, query) : [];
  const entry = (/** @type {number} */ row) => {
    const where = [version.funcAt(row), version.blockAt(row)].map((each) => each?.data.title);
    const text = version.data.rows[row].slice(0, 200);
    return button(
      "match",
      () => select(row),
      text,
      html("small", "", where.filter(Boolean).join(", ")),
    );
  };
  const count = html("p", "", `${rows.length.toLocaleString("en")} found`);
  byId("matches").replaceChildren(...(query ? [count, ...some(rows, entry, 50)] : []));
  return rows;
}
