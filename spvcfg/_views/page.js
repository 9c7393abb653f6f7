"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];
const svg = document.querySelector("#picture svg");
const view = svg.viewBox.baseVal;
const whole = { x: view.x, y: view.y, width: view.width, height: view.height };
const blocksOf = (finding) => finding.dataset.blocks.split(" ");

function pointAt(x, y) {
  return new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
}

function zoom(factor, around = { x: view.x + view.width / 2, y: view.y + view.height / 2 }) {
  view.x = around.x + (view.x - around.x) * factor;
  view.y = around.y + (view.y - around.y) * factor;
  view.width *= factor;
  view.height *= factor;
}

function bringIntoView(node) {
  const box = node.getBoundingClientRect();
  const frame = svg.getBoundingClientRect();
  if (box.left > frame.left && box.right < frame.right && box.top > frame.top && box.bottom < frame.bottom) return;
  const centre = pointAt(box.x + box.width / 2, box.y + box.height / 2);
  view.x = centre.x - view.width / 2;
  view.y = centre.y - view.height / 2;
}

function light(blocks, findings) {
  const nodes = blocks.map((block) => document.getElementById(block.dataset.node));
  for (const element of all(".lit")) element.classList.remove("lit");
  for (const element of [...blocks, ...nodes, ...findings]) element.classList.add("lit");
  findings[0]?.scrollIntoView({ block: "nearest" });
  if (nodes.length) bringIntoView(nodes[0]);
}

function lightBlocks(blocks) {
  const ids = new Set(blocks.map((block) => block.dataset.block));
  light(blocks, all(".finding").filter((finding) => blocksOf(finding).some((id) => ids.has(id))));
}

for (const finding of all(".finding")) {
  finding.addEventListener("click", () => {
    light(blocksOf(finding).flatMap((id) => all(`.block[data-block="${id}"]`)), [finding]);
    all(`#listing [data-offset="${finding.dataset.offset}"]`)[0]?.scrollIntoView({ block: "center", inline: "start" });
  });
}
for (const block of all(".block")) block.addEventListener("click", () => lightBlocks([block]));

let grabbed = null;
let travelled = 0;
for (const node of all(".node")) {
  node.addEventListener("click", () => {
    if (travelled > 4) return; // the end of a drag
    const blocks = all(`.block[data-node="${node.id}"]`);
    lightBlocks(blocks);
    blocks[0]?.scrollIntoView({ block: "center", inline: "start" });
  });
}
svg.addEventListener("pointerdown", (event) => {
  grabbed = pointAt(event.clientX, event.clientY);
  travelled = 0;
});
window.addEventListener("pointerup", () => (grabbed = null));
window.addEventListener("pointermove", (event) => {
  if (!grabbed) return;
  const now = pointAt(event.clientX, event.clientY);
  travelled += Math.abs(event.movementX) + Math.abs(event.movementY);
  view.x += grabbed.x - now.x;
  view.y += grabbed.y - now.y;
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  zoom(event.deltaY > 0 ? 1.15 : 1 / 1.15, pointAt(event.clientX, event.clientY));
}, { passive: false });
document.getElementById("zoom-in").addEventListener("click", () => zoom(1 / 1.4));
document.getElementById("zoom-out").addEventListener("click", () => zoom(1.4));
document.getElementById("fit").addEventListener("click", () => Object.assign(view, whole));
