// The lists beside the picture: findings, functions, and the selected block's edges.

import { button, byId, classes, html, some } from "./dom.js";
import { LETTERS } from "./model.js";
import { drawPattern } from "./pattern.js";
import { aboutEdge } from "./picture.js";

/** @import {Block, Edge, Link, Version} from "./model.js" */

/** @param {Version} version @param {(place: Record<string, number>) => void} go */
export function listFindings({ data: { findings, remarks, rows, races } }, go) {
  const quote = (/** @type {Link} */ link) =>
    html("code", "", link.quote || rows[link.row].slice(0, 200));
  const verdicts = races.flatMap(({ verdict, text, doubts }) => [
    html("p", `verdict ${verdict}`, text),
    ...some(
      doubts,
      (link) => button("step", () => go({ row: link.row }), link.message, quote(link)),
      12,
    ),
  ]);
  byId("verdicts").replaceChildren(...verdicts);
  const entries = findings.flatMap((each, finding) => {
    const { severity, rule, message, details, caused_by, chain, paths, pattern } = each;
    const heading = html("b", "", `${caused_by === null ? "" : "also "}${severity}[${rule}]`);
    const look = classes("finding", severity, caused_by !== null && "folded");
    const parts = [heading, ` ${message}`, ...details.map((text) => html("small", "", text))];
    const steps = chain.map((link, step) =>
      button("step", () => go({ finding, step }), `${step + 1}. ${link.message}`, quote(link)),
    );
    parts.push(
      ...paths.map(({ title }, n) =>
        html("small", "invocation", html("kbd", "", LETTERS[n]), ` marks the path of ${title}`),
      ),
    );
    if (pattern) parts.push(drawPattern(pattern));
    return [button(look, () => go({ finding }), ...parts), html("div", "chain", ...steps)];
  });
  byId("findings").replaceChildren(...entries, ...remarks.map((text) => html("p", "", text)));
}

/** @param {number} number @param {number} step @param {boolean} scrolls */
export function markFinding(number, step, scrolls) {
  for (const [n, each] of [...byId("findings").querySelectorAll(".finding")].entries()) {
    const steps = [...(each.nextElementSibling?.children ?? [])];
    each.classList.toggle("selected", n === number);
    for (const [k, link] of steps.entries())
      link.classList.toggle("selected", n === number && k === step);
    if (n === number && scrolls) (steps[step] ?? each).scrollIntoView({ block: "nearest" });
  }
}

/** @param {Version} version */
export function listFunctions({ data: { functions, findings } }) {
  const signs = new Map(findings.map((finding) => [finding.function, "! "]));
  for (const each of findings) if (each.severity === "error") signs.set(each.function, "✗ ");
  byId("functions").replaceChildren();
  for (const { id, title, blocks } of functions) {
    const size = `${blocks.length.toLocaleString("en")} block${blocks.length === 1 ? "" : "s"}`;
    byId("functions").append(new Option(`${signs.get(id) ?? ""}${title}, ${size}`, `${id}`));
  }
}

/** @param {string} what @param {?string[]} scopes */
const aboutScopes = (what, scopes) =>
  scopes
    ? [
        html(
          "span",
          "scopes",
          `${what} ${scopes.length ? `uniform by ${scopes.join(", ")}` : "varying"}`,
        ),
      ]
    : [];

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
  const links = () => [...byId("edges").querySelectorAll(".choice")];
  const focused = links().findIndex((each) => each.matches(":focus"));
  byId("edges").replaceChildren(
    html("b", "", block.data.title),
    ...aboutScopes("flow", block.data.uniform_over),
    ...aboutScopes("branch", block.outs.length > 1 ? block.data.branch_uniform_over : null),
    ...(block.ins.length ? ["from", ...some(block.ins, (e) => link(e, e.source), 8)] : []),
    ...(block.outs.length ? ["to", ...some(block.outs, (e) => link(e, e.target), 8)] : []),
    ...declared.flatMap(([role, id]) => {
      const other = block.func.byId.get(id ?? 0);
      return other ? [role, button("link", () => select(other), other.data.title)] : [];
    }),
  );
  if (focused >= 0)
    /** @type {HTMLElement} */ (links()[focused] ?? links().at(-1) ?? byId("frame")).focus();
}
