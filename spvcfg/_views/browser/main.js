// Ties the buttons and keys to the reader.

import { byId } from "./dom.js";
import { Reader } from "./reader.js";
import { listMatches } from "./search.js";
import { listenToSplitters } from "./splitters.js";

const reader = new Reader(JSON.parse(byId("description").textContent ?? ""));
const { camera } = reader.picture;
const search = /** @type {HTMLInputElement} */ (byId("search"));
const functions = /** @type {HTMLSelectElement} */ (byId("functions"));

/** @param {number} by */
function stepBlock(by) {
  const blocks = reader.func?.blocks ?? [];
  reader.select(blocks[reader.block ? reader.block.order + by : 0]);
}

/** Through the changes while a repair is shown, and else through the findings. @param {number} by */
function stepList(by) {
  const kind = byId("review").hidden ? "finding" : "change";
  const all = kind === "change" ? reader.description.review?.changes : reader.version.data.findings;
  const count = all?.length ?? 0;
  if (count) reader.go({ [kind]: (Math.max(reader.last[kind], -by) + by + count) % count });
}

/** @param {number} by */
function stepChain(by) {
  const { finding } = reader.last;
  const step = reader.last.step + by;
  if (reader.version.data.findings[finding]?.chain[step]) reader.go({ finding, step });
}

function toggleAround() {
  const shown = reader.block && reader.picture.layout?.shapeOf(reader.block).item;
  const construct = shown && ("items" in shown ? shown : shown.parent);
  if (construct?.parent) reader.setOpen([construct], construct === shown, construct);
}

/** @param {string} name */
function showPane(name) {
  document.body.dataset.pane = name;
  for (const tab of byId("tabs").children) tab.ariaPressed = `${tab.id === `to-${name}`}`;
}

/** @type {Record<string, () => void>} */
const clicks = {
  back: () => history.back(),
  forward: () => history.forward(),
  before: () => reader.switchTo(reader.before),
  after: () => reader.switchTo(reader.after),
  "zoom-in": () => camera.zoom(1.4),
  "zoom-out": () => camera.zoom(1 / 1.4),
  fit: () => reader.fit(),
  "open-all": () => reader.setOpen(reader.func?.constructs ?? [], true),
  "close-all": () => reader.setOpen(reader.func?.constructs ?? [], false),
  "to-findings": () => showPane("findings"),
  "to-listing": () => showPane("listing"),
  "to-source": () => showPane("source"),
};
for (const [id, action] of Object.entries(clicks)) byId(id).onclick = action;

/** @type {Record<string, () => void>} */
const keys = {
  "/": () => search.select(),
  "+": clicks["zoom-in"],
  "=": clicks["zoom-in"],
  "-": clicks["zoom-out"],
  f: clicks.fit,
  j: () => stepBlock(1),
  k: () => stepBlock(-1),
  n: () => stepList(1),
  N: () => stepList(-1),
  ".": () => stepChain(1),
  ",": () => stepChain(-1),
  Escape: () => reader.leaveFinding(),
  u: () => reader.select(reader.block?.ins[0]?.source),
  o: toggleAround,
  r: () => reader.switchTo(reader.version === reader.after ? reader.before : reader.after),
};
/** @type {Record<string, [number, number]>} */
const pans = {
  ArrowLeft: [-80, 0],
  ArrowRight: [80, 0],
  ArrowUp: [0, -80],
  ArrowDown: [0, 80],
  PageUp: [0, -500],
  PageDown: [0, 500],
};

addEventListener("keydown", (event) => {
  const [{ key }, target] = [event, /** @type {Element} */ (event.target)];
  if (event.ctrlKey || event.metaKey || event.altKey || target.matches("input")) return;
  if (event.defaultPrevented) return;
  if (key === "Escape" && document.querySelector(":popover-open")) return;
  if (key in pans && !target.closest(".pane, select")) camera.pan(...pans[key]);
  else if (/^[1-9]$/.test(key)) reader.select(reader.block?.outs[Number(key) - 1]?.target);
  else if (Object.hasOwn(keys, key)) keys[key]();
  else return;
  event.preventDefault();
});

let nextMatch = 0;
const findMatches = () =>
  listMatches(reader.version, reader.description.lines, search.value.trim(), (place) =>
    reader.go(place),
  );
reader.onVersion = findMatches;
search.oninput = () => {
  nextMatch = 0;
  findMatches();
  showPane("findings");
};
search.onkeydown = (/** @type {KeyboardEvent} */ { key }) => {
  if (key === "Escape") search.value = "";
  const places = key === "Enter" || key === "Escape" ? findMatches() : [];
  if (places.length) reader.go(places[nextMatch++ % places.length]);
  if (key === "Escape") byId("frame").focus();
};
functions.onchange = () => reader.go({ function: Number(functions.value) });
listenToSplitters();
matchMedia("(prefers-color-scheme: dark)").onchange = () => reader.picture.redraw();

const { title } = reader.description;
byId("title").textContent = title.length > 28 ? `…${title.slice(-27)}` : title;
byId("title").title = title;
document.title = `${title} - spvcfg`;
byId("versions").hidden = !reader.after;
showPane("findings");
if (!location.hash && reader.before.data.findings[0]?.function === reader.description.first) {
  history.replaceState(history.state, "", "#finding=0");
}
reader.load();
