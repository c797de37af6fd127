// Forms and their fields.

import { h, runExclusively, setChildren } from "./dom.js";
import { createErrorNotice } from "./notices.js";

/** @import { Field } from "../service/fields.js" */
/** @import { Child } from "./dom.js" */

/**
 * Creates a form that ignores submissions while one is pending, and renders errors in its
 * `.form-error` element.
 * @param {string} className
 * @param {() => unknown} onSubmit
 * @param {...(Child | Child[])} content
 */
export function createForm(className, onSubmit, ...content) {
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const errorContainer = element.querySelector(".form-error");
    errorContainer?.replaceChildren();
    try {
      await runExclusively(element, onSubmit);
    } catch (error) {
      if (!errorContainer) throw error;
      setChildren(errorContainer, createErrorNotice(error));
      errorContainer.scrollIntoView({ block: "nearest" });
    }
  }

  const element = h("form", { class: className, autocomplete: "off", onsubmit }, ...content);
  return element;
}

export const createErrorContainer = () => h("div", { class: "form-error" });

/**
 * @param {Record<string, string> | [string, string][]} choices Labels by value.
 * @param {string} value
 * @param {import("./dom.js").Attributes} attributes
 */
export function createSelect(choices, value, attributes) {
  const entries = Array.isArray(choices) ? choices : Object.entries(choices);
  return h("select", attributes, entries.map(([choice, label]) =>
    h("option", { value: choice, selected: choice === value }, label)));
}

/** @type {(label: string, control: HTMLElement, hint?: Child) => HTMLLabelElement} */
export const createLabelledField = (label, control, hint) =>
  h("label", { class: "field" }, label, control, hint && h("small", {}, hint));

/**
 * Creates controls that write to `values` on input. An empty control deletes its entry.
 * @param {Field[]} fields
 * @param {Record<string, string>} values
 */
export function createFieldGrid(fields, values) {
  return h("div", { class: "fields" }, fields.map((field) => {
    const { name, label, hint, placeholder, choices, isPercentage } = field;
    const value = values[name] ?? "";
    const control = choices
      ? createSelect(choices, value, { name })
      : h("input", { name, value, placeholder, spellcheck: "false" });
    control.addEventListener("input", () => {
      if (control.value.trim()) values[name] = choices ? control.value : control.value.trim();
      else delete values[name];
    });
    return createLabelledField(label,
      isPercentage ? h("span", { class: "with-unit" }, control, "%") : control, hint);
  }));
}
