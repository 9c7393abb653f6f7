// Which part of the picture is in view: panning and zooming, by pointer and by keyboard.

/** @import {Box} from "./layout.js" */

const [LEAST, MOST, READABLE, MARGIN] = [0.15, 2.5, 0.75, 24];

export const clamp = (
  /** @type {number} */ n,
  /** @type {number} */ low,
  /** @type {number} */ high,
) => Math.max(low, Math.min(high, n));

/** @param {Box} a @param {Box} b */
export const overlaps = (a, b) =>
  a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;

/** @param {Box} a @param {Box} b @returns {Box} */
function around(a, b) {
  const [x, y] = [Math.min(a.x, b.x), Math.min(a.y, b.y)];
  const width = Math.max(a.x + a.width, b.x + b.width) - x;
  return { x, y, width, height: Math.max(a.y + a.height, b.y + b.height) - y };
}

export class Camera {
  /** @param {HTMLElement} frame @param {() => void} onMove */
  constructor(frame, onMove) {
    this.frame = frame;
    this.onMove = onMove;
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    this.world = { width: 0, height: 0 };
    this.isDragged = false;
    this.listen();
  }

  /** @returns {Box} */
  get view() {
    const { x, y, scale, frame } = this;
    return { x, y, width: frame.clientWidth / scale, height: frame.clientHeight / scale };
  }

  /** The picture never leaves the view altogether. @param {number} x @param {number} y */
  moveTo(x, y) {
    const { width, height } = this.view;
    this.x = clamp(x, -0.9 * width, this.world.width - 0.1 * width);
    this.y = clamp(y, -0.9 * height, this.world.height - 0.1 * height);
    this.onMove();
  }

  /** @param {number} right @param {number} down in pixels */
  pan(right, down) {
    this.moveTo(this.x + right / this.scale, this.y + down / this.scale);
  }

  /** About a point of the frame. @param {number} factor */
  zoom(factor, left = this.frame.clientWidth / 2, top = this.frame.clientHeight / 2) {
    const old = this.scale;
    this.scale = clamp(old * factor, Math.min(old, this.leastScale), MOST);
    this.moveTo(this.x + left / old - left / this.scale, this.y + top / old - top / this.scale);
  }

  /** The whole picture can always be brought into view. */
  get leastScale() {
    return clamp(this.scaleFor({ x: 0, y: 0, ...this.world }), 1e-6, LEAST);
  }

  /** @param {Box} box */
  scaleFor({ width, height }) {
    const { clientWidth, clientHeight } = this.frame;
    return Math.min((clientWidth - 2 * MARGIN) / width, (clientHeight - 2 * MARGIN) / height);
  }

  /** What is too high is shown from its top. @param {Box} box */
  centre(box) {
    const { width, height } = this.view;
    const y = Math.min(box.y + (box.height - height) / 2, box.y - MARGIN / this.scale);
    this.moveTo(box.x + (box.width - width) / 2, y);
  }

  fit(least = this.leastScale) {
    const all = { x: 0, y: 0, ...this.world };
    this.scale = clamp(this.scaleFor(all), least, 1);
    this.centre(all);
  }

  /** Whether any of it can be seen. @param {Box} box */
  sees(box) {
    return overlaps(box, this.view);
  }

  /** Pans no further than it must. @param {Box} box */
  reveal(box) {
    const [{ x, y, width, height }, margin] = [this.view, MARGIN / this.scale];
    this.moveTo(
      Math.min(Math.max(x, box.x + box.width + margin - width), box.x - margin),
      Math.min(Math.max(y, box.y + box.height + margin - height), box.y - margin),
    );
  }

  /** Shows the first box, and each further one that leaves them readable. @param {Box[]} boxes */
  show(boxes) {
    const { view } = this;
    const box = boxes.reduce((some, each) =>
      this.scaleFor(around(some, each)) >= READABLE ? around(some, each) : some,
    );
    const isAcross = box.x >= view.x && box.x + box.width <= view.x + view.width;
    const isInside = isAcross && box.y >= view.y && box.y + box.height <= view.y + view.height;
    if (isInside && this.scale >= READABLE) return;
    const wanted = this.scale < READABLE ? 1 : this.scale;
    this.scale = clamp(this.scaleFor(box), READABLE, wanted);
    this.centre(box);
  }

  start() {
    this.fit(this.scaleFor({ x: 0, y: 0, ...this.world }) < 0.55 ? 0.9 : LEAST);
  }

  listen() {
    const frame = this.frame;
    /** @type {Map<number, [number, number]>} */ const pointers = new Map();
    const apart = () => {
      const [[ax, ay], [bx, by]] = [...pointers.values()];
      return Math.hypot(ax - bx, ay - by) || 1;
    };
    frame.onpointerdown = (event) => {
      if (!event.button) pointers.set(event.pointerId, [event.clientX, event.clientY]);
      this.isDragged = false;
    };
    addEventListener("pointermove", ({ pointerId, clientX, clientY }) => {
      const [x, y] = pointers.get(pointerId) ?? [clientX, clientY];
      if (Math.hypot(clientX - x, clientY - y) <= (this.isDragged ? 0 : 4)) return;
      const before = pointers.size === 2 && apart();
      pointers.set(pointerId, [clientX, clientY]);
      this.isDragged = true;
      if (before) this.zoom(apart() / before);
      else this.pan(x - clientX, y - clientY);
    });
    for (const type of /** @type {const} */ (["pointerup", "pointercancel"])) {
      addEventListener(type, (event) => pointers.delete(event.pointerId));
    }
    const onWheel = (/** @type {WheelEvent} */ event) => {
      event.preventDefault();
      const [{ left, top }, unit] = [frame.getBoundingClientRect(), event.deltaMode ? 20 : 1];
      const factor = 2 ** (-clamp(event.deltaY * unit, -60, 60) / 150);
      if (event.ctrlKey || event.metaKey)
        this.zoom(factor, event.clientX - left, event.clientY - top);
      else this.pan(event.deltaX * unit, event.deltaY * unit);
    };
    frame.addEventListener("wheel", onWheel, { passive: false });
  }
}
