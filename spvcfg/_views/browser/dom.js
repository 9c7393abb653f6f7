// Making elements. Whatever comes from the module goes in as text, never as markup.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tag @param {string} classes @param {...(Node | string)} children */
export function html(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  element.append(...children);
  return element;
}

/** Its text can be selected, and doing so is no click.
 * @param {string} classes @param {() => void} action @param {...(Node | string)} children */
export function button(classes, action, ...children) {
  const element = html("div", `choice ${classes}`, ...children);
  Object.assign(element, { tabIndex: 0, role: "button" });
  element.onclick = () => isSelecting(element) || action();
  element.onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    event.stopPropagation();
    action();
  };
  return element;
}

/** The first of a long list, and a button for more.
 * @template T @param {T[]} all @param {(each: T) => HTMLElement} make @returns {HTMLElement[]} */
export function some(all, make, most = 200) {
  const rest = all.slice(most);
  const more = button("more", () => more.replaceWith(...some(rest, make)), `${rest.length} more`);
  return [...all.slice(0, most).map(make), ...(rest.length ? [more] : [])];
}

/** @param {Node} element */
export function isSelecting(element) {
  const selection = getSelection();
  return Boolean(selection && !selection.isCollapsed && selection.containsNode(element, true));
}

/** @param {...(string | false | null | undefined)} names */
export const classes = (...names) => names.filter(Boolean).join(" ");
