// Renders a row's explanation: its evidence, deviating cells and graph neighbours.

import { explainRow, fetchRowValues } from "../service/api.js";
import { createRowHeader, createTable, h } from "../ui/dom.js";
import { computeDistinguishingDigits, formatInteger, formatSigned } from "../ui/format.js";
import { getColumnName, renderName } from "../ui/names.js";
import {
  createColumnHeaders, createIdHeader, createMeter, createRowLink, createRowNameRenderer,
  createTile, createValueCells, renderCell, renderLabel, selectVisibleColumns,
} from "./cells.js";
import { renderImage, renderRowImage, usesPictures } from "./images.js";
import { omitIgnoredFeatures } from "./layout.js";

/** @import { Entry, Explanation, Neighbour, Row } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { Cutoff } from "./cutoff.js" */
/** @typedef {import("./results.js").CompletedJob & {cutoff: Cutoff}} Context */
/** @typedef {Explanation & Row} ExplainedRow Its values are those of the features. */

const MAX_VISIBLE_ROWS = 10;
const MAX_VISIBLE_DEVIATIONS = 6;
const MAX_COMPARED_DEVIATIONS = 3;

/** Evidence or a departure above this magnitude is highlighted. */
const ALERT_THRESHOLD = 3;

/** @type {Record<string, [string, string]>} */
const EVIDENCE = {
  walk: ["Walk", "How little other rows rely on it"],
  fit: ["Fit", "How poorly others represent it"],
  distance: ["Distance", "How far its neighbours are"],
  cell: ["Cells", "How unlikely its worst cell is"],
  angle: ["Resemblance", "How little it resembles any group of others"],
  whitened: ["Relations", "How oddly its values go together"],
  length: ["Length", "How odd its scale or contrast is"],
  mass: ["Walk", "How seldom the walk visits it"],
  weight: ["Weights", "How large the weights that represent it are"],
  mean_coherence: ["Coherence", "How unlike the other rows it is, on average"],
  coherence: ["Coherence", "How unlike its nearest row it is"],
};

/** @type {["copies" | "represented_by" | "used_by", string, string][]} */
const RELATIONS = [
  ["copies", "Copies", "The rows that equal this one, or nearly so."],
  ["represented_by", "Represented by",
    "The rows whose sum, with these weights, comes closest to this one."],
  ["used_by", "Used by",
    "The rows that this one helps to represent. An outlier has few, or only other outliers."],
];

/** @type {(title: string, description: string, content: Child) => HTMLElement} */
const createSection = (title, description, content) => h("section", { class: "stack" },
  h("div", {}, h("h3", {}, title), h("small", {}, description)), content);

/**
 * Creates a bar on a scale shared by `magnitudes`. The scale spans at least 2 * ALERT_THRESHOLD, so
 * that small values get short bars.
 * @param {number} magnitude
 * @param {number[]} magnitudes
 * @param {number} shown
 */
const createBar = (magnitude, magnitudes, shown = magnitude) =>
  createMeter(magnitude / Math.max(2 * ALERT_THRESHOLD, ...magnitudes), formatSigned(shown, 1),
    magnitude > ALERT_THRESHOLD);

/** @type {(context: Context, row: {score: number | null}) => boolean} */
const isFlagged = ({ cutoff }, row) => row.score !== null && row.score > cutoff.threshold;

/** @param {ExplainedRow} row */
function renderEvidence(row) {
  const magnitudes = Object.values(row.evidence).map((value) => value ?? 0);
  return createSection("Evidence", "What the score weighs. Higher is more outlying.",
    h("dl", { class: "evidence" }, Object.entries(row.evidence).map(([kind, value]) => {
      const [label, description] = EVIDENCE[kind] ?? [kind, ""];
      return value !== null && h("div", {},
        h("dt", {}, label, h("small", {}, description)), h("dd", {}, createBar(value, magnitudes)));
    })));
}

/**
 * @param {Context} context
 * @param {ExplainedRow} row
 */
function renderDeviations(context, row) {
  const { dataset } = context;
  const isOutlier = isFlagged(context, row);
  const shown = row.deviations.slice(0, MAX_VISIBLE_DEVIATIONS).filter(({ departure }, index) =>
    (isOutlier && (index === 0 || row.reason_column == null))
    || Math.abs(departure ?? Infinity) > ALERT_THRESHOLD);
  if (!shown.length) {
    return createSection("Cells that deviate", "None is far from what the other cells suggest.",
      null);
  }
  const names = shown.map(({ column }) => getColumnName(dataset, column));
  const magnitudes = shown.map(({ departure }) => Math.abs(departure ?? 0));
  const valueHeaders = ["Value", "Expected", "Typical"].map((name) =>
    h("th", { class: "number" }, name));
  const rows = shown.map(({ value, expected, typical, departure }, index) => h("tr", {},
    createRowHeader(renderName(names[index], names)),
    [value, expected, typical].map((cell) =>
      h("td", { class: "number" }, renderCell(cell, computeDistinguishingDigits(value, expected)))),
    h("td", {}, departure === null || typeof value !== typeof typical
      ? "not a valid value"
      : createBar(magnitudes[index], magnitudes, departure))));
  return createSection("Cells that deviate",
    "Expected is what the other cells suggest. Departure is in usual errors.",
    createTable("Cells that deviate", ["Column", ...valueHeaders, "Departure"], rows));
}

