// One row in full: its flags, its reason or wrong cells, and its values.

import { createDefinitionList, createMutedText, createTag, h } from "../ui/dom.js";
import { formatInteger } from "../ui/format.js";
import { getColumnName, renderName } from "../ui/names.js";
import { createWarningNotice } from "../ui/notices.js";
import {
  createStatusTags, formatCluster, renderCellNote, renderLabel, renderMarkedValue,
} from "./cells.js";
import { findMarkedCells } from "./layout.js";

/** @import { Entry, Layout } from "../service/types.js" */

const MAX_VISIBLE_VALUES = 500;
const MAX_VALUE_LENGTH = 400;

/**
 * @param {import("./rows.js").RenderOptions} renderOptions
 * @param {Entry} entry
 */
export function renderSummary({ layout, metric, scoredCount, createCellActions }, entry) {
  const { score, outlier, rank } = entry;
  const hasIssue = Boolean(entry.label_issue || entry.issues?.length);
  const className = outlier ? "notice failure" : hasIssue ? "notice warning" : "muted";
  const notes = findMarkedCells(layout, entry)
    .map((cell) => renderCellNote(layout, cell, createCellActions?.(entry, cell)));
  return h("div", { class: "stack tight" },
    h("div", { class: "properties" },
      h("span", { class: "actions" },
        score !== null && (outlier ? createTag("Flagged", "failed") : createTag("Not flagged")),
        createStatusTags(entry)),
      createDefinitionList({
        [metric.title]: score !== null && metric.formatValue(entry),
        Rank: rank != null && scoredCount !== undefined
          && `${formatInteger(rank)} of ${formatInteger(scoredCount)}`,
        "Row number": layout.has_ids && `${entry.row} (from 0)`,
        [entry.label === undefined ? "Class" : "Label"]: renderLabel(entry),
        Doubt: entry.label_score?.toFixed(2),
        "A copy of": entry.duplicate_of_id != null && renderName(entry.duplicate_of_id),
      }),
      formatCluster(entry)),
    notes.length > 0
      ? h("div", { class: "notice stack tight" }, notes)
      : score === null && !hasIssue
        ? createWarningNotice(
            "This row has no score: it was skipped, or holds nothing to judge it by.")
        : entry.reason && h("p", { class: className }, entry.reason));
}

/**
 * @param {Layout} layout
 * @param {Entry} entry
 */
export function renderValueList(layout, entry) {
  const markedCells = findMarkedCells(layout, entry);
  const columns = [...entry.values.keys()].filter((column) =>
    column < MAX_VISIBLE_VALUES || markedCells.some((cell) => cell.column === column));
  return h("div", { class: "stack tight" },
    h("dl", { class: "values" }, columns.map((column) => h("div", {},
      h("dt", { class: "muted" }, renderName(getColumnName(layout, column))),
      h("dd", {}, renderMarkedValue(entry, column, markedCells, MAX_VALUE_LENGTH))))),
    columns.length < layout.cols && createMutedText(
      `${columns.length} of ${formatInteger(layout.cols)} values are shown.`));
}
