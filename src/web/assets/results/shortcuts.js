// Keyboard shortcuts, and keeping the focus while controls are rendered again.

import { createButton, setChildren } from "../ui/dom.js";

/** @import { Attributes, Child } from "../ui/dom.js" */

/** @type {Record<string, string>} */
const KEY_LABELS = { ArrowLeft: "←", ArrowRight: "→" };

/**
 * Creates a button that `key` clicks, and that displays that key.
 * @type {(label: string, key: string, onClick: () => unknown, extra?: Attributes) => HTMLElement}
 */
export const createShortcutButton = (label, key, onClick, extra) => createButton(label, onClick,
  { "aria-keyshortcuts": key, "data-key": KEY_LABELS[key] ?? key, "data-action": key, ...extra });

// A key clicks its button in the topmost dialog, or else on the page. A letter does not repeat.
addEventListener("keydown", (event) => {
  const { key = "", target, altKey, ctrlKey, metaKey, repeat } = event;
  const isArrow = key in KEY_LABELS;
  const keyConsumers = isArrow ? "input, select, .scroll" : "input, select";
  if (altKey || ctrlKey || metaKey || (repeat && !isArrow)
    || (target instanceof Element && target.matches(keyConsumers))) return;
  const root = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  const button = [...root.querySelectorAll("button")].find((candidate) =>
    candidate.ariaKeyShortcuts?.toLowerCase() === key.toLowerCase()
    && candidate.checkVisibility());
  if (!button) return;
  event.preventDefault();
  button.click();
});

// The second click of a double click would answer for the row that has replaced the clicked one.
addEventListener("click", (event) => {
  const { target, detail: clickCount } = event;
  const isAnswer = target instanceof Element
    && target.matches("[data-action]:not([data-action^=Arrow], [data-action=U])");
  if (isAnswer && clickCount === 2) event.stopPropagation();
}, { capture: true });

/**
 * Replaces the children of `container`. If they had the focus, it goes to the control with the same
 * data-action and index, or else to `container`.
 * @param {HTMLElement} container Must be focusable.
 * @param {...(Child | Child[])} children
 */
export function replaceKeepingFocus(container, ...children) {
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  const hadFocus = container.contains(focused);
  const listControls = () => /** @type {HTMLElement[]} */ (
    [...container.querySelectorAll(`[data-action="${focused.dataset.action}"]`)]);
  const index = listControls().indexOf(focused);
  setChildren(container, ...children);
  if (hadFocus) (listControls()[index] ?? container).focus({ preventScroll: true });
}
