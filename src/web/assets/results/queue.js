// The review queue: one row at a time, answered with one key. Its order follows the answers.

import { createActionBar, createMutedText, createSplitRow, h } from "../ui/dom.js";
import { formatInteger } from "../ui/format.js";
import { getRowName } from "../ui/names.js";
import { createQueryLink, updateQuery } from "../ui/navigation.js";
import { createRowNameRenderer, createTile, renderLabel } from "./cells.js";
import { createCellReview, isUnreviewed } from "./corrections.js";
import { renderSummary, renderValueList } from "./details.js";
import { renderRowImage } from "./images.js";
import { createShortcutButton } from "./shortcuts.js";

/** @import { Entry, Review } from "../service/types.js" */
/** @import { ResultsContext } from "./results.js" */
/** @import { RenderOptions } from "./rows.js" */

/** The row under review, and those that follow it. */
export const QUEUE_PAGE_SIZE = 9;

/**
 * Creates the buttons that answer for a whole row.
 * @param {ResultsContext} context
 * @param {Entry} entry
 * @param {{isUnreviewed?: boolean}} [options]
 */
export function createVerdictButtons({ layout, reviews }, entry, options) {
  const { row, review, label, suggested_label: suggestedLabel } = entry;
  const name = getRowName(layout, entry);
  const hasWrongLabel = entry.label_issue === "wrong";
  const cells = entry.cell_errors?.filter((cell) => isUnreviewed(cell) && cell.expected !== null);

  /** @type {(title: string, key: string, changes: Review[], text: string, isPressed?: boolean)
   *   => HTMLElement} */
  const createAnswer = (title, key, changes, text, isPressed) =>
    createShortcutButton(title, key, () => reviews.submit(changes, text, options),
      { class: `answer-${key.toLowerCase()}`, "aria-pressed": isPressed && "true" });
  return [
    createAnswer("Outlier", "Y", [{ row, outlier: true }], `Confirmed ${name} as an outlier.`,
      review === true),
    createAnswer("Fine", "N", [{ row, outlier: false, label: hasWrongLabel ? label : undefined }],
      `Marked ${name} as fine.`, review === false),
    cells?.length
      ? createAnswer(cells.length > 1 ? "Accept suggestions" : "Accept suggestion", "A", [
          { row, outlier: true },
          ...cells.map((cell) => createCellReview(layout, cell, cell.expected)),
        ], `Corrected ${name}.`)
      : hasWrongLabel && suggestedLabel != null && createAnswer("Relabel", "A",
        [{ row, label: suggestedLabel }], `Relabelled ${name} as ${suggestedLabel}.`),
  ];
}

/**
 * @param {ResultsContext} context
 * @param {RenderOptions} renderOptions
 * @param {Entry[]} entries
 */
export function renderQueue(context, renderOptions, entries) {
  const { layout } = renderOptions;
  const [entry, ...upcoming] = entries;
  const from = renderOptions.from ?? 0;
  const renderRowName = createRowNameRenderer(layout, entries);
  /** @param {number} offset */
  const goToOffset = (offset) => updateQuery({ from: offset || undefined }, { replace: true });
  const isImage = layout.image_shape !== null;
  return h("div", { class: "stack queue" },
    h("div", { class: "split-row answers" },
      createActionBar(h("span", { class: "optional" }, "Your answer"),
        createVerdictButtons(context, entry, { isUnreviewed: true })),
      createActionBar(
        from > 0 && createMutedText(`${formatInteger(from)} skipped`),
        from > 0 && createShortcutButton("Back", "ArrowLeft", () => goToOffset(from - 1)),
        createShortcutButton("Skip", "ArrowRight", () => goToOffset(from + 1),
          { "aria-disabled": String(!upcoming.length) }))),
    h("div", { class: isImage ? "subject-image" : "stack" },
      isImage && renderRowImage(layout, entry),
      h("div", { class: "stack" },
        createSplitRow(h("h2", { class: "row-name" }, getRowName(layout, entry)),
          createQueryLink("Evidence and similar rows", { row: entry.row })),
        renderSummary(renderOptions, entry),
        !isImage && renderValueList(layout, entry))),
    upcoming.length > 0 && h("section", { class: "stack tight upcoming" },
      h("small", {}, "Next in the queue"),
      isImage
        ? h("ol", { class: "gallery medium" }, upcoming.map((other) =>
            h("li", {}, createTile(layout, other, true, renderLabel(other, entries)))))
        : h("ol", {}, upcoming.slice(0, 4).map((other) =>
            h("li", {}, renderRowName(other), " ", createMutedText(other.reason))))));
}
