// Searching ids, names, lines of source and instructions.

import { button, byId, html, some } from "./dom.js";

/**
 * @import {Description, Version} from "./model.js"
 * @typedef {Record<string, number>} Match a row, or a line
 */

const HOLDS_SOURCE = /^(\S+ = OpString|OpSource)/;

/** Definitions come first: of the id, and then of whatever has the name.
 * @param {Version} version @param {Description["lines"]} lines @param {string} query
 * @returns {Match[]} */
function matches({ data: { rows, functions }, definitions }, lines, query) {
  const [text, id] = [query.toLowerCase(), query.replace(/^%/, "")];
  const has = (/** @type {?string} */ each) => each?.toLowerCase().includes(text);
  const named = functions.flatMap((each) => [each, ...each.blocks]);
  const defining = new Set([
    definitions.get(`%${id}`) ?? -1,
    ...named.filter((each) => `${each.id}` === id).map((each) => each.rows[0]),
    ...named.filter((each) => has(each.name)).map((each) => each.rows[0]),
  ]);
  const quoted = [...lines.keys()].filter((line) => has(lines[line][2]));
  const using = [...rows.keys()].filter(
    (row) =>
      has(rows[row]) && !defining.has(row) && !(quoted.length && HOLDS_SOURCE.test(rows[row])),
  );
  return [
    ...[...defining].filter((row) => row >= 0).map((row) => ({ row })),
    ...quoted.map((line) => ({ line })),
    ...using.map((row) => ({ row })),
  ];
}

/** @param {Version} version @param {Description["lines"]} lines @param {string} query
 * @param {(place: Match) => void} go */
export function listMatches(version, lines, query, go) {
  const found = query ? matches(version, lines, query) : [];
  const entry = (/** @type {Match} */ place) => {
    const [file, line, text] = lines[place.line] ?? ["", 0, version.data.rows[place.row]];
    const around = [version.funcAt(place.row), version.blockAt(place.row)];
    const titles = around.flatMap((each) => each?.data.title ?? []);
    const where = "line" in place ? `${file}:${line}` : titles.join(", ");
    return button("match", () => go(place), text.trim().slice(0, 200), html("small", "", where));
  };
  const count = html("p", "", `${found.length.toLocaleString("en")} found`);
  byId("matches").replaceChildren(...(query ? [count, ...some(found, entry, 50)] : []));
  return found;
}
