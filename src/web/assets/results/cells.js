// Components shared by the row tables and galleries.

import { createButton, createMutedText, createTag, h } from "../ui/dom.js";
import { formatCell } from "../ui/format.js";
import { getColumnName, getRowName, renderName } from "../ui/names.js";
import { createQueryLink } from "../ui/navigation.js";
import { renderRowImage } from "./images.js";

/** @import { Cell, CellError, Layout, Row, RowRef, Score } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */

const MAX_TABLE_COLUMNS = 200;

// Widths and lengths are in characters.
const TABLE_WIDTH = 150;
const COLUMN_PADDING = 3;
const MAX_HEADER_LENGTH = 15;
const MAX_CELL_LENGTH = 40;
const MAX_CAPTION_LENGTH = 48;

/** @type {Record<string, string>} */
export const ISSUE_LABELS = {
  blank: "Blank", dark: "Dark", bright: "Bright", blurry: "Blurry", odd_size: "Odd size",
  unreadable: "Unreadable",
};

/** @type {Record<string, string>} */
const NO_CLUSTER = {
  outlier: "the job flagged it", not_scored: "it has no score",
  unconnected: "it is linked to no clustered row",
};

/**
 * Returns the `required` columns, plus the leading ones: up to MAX_TABLE_COLUMNS if the layout has
 * all columns of a table, and otherwise as many as fit in TABLE_WIDTH.
 * @param {Layout} layout
 * @param {Row[]} rows
 * @param {{required?: number[], reservedWidth?: number}} table `reservedWidth` is the width in
 *   characters of the table's other content.
 */
export function selectVisibleColumns(layout, rows, { required = [], reservedWidth = 0 } = {}) {
  /** @param {string[]} texts */
  const measureTexts = (texts) =>
    Math.min(Math.max(...texts.map(({ length }) => length)), MAX_CELL_LENGTH) + COLUMN_PADDING;
  /** @param {number} column */
  const measureColumn = (column) => measureTexts([
    getColumnName(layout, column).slice(0, MAX_HEADER_LENGTH),
    ...rows.map(({ values }) => formatCell(values[column])),
  ]);

  const shown = new Set(required.filter((column) => column >= 0));
  let usedWidth = [...shown].reduce((sum, column) => sum + measureColumn(column),
    reservedWidth + measureTexts(rows.map((row) => getRowName(layout, row))));
  const hiddenColumns = new Set(layout.hiddenColumns);
  for (let column = 0; column < layout.cols; column++) {
    if (shown.has(column) || hiddenColumns.has(column)) continue;
    usedWidth += measureColumn(column);
    if (layout.hasAllColumns ? column >= MAX_TABLE_COLUMNS : usedWidth > TABLE_WIDTH) break;
    shown.add(column);
  }
  return [...shown].sort((first, second) => first - second);
}

/** @param {Layout} layout */
export const createIdHeader = ({ has_ids: hasIds, id_column: name }) =>
  h("th", {}, hasIds ? renderName(name || "Id") : "Row, from 0");

/**
 * Text columns are left-aligned, and numeric columns right-aligned.
 * @type {(rows: Row[], column: number) => string}
 */
const getAlignmentClass = (rows, column) =>
  (rows.some(({ values }) => typeof values[column] === "number") ? "number" : "");

/** @type {(layout: Layout, rows: Row[], columns: number[]) => HTMLElement[]} */
export function createColumnHeaders(layout, rows, columns) {
  const names = columns.map((column) => getColumnName(layout, column));
  return columns.map((column, index) =>
    h("th", { class: getAlignmentClass(rows, column) },
      renderName(names[index], names, MAX_CELL_LENGTH)));
}

/** @type {(value: Cell, digits?: number, maxLength?: number) => Child} */
export function renderCell(value, digits, maxLength) {
  if (value === null) return createMutedText("missing");
  return typeof value === "string" ? renderName(value, [], maxLength) : formatCell(value, digits);
}

/**
 * Renders a cell. An imputed value is displayed as "filled in", never as a number.
 * @type {(row: Row, column: number, maxLength?: number) => Child}
 */
export const renderValue = ({ values, filled }, column, maxLength) => (filled?.includes(column)
  ? createMutedText("filled in")
  : renderCell(values[column], undefined, maxLength));

/**
 * Renders a wrong cell's text and its expected value, which has a question mark if it is too
 * uncertain to be suggested.
 * @param {CellError} cell
 */
function renderCorrection({ column, value, suggested, expected, kind }) {
  const texts = [value, expected ?? ""];
  const [current, replacement] = texts.map((text) =>
    (text ? renderName(text, texts, MAX_CELL_LENGTH) : h("i", {}, "empty")));
  const className = kind === "reviewed" ? "correction accepted" : "correction";
  const proposal = suggested === null
    ? h("span", { class: "muted", title: "An uncertain value" }, replacement, "?")
    : h("ins", {}, replacement);
  return h("span", { class: className, "data-column": column },
    h("mark", {}, current), expected === null ? [] : [" → ", proposal]);
}

/**
 * Renders a cell, marked if it is in `markedCells` or could be wrong instead of one of those.
 * @type {(row: Row, column: number, markedCells: CellError[], maxLength?: number) => Child}
 */
