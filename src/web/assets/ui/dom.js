// DOM construction. A string child always becomes a text node and no module parses HTML, so
// user-supplied names and ids cannot inject markup.

/** @typedef {Node | string | false | null | undefined} Child Absent children are skipped. */
/** @typedef {Record<string, string | number | boolean | undefined | Listener>} Attributes */
/** @typedef {(event: any) => unknown} Listener */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes `onclick` and the like take listeners; `--name` sets a CSS
 *   variable, which the Content-Security-Policy allows where it forbids a style attribute.
 * @param {...(Child | Child[])} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  setChildren(element, ...children);
  return element;
}

/** @param {(Child | Child[])[]} children */
const filterChildren = (children) =>
  children.flat().filter((child) => child != null && child !== false);

/**
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function setChildren(element, ...children) {
  element.replaceChildren(...filterChildren(children));
}

const FOCUSABLE_SELECTOR = "a, button, input, select, summary";

/**
 * Replaces the children of an element that is rendered repeatedly. Does nothing if the content is
 * equal. Otherwise it restores focus to the control with the same aria-label, preferably at the
 * same index. If that control is gone, `element` gets the focus, so that Enter does nothing.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
export function updateChildren(element, ...children) {
  const updated = /** @type {Element} */ (element.cloneNode());
  setChildren(updated, ...children);
  if (updated.isEqualNode(element)) return;
  const listControls = () =>
    /** @type {HTMLElement[]} */ ([...element.querySelectorAll(FOCUSABLE_SELECTOR)]);
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const focusIndex = listControls().indexOf(focused);
  element.replaceChildren(...updated.childNodes);
  if (focusIndex < 0) return;
  const controls = listControls();
  const control = [controls[focusIndex], ...controls]
    .find((candidate) => candidate?.ariaLabel === focused.ariaLabel);
  if (!control) element.setAttribute("tabindex", "-1");
  (control ?? /** @type {HTMLElement} */ (element)).focus({ preventScroll: true });
}

/**
 * Creates a button that ignores clicks while `onClick` is pending or it is `aria-disabled`.
 * @param {Child | Child[]} label
 * @param {() => unknown} onClick
 * @param {Attributes} [attributes]
 */
export function createButton(label, onClick, attributes) {
  const onclick = () => element.ariaDisabled === "true" || runExclusively(element, onClick);
  const element = h("button", { type: "button", onclick, ...attributes }, label);
  return element;
}

/**
 * Runs `task` with `aria-busy` set on `element`. Does nothing if it is already set.
 * @param {Element} element
 * @param {() => unknown} task
 */
export async function runExclusively(element, task) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await task();
  } finally {
    element.ariaBusy = null;
  }
}

/** @type {(label: Child | Child[], kind?: string) => HTMLSpanElement} */
export const createTag = (label, kind = "") => h("span", { class: `tag ${kind}` }, label);

/** @param {...(Child | Child[])} content */
export const createMutedText = (...content) => h("span", { class: "muted" }, ...content);

/** @param {...(Child | Child[])} content */
export const createActionBar = (...content) => h("div", { class: "actions" }, ...content);

/** @param {...(Child | Child[])} content */
export const createSplitRow = (...content) => h("div", { class: "split-row" }, ...content);

/** @param {...(Child | Child[])} content */
export const createCard = (...content) => h("section", { class: "card stack" }, ...content);

/** @param {...(Child | Child[])} content */
export const createRowHeader = (...content) => h("th", { scope: "row" }, ...content);

/** @type {(summary: Child | Child[], content: Child, open?: boolean) => HTMLDetailsElement} */
export const createDetails = (summary, content, open = false) =>
  h("details", { open }, h("summary", {}, summary), content);

/**
 * Creates a table in a horizontally scrollable container.
 * @param {string} label
 * @param {Child[]} headers A string becomes a <th>.
 * @param {HTMLTableRowElement[]} rows
 */
export function createTable(label, headers, rows) {
  const cells = headers.map((cell) => (typeof cell === "string" ? h("th", {}, cell) : cell));
  return h("div", { class: "scroll", role: "group", "aria-label": label },
    h("table", {}, h("thead", {}, h("tr", {}, cells)), h("tbody", {}, rows)));
}

/**
 * Creates an inline list of name-value pairs.
 * @param {Record<string, Child>} values Absent values are skipped.
 */
export function createDefinitionList(values) {
  return h("dl", { class: "properties" }, Object.entries(values).map(([name, value]) =>
    value ? h("div", {}, h("dt", {}, name), h("dd", {}, value)) : null));
}

/**
 * Sets document.title and returns the page's <h1>.
 * @param {string} text
 */
export function createPageTitle(text) {
  document.title = `${text} · rgraph`;
  return h("h1", {}, text);
}

/**
 * Saves `content` as a download. A direct link to the API could not send the Authorization header.
 * @param {BlobPart} content
 * @param {string} name
 */
export function saveFile(content, name) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000); // some browsers read the URL lazily
}
