// The whole function in a strip beside the picture, with the view marked. A click goes there.

import { byId } from "./dom.js";
import { Block } from "./model.js";

/** @import {Camera} from "./camera.js" @import {Layout} from "./layout.js" */

export class Overview {
  /** @param {Camera} camera */
  constructor(camera) {
    this.camera = camera;
    this.strip = byId("overview");
    this.across = 1;
    this.down = 1;
    const goTo = (/** @type {PointerEvent} */ event) => {
      const [{ left, top }, { width, height }] = [this.strip.getBoundingClientRect(), camera.view];
      const [x, y] = [(event.clientX - left) / this.across, (event.clientY - top) / this.down];
      if (event.buttons) camera.moveTo(x - width / 2, y - height / 2);
    };
    this.strip.onpointermove = goTo;
    this.strip.onpointerdown = (event) => {
      this.strip.setPointerCapture(event.pointerId);
      goTo(event);
    };
  }

  /** Width and height have scales of their own, since functions are far higher than wide.
   * @param {Layout} layout @param {Block} [selected] */
  draw(layout, selected) {
    const canvas = /** @type {HTMLCanvasElement} */ (this.strip.firstElementChild);
    const [{ clientWidth, clientHeight }, ratio] = [this.strip, devicePixelRatio];
    Object.assign(canvas, { width: clientWidth * ratio, height: clientHeight * ratio });
    this.across = clientWidth / layout.width;
    this.down = Math.min(clientHeight / layout.height, 2 * this.across);
    const [pen, style] = [canvas.getContext("2d"), getComputedStyle(this.strip)];
    /** @type {Map<string, Path2D>} in the order of painting */
    const paths = new Map(
      ["loop", "line", "added", "warning", "error", "accent"].map((c) => [c, new Path2D()]),
    );
    for (const shape of layout.shapes) {
      const { x, y, width, height, item, isOpen } = shape;
      const isBlock = item instanceof Block;
      const fault = isBlock ? item.findings[0]?.severity : item.severity;
      const mark = fault || ((isBlock ? item.data.change : item.hasChange) ? "added" : "");
      const special = selected && layout.shapeOf(selected) === shape ? "accent" : mark;
      const colour = isOpen ? !isBlock && item.data?.kind === "loop" && "loop" : special || "line";
      const least = special && !isOpen ? 4 : 0.5;
      const size = [Math.max(width * this.across, least), Math.max(height * this.down, least)];
      if (colour) paths.get(colour)?.rect(x * this.across, y * this.down, size[0], size[1]);
    }
    pen?.scale(ratio, ratio);
    for (const [colour, path] of pen ? paths : []) {
      Object.assign(pen ?? {}, {
        fillStyle: style.getPropertyValue(`--${colour}`),
        globalAlpha: colour === "loop" ? 0.2 : 1,
      });
      pen?.fill(path);
    }
  }

  update() {
    const { x, y, width, height } = this.camera.view;
    Object.assign(byId("window").style, {
      left: `${x * this.across}px`,
      top: `${y * this.down}px`,
      width: `${Math.max(width * this.across, 6)}px`,
      height: `${Math.max(height * this.down, 6)}px`,
    });
  }
}