/**
 * The deviations of an embedded job refer to its embedding, so they mark no pixels.
 * @param {Context} context
 * @param {ExplainedRow} row
 */
function renderRowImages(context, row) {
  const { dataset, job } = context;
  const hasPixelDeviations = isFlagged(context, row) && job.params.features !== "embedding";
  const marked = hasPixelDeviations ? row.deviations.map(({ column }) => column) : [];
  return h("div", { class: "figures" },
    h("figure", {},
      renderRowImage(dataset, row), marked.length > 0 && h("figcaption", {}, "This image")),
    marked.length > 0 && h("figure", {},
      renderImage(dataset, row.values, marked), h("figcaption", {}, "Pixels that deviate most")));
}

/** @param {Neighbour} neighbour */
const formatWeight = ({ weight }) => (weight === undefined ? "" : formatSigned(weight, 3));

/**
 * @param {Context} context
 * @param {(Neighbour & Row)[]} neighbours
 */
function renderNeighbourGallery(context, neighbours) {
  const renderRowName = createRowNameRenderer(context.dataset, neighbours);
  const className = context.dataset.has_ids ? "gallery medium" : "gallery small";
  return h("ol", { class: className }, neighbours.map((other) =>
    h("li", { class: isFlagged(context, other) && "flagged" },
      createTile(context.dataset, other, true, renderLabel(other, neighbours),
        renderRowName(other), h("small", {}, formatWeight(other))))));
}

/**
 * Renders the row above its neighbours, including the columns where it deviates most.
 * @param {Context} context
 * @param {(Neighbour & Row)[]} neighbours
 * @param {ExplainedRow} row
 * @param {string} title
 */
function renderNeighbourTable(context, neighbours, row, title) {
  const { dataset, job } = context;
  const rows = [row, ...neighbours];
  const renderRowName = createRowNameRenderer(dataset, rows);
  const hasLabels = row.label !== undefined;
  const layout = omitIgnoredFeatures(dataset, job.params.ignore_columns);
  const columns = selectVisibleColumns(layout, rows, {
    required: row.deviations.slice(0, MAX_COMPARED_DEVIATIONS).map(({ column }) => column),
    reservedWidth: hasLabels ? 62 : 48, // the dialog is narrower than the page
  });
  const headers = [
    createIdHeader(dataset),
    h("th", { class: "number" }, "Weight"),
    hasLabels && "Label",
    ...createColumnHeaders(dataset, rows, columns),
  ];
  return createTable(title, headers, rows.map((other) =>
    h("tr", { class: other === row ? "subject" : isFlagged(context, other) && "flagged" },
      createRowHeader(other === row
        ? renderRowName(row)
        : createRowLink(renderRowName(other), other)),
      h("td", { class: "number muted" }, formatWeight(other)),
      hasLabels && h("td", {}, renderLabel({ label: other.label }, rows)),
      createValueCells(other, rows, columns))));
}

/**
 * @param {Context} context
 * @param {ExplainedRow} row
 * @param {(typeof RELATIONS)[number]} relation
 * @param {AbortSignal} signal
 */
async function loadRelationSection(context, row, [relation, title, description], signal) {
  const total = row[`${relation}_total`];
  if (!total) {
    return relation !== "copies" && createSection(`${title} no other row`, description, null);
  }
  const rowRefs = row[relation].slice(0, MAX_VISIBLE_ROWS);
  const neighbours = usesPictures(context.dataset)
    ? rowRefs.map((rowRef) => ({ ...rowRef, values: [] }))
    : await fetchRowValues(context.dataset, rowRefs, signal);
  const renderNeighbours = context.dataset.image_shape
    ? renderNeighbourGallery
    : renderNeighbourTable;
  const shown = neighbours.length < total
    ? `${neighbours.length} of ${formatInteger(total)}`
    : total;
  return createSection(`${title} (${shown})`, description,
    renderNeighbours(context, neighbours, row, title));
}

/**
 * @param {Context} context
 * @param {Entry} entry
 * @param {AbortSignal} signal
 * @returns {Promise<Child[]>}
 */
export async function loadExplanationSections(context, entry, signal) {
  if (entry.score === null) return [];
  const { job, dataset } = context;
  const explanation = await explainRow(job.id, entry.row, signal);
  const [row] = await fetchRowValues(dataset, [explanation], signal);
  return [
    h("div", { class: "overview" },
      dataset.image_shape ? renderRowImages(context, row) : renderDeviations(context, row),
      renderEvidence(row)),
    ...await Promise.all(
      RELATIONS.map((relation) => loadRelationSection(context, row, relation, signal))),
  ];
}
