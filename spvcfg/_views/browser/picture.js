// Draws the part of a layout that is in view, so that a large function costs no more than a small.

import { Camera, clamp, overlaps } from "./camera.js";
import { byId, classes, svg } from "./dom.js";
import { CHARACTER, HEAD, LINE } from "./layout.js";
import { Block, graver, signOf } from "./model.js";
import { Overview } from "./overview.js";

/**
 * @import {Point} from "./layers.js"
 * @import {Box, Layout, Route, Shape} from "./layout.js"
 * @import {Construct, Edge} from "./model.js"
 * @typedef {{selected?: Block, lit: Block[], targets: Block[], edges: Edge[],
 *   frames: Construct[], paths: Map<number, string>}} Highlights
 * @typedef {{select: (block: Block) => void, toggle: (construct: Construct) => void,
 *   follow: (edge: Edge) => void}} Actions
 */

/** With rounded corners, and pressed into a region, so that wires which share a lane there are equal.
 * @param {Point[]} points @param {Box} region */
function pathOf(points, { x, y, width, height }) {
  /** @type {Point[]} */ const kept = [];
  for (const point of points) {
    const [a, b] = [clamp(point[0], x, x + width), clamp(point[1], y, y + height)].map(Math.round);
    const isOut = a <= x || a >= x + width || b <= y || b >= y + height;
    const [last, before] = [kept[kept.length - 1], kept[kept.length - 2]];
    if (before && ((before[0] === a && last[0] === a) || (before[1] === b && last[1] === b)))
      kept.pop();
    if (kept.length === 1 && isOut && (last[1] === y || last[1] === y + height) && last[1] === b)
      kept.pop();
    if (!kept.length || `${kept[kept.length - 1]}` !== `${[a, b]}`) kept.push([a, b]);
  }
  const near = (/** @type {Point} */ [a, b], /** @type {Point} */ [c, d]) =>
    `${a + clamp((c - a) / 2, -5, 5)} ${b + clamp((d - b) / 2, -5, 5)}`;
  const corner = (/** @type {Point} */ point, /** @type {number} */ n) =>
    `L${near(point, kept[n])}Q${point} ${near(point, kept[n + 2])}`;
  return kept.length < 2
    ? ""
    : `M${kept[0]}${kept.slice(1, -1).map(corner).join("")}L${kept[kept.length - 1]}`;
}

/** @param {Edge} edge */
export const aboutEdge = ({ label, kind, change }) =>
  [label, kind === "forward" ? "" : kind, change].filter(Boolean).join(", ");

const SMALLEST_TEXT = 0.15; // at a lower zoom there are too many labels, and none can be read

