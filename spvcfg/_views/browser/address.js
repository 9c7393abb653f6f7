// The selection lives in the address, so that a link, a reload, and back and forward keep it.

import { byId } from "./dom.js";

export class Address {
  /** @param {Record<string, number>} place @param {boolean} isAfter */
  static of(place, isAfter) {
    const pairs = Object.entries(place).map(([name, value]) => `${name}=${value}`);
    return `#${[...(isAfter ? ["after"] : []), ...pairs].join("&")}`;
  }

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    this.depth = -1; // how many of the page's own entries lie behind this one
    this.arrive();
    addEventListener("popstate", () => {
      this.arrive();
      onChange();
    });
  }

  /** An entry that the reader has typed has no state yet. */
  arrive() {
    this.depth = history.state?.depth ?? this.depth + 1;
    if (!history.state) history.replaceState({ depth: this.depth }, "");
    /** @type {HTMLButtonElement} */ (byId("back")).disabled = this.depth === 0;
  }

  /** @param {string} address */
  go(address) {
    if (address !== location.hash) history.pushState({ depth: this.depth + 1 }, "", address || "#");
    this.arrive();
    this.onChange();
  }

  get isAfter() {
    return new URLSearchParams(location.hash.slice(1)).has("after");
  }

  /** Anything but a whole number counts as -1. @param {string} name */
  number(name) {
    const text = new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
    return /^\d{1,10}$/.test(text) ? Number(text) : -1;
  }
}
