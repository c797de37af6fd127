// Renders a page of scored rows: images as a gallery, and other data as a table with each row's
// wrong cells marked and their reasons below.

import { createMutedText, createRowHeader, createTable, h } from "../ui/dom.js";
import { formatApproximate, formatInteger, formatScore } from "../ui/format.js";
import {
  createColumnHeaders, createIdHeader, createMeter, createRowLink, createRowNameRenderer,
  createStatusTags, createTile, createValueCells, formatCluster, renderCellNote, renderLabel,
  selectVisibleColumns,
} from "./cells.js";
import { findMarkedCells } from "./layout.js";

/** @import { CellError, Entry, Layout } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */

/**
 * The value that a list is sorted by.
 * @typedef {object} Metric
 * @property {string} title
 * @property {(entry: Entry) => number | null | undefined} getValue
 * @property {(entry: Entry) => string} formatValue
 * @property {(entry: Entry) => boolean} isAlert
 */

/**
 * @typedef {object} RenderOptions
 * @property {Layout} layout
 * @property {Metric} metric
 * @property {boolean} isLink Whether each row is a link to its explanation.
 * @property {(entry: Entry) => unknown} [onOpen] Opens an image that is not a link.
 * @property {number} [from] The offset of the rows in their list.
 * @property {number} [scoredCount]
 * @property {(entry: Entry, cell: CellError) => Child} [createCellActions]
 * @property {(entry: Entry) => Child} [renderNote] Replaces the reason of a row.
 * @property {Map<number, Entry>} [originals] The `duplicate_of` rows, by row index.
 * @property {boolean} [withClusters] Whether to display why a row has no cluster.
 */

/** @type {Record<"score" | "labelScore" | "pValue", Metric>} */
export const METRICS = {
  score: {
    title: "Score",
    getValue: (entry) => entry.score,
    formatValue: (entry) => formatScore(entry.score),
    isAlert: (entry) => entry.outlier,
  },
  labelScore: {
    title: "Doubt",
    getValue: (entry) => entry.label_score,
    formatValue: (entry) => entry.label_score?.toFixed(2) ?? "",
    isAlert: (entry) => entry.label_issue != null,
  },
  pValue: {
    title: "Chance",
    getValue: (entry) => entry.score,
    formatValue: ({ p_value: pValue }) =>
      (pValue ? `1 in ${formatApproximate(1 / pValue)}` : "none"),
    isAlert: (entry) => entry.outlier,
  },
};

const CELL_PADDING_PX = 7;

/**
 * Rows are fetched with all their values, so wide rows get a smaller page size.
 * @param {Pick<Layout, "cols" | "image_shape">} layout
 */
export function getPageSize({ cols, image_shape: shape }) {
  if (cols > 20_000) return 12;
  return shape ? 36 : 20;
}

/** @param {Entry} entry */
const createScreenReaderFlag = ({ outlier }) =>
  outlier && h("span", { class: "visually-hidden" }, " flagged");

/**
 * @param {RenderOptions} renderOptions
 * @param {Entry[]} entries
 */
function renderGallery({ layout, metric, isLink, onOpen, renderNote, withClusters }, entries) {
  const renderRowName = createRowNameRenderer(layout, entries);
  const size = onOpen ? "large" : layout.has_ids || renderNote ? "medium" : "";
  return h("ol", { class: `gallery ${size}` }, entries.map((entry) =>
    h("li", { class: metric.isAlert(entry) && entry.review !== false && "flagged" },
      createTile(layout, entry, onOpen ? () => onOpen(entry) : isLink,
        renderLabel(entry, entries),
        renderRowName(entry),
        h("span", { class: "tags" }, createStatusTags(entry)),
        entry.duplicate_of != null && h("small", {}, "A copy"),
        withClusters && h("small", {}, formatCluster(entry)),
        onOpen && h("span", { class: "reason" }, entry.reason),
        h("small", { class: "split-row" },
          createMutedText(metric === METRICS.score && entry.rank
            ? `#${formatInteger(entry.rank)}`
            : metric.title),
          h("b", {}, metric.formatValue(entry), createScreenReaderFlag(entry)))),
      renderNote?.(entry))));
}