export function renderMarkedValue(row, column, markedCells, maxLength) {
  const cell = markedCells.find((other) => other.column === column);
  if (cell) return renderCorrection(cell);
  const value = renderValue(row, column, maxLength);
  return markedCells.some((other) => other.alternative_columns.includes(column))
    ? h("span", { class: "alternative", title: "This cell could be the wrong one instead" }, value)
    : value;
}

/**
 * Renders a wrong cell's reason, after an excerpt that repeats the cell.
 * @type {(layout: Layout, cell: CellError, actions?: Child) => HTMLElement}
 */
export const renderCellNote = (layout, cell, actions) => h("div", { class: "note" },
  h("span", { class: "excerpt" }, renderName(getColumnName(layout, cell.column)), " ",
    renderCorrection(cell)),
  h("span", { class: cell.kind === "reviewed" ? "muted" : "reason" }, cell.reason), actions);

/**
 * @param {Row} row
 * @param {Row[]} rows All rows of the table.
 * @param {number[]} columns
 * @param {CellError[]} markedCells
 */
export const createValueCells = (row, rows, columns, markedCells = []) =>
  columns.map((column) => h("td", { class: getAlignmentClass(rows, column) },
    renderMarkedValue(row, column, markedCells, MAX_CELL_LENGTH)));

/**
 * Returns a function that renders a row's name, distinct among `rows`.
 * @param {Layout} layout
 * @param {RowRef[]} rows
 */
export function createRowNameRenderer(layout, rows) {
  const names = rows.map((row) => getRowName(layout, row));
  const maxLength = layout.image_shape ? MAX_CAPTION_LENGTH : undefined;
  return (/** @type {RowRef} */ row) => renderName(getRowName(layout, row), names, maxLength);
}

/** @type {(content: Child | Child[], name: RowRef) => HTMLAnchorElement} */
export const createRowLink = (content, { row }) =>
  createQueryLink(content, { row }, { "data-row": row });

/**
 * Creates a tile with the row's image above its captions.
 * @param {Layout} layout
 * @param {Row & Pick<Score, "issues">} row
 * @param {boolean | (() => unknown)} action True for a link to the row, or a click handler.
 * @param {...(Child | Child[])} captions
 */
export function createTile(layout, row, action, ...captions) {
  const content = [renderRowImage(layout, row), ...captions.flat()];
  if (!action) return h("div", { class: "tile" }, content);
  const tile = action === true ? createRowLink(content, row) : createButton(content, action);
  tile.className = "tile";
  return tile;
}

/**
 * Creates the tags for the row's split, issues and review.
 * @param {Pick<Score, "split" | "leaked" | "issues" | "review">} score
 */
export const createStatusTags = ({ split, leaked, issues = [], review }) => [
  split != null && createTag(renderName(split)),
  leaked && createTag("Leaked", "caution"),
  ...issues.map((issue) => createTag(ISSUE_LABELS[issue] ?? issue, "caution")),
  review != null && createTag(review ? "✓ Outlier" : "✓ Fine", review ? "failed" : "fine"),
].filter((tag) => tag instanceof Node);

/** @param {Score} score */
export function formatCluster({ cluster, no_cluster: cause }) {
  if (cluster != null) return `Cluster ${cluster}`;
  return cause && `No cluster: ${NO_CLUSTER[cause] ?? cause}`;
}

/**
 * Renders the row's label. An arrow leads to the suggested one if the label is wrong or missing. A
 * new row's label is not judged, so its suggestion is only mentioned.
 * @param {Pick<Score, "label" | "suggested_label" | "label_issue" | "p_value">} score
 * @param {Pick<Score, "label" | "suggested_label">[]} others The rows displayed with it.
 */
export function renderLabel(score, others = []) {
  const { label, suggested_label: suggested, label_issue: issue, p_value: pValue } = score;
  if (label === undefined && !suggested) return null;
  const names = [score, ...others]
    .flatMap((other) => [other.label ?? "", other.suggested_label ?? ""]);
  const suggestion = suggested != null && suggested !== label
    && renderName(suggested, names, MAX_CAPTION_LENGTH);
  return h("span", { class: "labels" },
    label != null
    && h(issue === "wrong" ? "s" : "span", {}, renderName(label, names, MAX_CAPTION_LENGTH)),
    label === null && pValue === undefined && createMutedText("no label"),
    suggestion && (pValue === undefined
      ? (issue === "wrong" || label == null)
      && h("strong", {}, h("span", { class: "visually-hidden" }, " should be"), " → ", suggestion)
      : h("small", {}, " closest to ", suggestion)),
    issue === "no_class" && createTag("Fits no class", "caution"),
    issue === "conflict" && createTag("A copy disagrees", "caution"));
}

/**
 * Creates a bar followed by `text`.
 * @param {number} fraction Of the full length; clamped to [0, 1].
 * @param {string} text
 * @param {boolean} isAlert
 */
export const createMeter = (fraction, text, isAlert) =>
  h("span", { class: isAlert ? "meter alert" : "meter" },
    h("i", { "--fraction": Math.min(Math.max(fraction, 0), 1) }), text);
