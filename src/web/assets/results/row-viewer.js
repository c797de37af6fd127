// The dialog for the row in the `row` query parameter, with navigation through the current list.

import { createActionBar, createButton, createDetails, createSplitRow, h } from "../ui/dom.js";
import { openModal } from "../ui/modal.js";
import { getRowName } from "../ui/names.js";
import { parseLocation, removeQueryParam, updateQuery } from "../ui/navigation.js";
import { loadCellActions } from "./corrections.js";
import { getCutoffOptions } from "./cutoff.js";
import { renderSummary, renderValueList } from "./details.js";
import { fetchEntriesByRow } from "./entries.js";
import { loadExplanationSections } from "./explanation.js";
import { createVerdictButtons } from "./queue.js";
import { createUndoBar } from "./reviews.js";
import { getPageSize, METRICS } from "./rows.js";
import { createShortcutButton, replaceKeepingFocus } from "./shortcuts.js";

/** @import { Entry } from "../service/types.js" */
/** @import { Cutoff } from "./cutoff.js" */
/** @import { ListPage } from "./ranking.js" */
/** @import { ResultsContext } from "./results.js" */

const MAX_EXPANDED_VALUES = 16;

/**
 * Returns the row's index in the list, or NaN if it is unknown.
 * @param {Entry} entry
 * @param {ListPage} listPage
 * @param {number} expectedIndex Preferred, since a list of cells can have a row several times.
 */
function findListIndex({ row, rank }, { list, search, from, entries }, expectedIndex) {
  if (list.key === "review") return NaN;
  if (entries[expectedIndex - from]?.row === row) return expectedIndex;
  const onPage = entries.findIndex((entry) => entry.row === row);
  if (onPage >= 0) return from + onPage;
  return list.key === "outliers" && !search && rank ? rank - 1 : NaN;
}

/**
 * @param {ResultsContext} context
 * @param {number} row
 * @param {Cutoff} cutoff
 * @param {AbortSignal} signal
 */
async function loadRowSections(context, row, cutoff, signal) {
  const { layout, result } = context;
  const [entry] = await fetchEntriesByRow(context, [{ row }],
    getCutoffOptions(parseLocation().query, result), signal);
  const [createCellActions, explanation] = await Promise.all([
    loadCellActions(context, entry.cell_errors ?? [], signal),
    loadExplanationSections({ ...context, cutoff }, entry, signal),
  ]);
  const renderOptions = {
    layout, metric: METRICS.score, isLink: true, scoredCount: result.scored, createCellActions,
  };
  const sections = [
    h("div", { class: "stack" },
      renderSummary(renderOptions, entry),
      h("div", { class: "actions answers" }, createVerdictButtons(context, entry))),
    !layout.image_shape && createDetails("All values", renderValueList(layout, entry),
      layout.hasAllColumns && layout.cols <= MAX_EXPANDED_VALUES),
    ...explanation,
  ];
  return { entry, sections };
}

/**
 * Returns a loader for an optional row, which resolves to the function that renders it.
 * @param {ResultsContext} context
 * @param {(row: number) => void} onClosed Receives the last row, after the list is rendered.
 */
export function createRowViewer(context, onClosed) {
  /** @type {HTMLDialogElement | undefined} */
  let dialog;
  /** @type {{row: number, index: number, listPage: ListPage} | undefined} */
  let current;
  let requestedIndex = NaN;

  const title = h("h2", { id: "row-title", tabindex: -1, autofocus: true });
  const body = h("div", { class: "stack loose", tabindex: -1 });
  const undoBar = createUndoBar(context.reviews);
  const previous = createShortcutButton("Previous", "ArrowLeft", () => moveSelection(-1));
  const next = createShortcutButton("Next", "ArrowRight", () => moveSelection(1));
  const content = h("div", { class: "stack" },
    createSplitRow(title,
      createActionBar(previous, next, createButton("Close", () => dialog?.close()))),
    body, undoBar.element);

  /** @param {number} delta */
  async function moveSelection(delta) {
    if (!current) return;
    const { list, selection, from, entries } = current.listPage;
    const index = requestedIndex = (delta > 0 ? Math.floor : Math.ceil)(current.index) + delta;
    const onPage = entries[index - from];
    const { row } = onPage
      ?? (await list.fetchPage(context, { ...selection, offset: index, limit: 1 }, {})).entries[0];
    const pageChange = onPage
      ? {}
      : { from: index - index % getPageSize(context.dataset) || undefined };
    if (dialog?.open) updateQuery({ row, ...pageChange }, { replace: true });
  }

  const onclose = () =>
    !dialog?.open && parseLocation().query.has("row") && removeQueryParam("row");

  function closeDialog() {
    dialog?.close();
    if (current) onClosed(current.row);
    current = undefined;
  }

  /**
   * @param {number | undefined} row
   * @param {Cutoff} cutoff
   * @param {ListPage} listPage
   * @param {AbortSignal} signal
   */
  return async (row, cutoff, listPage, signal) => {
    if (row === undefined) return closeDialog;
    const { entry, sections } = await loadRowSections(context, row, cutoff, signal);
    return () => {
      const isSameRow = current?.row === row;
      let index = findListIndex(entry, listPage, requestedIndex);
      // A review can remove the row from the list, which leaves it between its two neighbours.
      if (Number.isNaN(index) && current && isSameRow) index = Math.ceil(current.index) - 0.5;
      current = { row, index, listPage };
      title.textContent = getRowName(context.layout, entry);
      previous.ariaDisabled = String(!(index > 0));
      next.ariaDisabled = String(!(Math.floor(index) + 1 < listPage.total));
      replaceKeepingFocus(body, sections);
      undoBar.render();
      if (!dialog?.open) {
        dialog = openModal({ class: "wide", "aria-labelledby": "row-title", onclose }, content);
      }
      if (!isSameRow) dialog.scrollTo(0, 0);
      if (!dialog.contains(document.activeElement)) title.focus();
    };
  };
}