/**
 * Renders the lines below a record: one for each wrong cell, and one for the row.
 * @param {RenderOptions} renderOptions
 * @param {Entry} entry
 */
function renderNotes({ layout, originals, withClusters, createCellActions, renderNote }, entry) {
  const original = originals?.get(entry.duplicate_of ?? -1);
  const cells = entry.listedCell ? [entry.listedCell] : findMarkedCells(layout, entry);
  const parts = [
    ...createStatusTags(entry),
    renderNote
      ? renderNote(entry)
      : entry.outlier && entry.review !== false && !cells.length
        && h("span", { class: "reason" }, entry.reason),
    entry.score === null && createMutedText("It has no score."),
    original && createMutedText("A copy of ",
      createRowLink(createRowNameRenderer(layout, [])(original), original)),
    withClusters && entry.no_cluster && createMutedText(formatCluster(entry)),
  ].filter(Boolean);
  return [
    ...cells.map((cell) => renderCellNote(layout, cell, createCellActions?.(entry, cell))),
    ...parts.length ? [h("div", { class: "note" }, parts)] : [],
  ];
}

/**
 * Sets the class "overflowing" while `table` has to scroll, and --view-width to its visible width.
 * Hides the excerpt of each wrong cell that is visible without scrolling.
 * @param {HTMLElement} table
 */
function observeOverflow(table) {
  new ResizeObserver(() => requestAnimationFrame(() => {
    table.classList.toggle("overflowing", table.scrollWidth - table.clientWidth > CELL_PADDING_PX);
    table.style.setProperty("--view-width", `${table.clientWidth}px`);
    const right = table.getBoundingClientRect().right - table.scrollLeft;
    const visibleCells = [...table.querySelectorAll(".record .correction")]
      .filter((cell) => cell.getBoundingClientRect().right <= right);
    const visibleColumns = new Set(visibleCells.map((cell) => cell.getAttribute("data-column")));
    for (const cell of table.querySelectorAll(".excerpt > .correction")) {
      cell.parentElement?.toggleAttribute("hidden",
        visibleColumns.has(cell.getAttribute("data-column")));
    }
  })).observe(table);
  return table;
}

/**
 * @param {RenderOptions} renderOptions
 * @param {Entry[]} entries
 */
function renderRecords(renderOptions, entries) {
  const { layout, metric, isLink } = renderOptions;
  const markedCells = entries.map((entry) => findMarkedCells(layout, entry));
  const required = markedCells.flat().map(({ column }) => column);
  const renderRowName = createRowNameRenderer(layout, entries);
  const ranked = isLink && metric === METRICS.score;
  const hasLabels = entries.some((entry) => renderLabel(entry));
  const clustered = entries.some(({ cluster }) => cluster !== undefined);
  const reservedWidth = 22 + (hasLabels ? 22 : 0) + (clustered ? 14 : 0);
  const columns = selectVisibleColumns(layout, entries, { required, reservedWidth });
  const headers = [
    createIdHeader(layout),
    ranked && h("th", { class: "number" }, "Rank"),
    metric.title,
    hasLabels && "Label",
    clustered && "Cluster",
    ...createColumnHeaders(layout, entries, columns),
  ].filter(Boolean);

  const rows = entries.flatMap((entry, index) => {
    const isAlert = metric.isAlert(entry) && entry.review !== false;
    const record = h("tr", { class: isAlert ? "record flagged" : "record" },
      createRowHeader(isLink ? createRowLink(renderRowName(entry), entry) : renderRowName(entry)),
      ranked && h("td", { class: "number muted" }, entry.rank ? formatInteger(entry.rank) : ""),
      h("td", {}, createMeter(metric.getValue(entry) ?? 0, metric.formatValue(entry), isAlert),
        createScreenReaderFlag(entry)),
      hasLabels && h("td", {}, renderLabel(entry, entries)),
      clustered && h("td", {}, entry.cluster?.toString() ?? createMutedText("none")),
      createValueCells(entry, entries, columns, markedCells[index]));
    const notes = renderNotes(renderOptions, entry);
    if (!notes.length) return [record];
    return [record, h("tr", { class: isAlert ? "note-row flagged" : "note-row" },
      h("td", { colspan: headers.length }, h("div", { class: "notes" }, notes)))];
  });
  const columnCount = layout.cols - (layout.hiddenColumns?.length ?? 0);
  return h("div", { class: "stack tight records" },
    h("small", { class: "scroll-hint" }, "Scroll sideways for the other columns →"),
    observeOverflow(createTable("Rows", headers, rows)),
    columns.length < columnCount && h("small", {},
      `${columns.length} of ${formatInteger(columnCount)} columns are shown`,
      required.length ? ", with every wrong cell." : "."));
}

