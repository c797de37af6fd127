// The score histogram with a draggable threshold. The handle is an invisible range input over the
// bars, which gives native mouse, touch, keyboard and screen reader support.

import { parseInput } from "../service/fields.js";
import {
  createActionBar, createButton, createCard, createMutedText, createSplitRow, h, setChildren,
} from "../ui/dom.js";
import { formatCount, formatInteger, formatPercent, formatScore } from "../ui/format.js";
import { updateQuery } from "../ui/navigation.js";

/** @import { Histogram, Result } from "../service/types.js" */
/** @import { Cutoff } from "./cutoff.js" */

/** The slider snaps to bin edges, so the bins above it sum to the flagged row count. */
export const HISTOGRAM_OPTIONS = { bins: 200, min: 0, max: 1 };

const TICKS = ["0 typical", "0.25", "score 0.5", "0.75", "outlying 1"];

/** @param {number[]} counts */
const sumCounts = (counts) => counts.reduce((total, rows) => total + rows, 0);

/** @param {{threshold?: number, top?: number}} cutoff Empty resets to the job's threshold. */
const applyCutoff = ({ threshold, top }) => updateQuery({ threshold, top }, { replace: true });

/**
 * Bar heights are logarithmic: on a linear scale the outliers' bins would be invisible.
 * @param {Histogram} histogram
 * @param {HTMLInputElement} slider
 */
function createChart(histogram, slider) {
  const counts = Array.from({ length: HISTOGRAM_OPTIONS.bins / 2 }, (_, bar) =>
    sumCounts(histogram.counts.slice(2 * bar, 2 * bar + 2)));
  const maxCount = Math.max(...counts, 1);
  /** @param {number} rows */
  const computeBarHeight = (rows) => Math.log1p(rows) / Math.log1p(maxCount);
  const decades = Array.from({ length: String(maxCount).length }, (_, power) => 10 ** power);
  // The bars are rendered twice. The second set has the alert colour and is clipped at the
  // threshold.
  const createBars = (/** @type {string} */ kind) =>
    h("div", { class: kind }, counts.map((rows) => h("i", { "--height": computeBarHeight(rows) })));

  return h("div", { class: "chart" },
    h("div", { "aria-hidden": "true" },
      decades.map((rows) =>
        h("span", { class: "level", "--height": computeBarHeight(rows) }, formatInteger(rows))),
      createBars("bars"),
      createBars("bars above"),
      h("div", { class: "axis" },
        TICKS.map((tick) => h("span", {}, tick)))),
    slider,
    h("div", { class: "handle" }));
}

/** The fields whose text has been typed but not yet applied. @type {WeakSet<HTMLInputElement>} */
const editedFields = new WeakSet();

/**
 * Leaves the field alone while the user edits it, and keeps a selected text selected.
 * @type {(field: HTMLInputElement, value: number) => void}
 */
function setFieldValue(field, value) {
  if (editedFields.has(field) || field.value === String(value)) return;
  const isSelected = field.matches(":focus") && field.selectionStart !== field.selectionEnd;
  field.value = String(value);
  field.setCustomValidity("");
  if (isSelected) field.select();
}

/**
 * Creates an input that sets the cutoff. "Auto" or an empty value resets it.
 * @param {string} name
 * @param {string} hint
 * @param {(value: number, text: string) => Parameters<typeof applyCutoff>[0] | false} parseCutoff
 */
function createCutoffField(name, hint, parseCutoff) {
  const field = h("input", { name, title: hint, autocomplete: "off" });
  field.oninput = () => {
    field.setCustomValidity("");
    editedFields.add(field);
  };
  field.onblur = () => editedFields.delete(field);
  field.onchange = () => {
    editedFields.delete(field);
    const value = parseInput(field.value);
    const cutoff = typeof value === "number"
      ? value >= 0 && parseCutoff(value, field.value)
      : false;
    if (cutoff || value === "auto" || value === "") return applyCutoff(cutoff || {});
    field.setCustomValidity(hint);
    field.reportValidity();
  };
  return field;
}

/**
 * @param {Result} result
 * @param {Histogram} histogram
 */
export function createThresholdCard({ scored }, histogram) {
  const slider = h("input", {
    type: "range", min: 0, max: 1, step: 1 / HISTOGRAM_OPTIONS.bins, "aria-label": "Threshold",
  });
  const plot = createChart(histogram, slider);
  const summary = h("h2", { class: "summary", role: "status" });
  const hint = h("small", { class: "optional" }, "Drag the line to flag more or fewer.");
  const tieWarning = h("p", { class: "notice warning", hidden: true });
  const thresholdField = createCutoffField("threshold", "A score from 0 to 1.",
    (threshold) => threshold <= 1 && { threshold });
  const topField = createCutoffField("top", "A number of rows, or a share such as 5%.",
    (value, text) => {
      const top = text.includes("%") ? Math.floor(value * scored + 1e-9) : value;
      return Number.isInteger(top) && { top: Math.min(top, scored) };
    });
  const reset = createButton("Reset", () => applyCutoff({}),
    { title: "Return to the job's own threshold" });

  /** @param {Cutoff} cutoff */
  function renderCutoff({ threshold, flagged, requestedCount = flagged, isOverridden }) {
    setChildren(summary, h("strong", {}, formatInteger(flagged)),
      ` of ${formatCount(scored, "row")} flagged `,
      createMutedText(formatPercent(flagged / scored)));
    tieWarning.hidden = Math.min(requestedCount, scored) === flagged;
    tieWarning.textContent = `Rows with equal scores are flagged together, so the count is `
      + `${formatInteger(flagged)} and not ${formatInteger(requestedCount)}.`;
    setFieldValue(thresholdField, threshold);
    setFieldValue(topField, flagged);
    reset.ariaDisabled = String(!isOverridden);
    slider.valueAsNumber = threshold;
    slider.ariaValueText = `${formatScore(threshold)}, flags ${formatCount(flagged, "row")}`;
    plot.style.setProperty("--threshold", String(Math.min(Math.max(threshold, 0), 1)));
  }

  // During a drag the count comes from the histogram. The cutoff is applied on release, also on
  // pointerup, because a release at the initial value fires no change event.
  let isDragging = false;
  slider.oninput = () => {
    isDragging = true;
    const threshold = slider.valueAsNumber;
    const above = histogram.counts.slice(Math.round(threshold * HISTOGRAM_OPTIONS.bins));
    renderCutoff({ threshold, flagged: sumCounts(above), isOverridden: true });
  };
  slider.onchange = slider.onpointerup = slider.onpointercancel = () => {
    if (isDragging) applyCutoff({ threshold: slider.valueAsNumber });
    isDragging = false;
  };

  const element = createCard(
    createSplitRow(summary, hint, createActionBar(
      h("label", { class: "actions" }, "Score above", thresholdField),
      h("label", { class: "actions" }, "Top rows", topField),
      reset)),
    tieWarning,
    plot);
  return { element, render: renderCutoff };
}