export class Picture {
  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    this.camera = new Camera(byId("frame"), () => this.update());
    this.overview = new Overview(this.camera);
    /** @type {?Layout} */ this.layout = null;
    /** @type {Highlights} */ this.highlights = {
      lit: [],
      targets: [],
      edges: [],
      frames: [],
      paths: new Map(),
    };
    /** @type {?Box} what has been drawn */ this.region = null;
    this.isSketch = false;
    /** As given, an edge that the repair would reroute must not look like a fault. */
    this.showsChanges = false;
    this.seesSelection = false;
    /** @type {{title: Element, shape: Box, place: number}[]} of the open constructs that are drawn */ this.titles =
      [];
    new ResizeObserver(() => this.keepingSelection(() => {})).observe(byId("frame"));
  }

  get selection() {
    const { selected } = this.highlights;
    return selected && this.layout?.func === selected.func
      ? this.layout.shapeOf(selected)
      : undefined;
  }

  /** If the selection was in view before the change, it is afterwards. @param {() => void} change */
  keepingSelection(change) {
    const wasSeen = this.seesSelection;
    change();
    if (wasSeen && this.selection) this.camera.reveal(this.selection);
    this.redraw();
  }

  /** @param {Layout} layout */
  use(layout) {
    this.layout = layout;
    this.camera.world = layout;
    this.region = null;
  }

  redraw() {
    this.region = null;
    if (this.layout) this.overview.draw(this.layout, this.highlights.selected);
    this.update();
  }

  update() {
    const [{ view, scale }, old] = [this.camera, this.region];
    const isAcross = old && view.x >= old.x + 20 && view.x + view.width <= old.x + old.width - 20;
    const isDrawn =
      isAcross && view.y >= old.y + 20 && view.y + view.height <= old.y + old.height - 20;
    if ((!isDrawn || this.isSketch !== scale < SMALLEST_TEXT) && this.layout) {
      this.isSketch = byId("world").classList.toggle("sketch", scale < SMALLEST_TEXT);
      const [x, y] = [view.x - view.width / 2, view.y - view.height / 2].map(Math.round);
      this.region = {
        x,
        y,
        width: Math.round(2 * view.width),
        height: Math.round(2 * view.height),
      };
      this.draw(this.layout, this.region);
    }
    byId("world").setAttribute("transform", `scale(${scale}) translate(${-view.x} ${-view.y})`);
    for (const { title, shape, place } of this.titles) {
      const room = shape.width - CHARACTER * (title.textContent?.length ?? 0) - 12;
      title.setAttribute("x", `${6 + clamp(view.x - shape.x, 0, room)}`);
      // The titles of the frames that a finding names stay in view, one below the other.
      const down = place < 0 ? 0 : clamp(view.y + place * LINE - shape.y, 0, shape.height - HEAD);
      title.setAttribute("y", `${LINE + 1 + down}`);
    }
    this.seesSelection = Boolean(this.selection && this.camera.sees(this.selection));
    this.overview.update();
  }

  /** @param {Layout} layout @param {Box} region */
  draw(layout, region) {
    const shapes = layout.shapes.filter((shape) => overlaps(shape, region));
    /** @type {Map<string, {route: Route, look: string, d: string}>} */ const paths = new Map();
    const lit = new Set(this.highlights.edges);
    for (const route of layout.routes) {
      const { edge, points } = route;
      const isAside = [
        (/** @type {Point} */ p) => p[1] < region.y,
        (/** @type {Point} */ p) => p[1] > region.y + region.height,
      ];
      const d = isAside.some((is) => points.every(is)) ? "" : pathOf(points, region);
      const isUpward = points[points.length - 1][1] < points[0][1];
      const marks = [edge.severity, this.showsChanges && edge.change, lit.has(edge) && "lit"];
      const look = classes("edge", isUpward && "back", ...marks);
      if (d) paths.set(look + d, { route, look, d });
    }
    const rank = (/** @type {string} */ look) =>
      Number(/error|warning/.test(look)) * 2 + Number(/lit/.test(look));
    this.titles = [];
    const world = document.createDocumentFragment();
    for (const shape of shapes) if (shape.isOpen) world.append(this.drawShape(shape));
    for (const { route, look, d } of [...paths.values()].sort(
      (a, b) => rank(a.look) - rank(b.look),
    )) {
      world.append(this.drawEdge(route, look, d));
    }
    for (const shape of shapes) if (!shape.isOpen) world.append(this.drawShape(shape));
    // A title that stays in view slides over the frames and blocks inside its own.
    for (const { title, shape, place } of this.titles)
      if (place >= 0)
        world.append(
          svg("g", { class: "named", transform: `translate(${shape.x} ${shape.y})` }, title),
        );
    byId("world").replaceChildren(world);
  }

  /** @param {Element} element @param {() => void} action */
  onClick(element, action) {
    element.addEventListener("click", () => this.camera.isDragged || action());
    return element;
  }

  /** @param {Route} route @param {string} look @param {string} d */
  drawEdge({ edge, points, isFanned }, look, d) {
    const [{ source, target }, about, end] = [edge, aboutEdge(edge), points[points.length - 1]];
    const [x, y] = isFanned ? [end[0] + 7, end[1] - 3] : [points[0][0] + 4, points[0][1] + 11];
    const isOwn = this.layout?.shapeOf(source).item === source;
    const label = edge.label.length > 16 ? `${edge.label.slice(0, 15)}…` : edge.label;
    const group = svg(
      "g",
      { class: look, "data-edge": `${source.id} ${target.id}` },
      svg("title", {}, `${source.data.title} → ${target.data.title}${about && ` (${about})`}`),
      svg("path", { class: "grip", d }),
      svg("path", { class: "wire", d }),
      svg("path", { class: "head", d: `M${end}l-4 -7h8z` }),
      svg(
        "text",
        { x, y },
        isOwn && !this.isSketch
          ? `${this.showsChanges ? signOf(edge.change) : ""}${label}`.trim()
          : "",
      ),
    );
    return this.onClick(group, () => this.actions.follow(edge));
  }

  /** @param {Shape} shape */
  drawShape({ x, y, width, height, item, lines, isOpen }) {
    const { selected, lit, targets, frames, paths } = this.highlights;
    const texts = (this.isSketch ? [] : lines).map((line, n) =>
      svg("text", { x: isOpen ? 6 : 10, y: LINE * (n + 1) + 1 }, line),
    );
    const group = svg(
      "g",
      { transform: `translate(${x} ${y})` },
      svg("rect", { width, height, rx: 5 }),
    );
    if (item instanceof Block) {
      const { title, name, can_run } = item.data;
      const severity = item.findings.map((finding) => finding.severity).reduce(graver, "");
      const marks = [
        item === selected && "selected",
        lit.includes(item) && "lit",
        item.data.change,
        item.data.flow && "varying",
        item.data.branch && "divergent",
        item.convergent.size > 0 && "convergent",
      ];
      const isTarget = targets.includes(item);
      group.setAttribute(
        "class",
        classes("node", severity, !can_run && "dead", isTarget && "target", ...marks),
      );
      group.setAttribute("data-block", `${item.id}`);
      group.append(
        svg("title", {}, [title, name, !can_run && "never runs"].filter(Boolean).join("\n")),
        ...texts,
      );
      if (paths.has(item.id))
        group.append(svg("text", { class: "path", x: width, y: -8 }, paths.get(item.id) ?? ""));
      if (isTarget)
        group.append(svg("text", { class: "tag", x: width / 2 + 8, y: -4 }, "may go here"));
      return this.onClick(group, () => this.actions.select(item));
    }
    const place = frames.indexOf(item);
    if (isOpen && texts[0])
      this.titles.push({ title: texts[0], shape: { x, y, width, height }, place });
    const holds = !isOpen && selected && this.layout?.shapeOf(selected).item === item;
    const change = item.data?.change ?? (!isOpen && item.hasChange && "changed");
    const marks = [
      change,
      item.flow && "varying",
      !isOpen && item.severity,
      holds && "selected",
      place >= 0 && "named",
    ];
    group.setAttribute(
      "class",
      classes("construct", isOpen ? "open" : "closed", item.data?.kind, ...marks),
    );
    group.setAttribute("data-construct", item.key);
    const facts = [
      item.title,
      ...(item.data?.facts ?? []),
      ...(item.data?.was ?? []),
      `click to ${isOpen ? "close" : "open"}`,
    ];
    const area = svg("rect", { class: "grip", width, height: isOpen ? HEAD : height });
    const handle = svg(
      "g",
      { class: "handle" },
      svg("title", {}, facts.join("\n")),
      area,
      ...texts,
    );
    group.append(this.onClick(handle, () => this.actions.toggle(item)));
    return group;
  }
}