/** @type {(renderOptions: RenderOptions, entries: Entry[]) => HTMLElement} */
export const renderRows = (renderOptions, entries) =>
  (renderOptions.layout.image_shape ? renderGallery : renderRecords)(renderOptions, entries);

/**
 * Renders each duplicate next to its original.
 * @param {RenderOptions} renderOptions
 * @param {Entry[]} entries
 */
export function renderDuplicates({ layout, originals }, entries) {
  const pairs = entries.map((duplicate) =>
    [originals?.get(duplicate.duplicate_of ?? -1) ?? duplicate, duplicate]);
  const rows = pairs.flat();
  const renderRowName = createRowNameRenderer(layout, rows);
  /** @type {(pair: Entry[]) => number} The first feature in which they differ, or -1. */
  const findDifferingColumn = ([original, duplicate]) => (duplicate.values ?? []).findIndex(
    (value, column) => value !== original.values[column] && !layout.hiddenColumns?.includes(column)
      && (!layout.hasAllColumns || layout.schema?.[column].role === "feature"));
  /** @type {(pair: Entry[], index: number) => string} */
  const getPairRole = (pair, index) =>
    (index === 0 ? "Original" : findDifferingColumn(pair) < 0 ? "Copy" : "Near copy");
  /** @param {Entry[]} pair */
  const hasLabelConflict = ([original, duplicate]) => original.label !== duplicate.label;

  if (layout.image_shape) {
    return h("ol", { class: "gallery pairs" }, pairs.map((pair) =>
      h("li", { class: hasLabelConflict(pair) && "flagged" }, pair.map((row, index) =>
        createTile(layout, row, true, renderLabel({ label: row.label }, rows), renderRowName(row),
          h("small", { class: "tags" }, getPairRole(pair, index), " ", createStatusTags(row)))))));
  }
  const hasLabels = rows.some(({ label }) => label !== undefined);
  const columns = selectVisibleColumns(layout, rows,
    { required: pairs.map(findDifferingColumn), reservedWidth: hasLabels ? 26 : 12 });
  const headers = [h("td"), createIdHeader(layout), hasLabels && "Label"];
  return createTable("Copies", [...headers, ...createColumnHeaders(layout, rows, columns)],
    pairs.flatMap((pair) => pair.map((row, index) =>
      h("tr", { class: `${index ? "second" : ""} ${hasLabelConflict(pair) ? "flagged" : ""}` },
        h("td", { class: "muted" }, getPairRole(pair, index), " ", createStatusTags(row)),
        createRowHeader(createRowLink(renderRowName(row), row)),
        hasLabels && h("td", {}, renderLabel({ label: row.label }, rows)),
        createValueCells(row, rows, columns)))));
}
