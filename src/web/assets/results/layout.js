// Which columns of a row are displayed, and which of them are marked.

import { findIgnoredFeatures, getColumnLabel } from "../service/columns.js";
import { formatCell } from "../ui/format.js";

/** @import { CellError, Entry, Layout, Score, Scores } from "../service/types.js" */

/** getColumnLabel() takes linear time for each column. */
const MAX_COMPARED_NAMES = 2000;

/**
 * Returns the layout of the rows of `scores`, a reply to `values=all`.
 * @param {Layout} source The dataset or the model.
 * @param {Pick<Scores, "columns" | "rows">} scores
 * @param {string[]} [ignoredColumns] The job's or the model's `ignore_columns`.
 * @returns {Layout}
 */
export function createRowLayout(source, { columns: names, rows: [firstRow] }, ignoredColumns) {
  if (!names || source.image_shape) return omitIgnoredFeatures(source, ignoredColumns);
  // New rows need not have the model's columns, or have them in its order.
  const schema = source.id && source.schema?.length === names.length
    ? source.schema
    : names.map((name) => ({ name, type: "", missing: NaN,
        role: source.schema?.find((column) => column.name === name)?.role ?? "ignored" }));
  // The id and the label have their own table columns. Releases before 0.3.0 stored no cells of an
  // ignored column.
  const hiddenColumns = schema.flatMap(({ role, missing }, column) => (
    role === "id" || (role === "label" && firstRow?.label !== undefined)
    || (role === "ignored" && missing === 0 && firstRow?.values[column] === null)
      ? [column]
      : []));
  const columns = schema.map((column, index) =>
    (schema.length > MAX_COMPARED_NAMES ? names[index] : getColumnLabel(column, schema)));
  return { ...source, cols: names.length, columns, schema, hiddenColumns, hasAllColumns: true };
}

/** @type {(source: Layout, ignoredColumns?: string[]) => Layout} */
export const omitIgnoredFeatures = (source, ignoredColumns) =>
  ({ ...source, hiddenColumns: findIgnoredFeatures(source, ignoredColumns) });

/**
 * Returns the index of `reason_column`, or -1.
 * @type {(layout: Layout, score: Score) => number}
 */
function getReasonColumn({ columns }, { reason_column: reasonColumn }) {
  if (reasonColumn == null) return -1;
  return typeof reasonColumn === "number" ? reasonColumn : columns?.indexOf(reasonColumn) ?? -1;
}

/** The kind of a cell that a row's reason names, but that is not reported as wrong. */
export const UNREPORTED = "unreported";

/**
 * Returns the row's wrong cells or, if it has none, the cell that got it flagged.
 * @param {Layout} layout
 * @param {Entry} entry
 * @returns {CellError[]}
 */
export function findMarkedCells(layout, entry) {
  const { row, values, filled, reason = "", cell_errors: cells = [] } = entry;
  const column = entry.outlier && entry.review !== false ? getReasonColumn(layout, entry) : -1;
  if (cells.length || column < 0 || layout.image_shape) return cells;
  const value = filled?.includes(column) ? "" : formatCell(values[column] ?? "");
  return [{
    row, column, value, reason, kind: UNREPORTED, suggested: null, expected: null,
    alternative_columns: [],
  }];
}
