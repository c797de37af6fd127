// A job's reviews: submits changes, and keeps their inverses for Undo. The undo stack is in
// sessionStorage, so it survives a reload.

import { getReviews, patchReviews } from "../service/api.js";
import { createButton, createMutedText, h } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { parseLocation, updateQuery } from "../ui/navigation.js";
import { createShortcutButton } from "./shortcuts.js";

/** @import { Review } from "../service/types.js" */
/** @typedef {Awaited<ReturnType<typeof loadReviewStore>>} ReviewStore */

/**
 * @typedef {object} UndoStep
 * @property {string} description
 * @property {Review[]} inverse
 * @property {string | null} from The query parameter, which is the position in the review queue.
 */

const MAX_UNDO_STEPS = 100;

/**
 * @param {string} jobId
 * @param {AbortSignal} signal
 */
export async function loadReviewStore(jobId, signal) {
  const storageKey = `rgraph undo ${jobId}`;
  /** @type {UndoStep[]} */
  let undoSteps = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");

  /** @param {UndoStep[]} steps */
  function saveUndoSteps(steps) {
    undoSteps = steps.slice(-MAX_UNDO_STEPS);
    try {
      sessionStorage.setItem(storageKey, JSON.stringify(undoSteps));
    } catch {
      sessionStorage.removeItem(storageKey); // over the quota: the steps remain in memory only
    }
  }

  /**
   * Runs `task`, and reloads the view. Does nothing until the previous change is rendered, so that
   * a repeated key press cannot apply to a row that the user has not seen.
   * @param {() => Promise<import("../service/transport.js").Query | void>} task May resolve to
   *   changes of the query parameters.
   */
  async function runChange(task) {
    if (store.renderedRevision !== store.revision || store.isPending) return;
    const { path } = parseLocation();
    store.isPending = true;
    const changes = await task().finally(() => (store.isPending = false));
    store.revision++;
    if (parseLocation().path === path) updateQuery(changes ?? {}, { replace: true });
  }

  const store = {
    counts: (await getReviews(jobId, signal)).counts,
    revision: 0,
    renderedRevision: 0,
    isPending: false,
    getLastStep: () => undoSteps.at(-1),

    /**
     * @param {Review[]} changes
     * @param {string} description
     * @param {{isUnreviewed?: boolean}} options `isUnreviewed` states that the rows have no review,
     *   which saves a request.
     */
    submit: (changes, description, { isUnreviewed = false } = {}) => runChange(async () => {
      const from = parseLocation().query.get("from");
      const rows = new Set(changes.map(({ row }) => row));
      const previous = isUnreviewed ? [] : (await getReviews(jobId)).reviews;
      const inverse = [
        ...[...rows].map((row) => ({ row, outlier: null })),
        ...previous.filter(({ row }) => rows.has(row)),
      ];
      ({ counts: store.counts } = await patchReviews(jobId, changes));
      saveUndoSteps([...undoSteps, { description, inverse, from }]);
    }),

    undo: () => runChange(async () => {
      const [{ inverse, from }] = undoSteps.slice(-1);
      ({ counts: store.counts } = await patchReviews(jobId, inverse));
      saveUndoSteps(undoSteps.slice(0, -1));
      return parseLocation().query.get("list") === "review" ? { from } : {};
    }),
  };
  return store;
}

/**
 * Creates the bar that names the last change and undoes it.
 * @param {ReviewStore} reviews
 */
export function createUndoBar(reviews) {
  const description = h("span", { role: "status" });
  const rowCount = createMutedText();
  const undoButton = createShortcutButton("Undo", "U", reviews.undo);
  const element = h("div", { class: "undo-bar", hidden: true }, description, rowCount, undoButton);

  function renderStatus() {
    const step = reviews.getLastStep();
    element.hidden = !step && reviews.revision === 0;
    undoButton.ariaDisabled = String(!step);
    description.textContent = step?.description ?? "Nothing more to undo.";
    rowCount.textContent = `${formatCount(reviews.counts.rows, "row")} reviewed`;
  }

  return { element, render: renderStatus };
}

/** @type {(reviews: ReviewStore, row: number, name: string) => HTMLElement} */
export const createWithdrawButton = (reviews, row, name) => createButton("Withdraw review",
  () => reviews.submit([{ row, outlier: null }], `Withdrew the review of ${name}.`),
  { "data-action": "withdraw" });
