// Modal dialogs. The browser traps focus, closes on Escape and restores focus.

import { createButton, createSplitRow, h } from "./dom.js";

/** @import { Attributes, Child } from "./dom.js" */

/** Ignores the second tap of a double tap, which would hit the dialog that just opened. */
const DOUBLE_TAP_MS = 500;

/**
 * Opens a modal dialog that also closes on a backdrop click. It is removed from the DOM on close.
 * @param {Attributes} attributes
 * @param {...Child} content
 */
export function openModal(attributes, ...content) {
  const dialog = h("dialog", attributes, ...content);
  setTimeout(() => dialog.setAttribute("closedby", "any"), DOUBLE_TAP_MS);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Opens a dialog with a title and a Close button.
 * @param {string} title
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} content
 */
export function openPanel(title, attributes, ...content) {
  const dialog = openModal({ "aria-label": title, ...attributes }, h("div", { class: "stack" },
    createSplitRow(h("h2", {}, title), createButton("Close", () => dialog.close())), ...content));
  return dialog;
}

/**
 * Resolves to whether the user confirmed the deletion. A repeated Enter or a double tap cannot
 * confirm it.
 * @param {string} title
 * @param {...Child} content
 * @returns {Promise<boolean>}
 */
export function confirmDeletion(title, ...content) {
  const confirmButton = createButton("Delete", () => dialog.close("yes"),
    { class: "primary danger", "aria-disabled": "true" });
  const dialog = openModal({ "aria-label": title },
    h("div", { class: "stack" }, h("h2", {}, title), ...content,
      h("div", { class: "actions end" },
        createButton("Cancel", () => dialog.close(), { autofocus: true }), confirmButton)));
  setTimeout(() => (confirmButton.ariaDisabled = null), DOUBLE_TAP_MS);
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}
