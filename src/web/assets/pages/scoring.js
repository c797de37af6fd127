// Scores a file of new rows against a model. The service does not store it.

import { createFilePicker } from "../files/drop.js";
import { getNewRowOptions, renderNewRows } from "../results/new-rows.js";
import { createInjectionCard } from "../samples/injections.js";
import { scoreFile } from "../service/api.js";
import { UPLOAD_FIELDS } from "../service/fields.js";
import {
  createActionBar, createButton, createCard, createDetails, createMutedText, createSplitRow, h,
  saveFile, setChildren,
} from "../ui/dom.js";
import { formatApproximate, formatCount, formatInteger } from "../ui/format.js";
import { renderName, stripExtension } from "../ui/names.js";
import { renderWarnings } from "../ui/notices.js";
import { createRetryForm, createUploadProgress, validateFileSize } from "./upload.js";

/** @import { Batch, Model, ModelScores } from "../service/types.js" */
/** @import { Injection } from "../samples/samples.js" */
/** @typedef {import("./upload.js").Upload & {injections?: Injection[]}} ScoringInput */

const MAX_VISIBLE_FAILURES = 8;
const FLAGGED_QUERY = { outliers_only: true, sort: "score", explain: true };

/** @type {Record<string, string>} */
const FAILURE_LABELS = {
  column_absent: "Absent column", column_empty: "Empty column", repeated_keys: "Repeated keys",
  repeated_rows: "Repeated rows", dropped_rows: "Rows without a score", wrong_cells: "Wrong cells",
  drift: "Drift",
};

/** The model fixes the column types, and `format` on this endpoint selects the response format. */
const FIELDS = UPLOAD_FIELDS.filter(({ name }) => name !== "column_types" && name !== "format");

/** @param {Batch["failures"]} failures */
const createFailureList = (failures) => h("dl", { class: "failures" },
  [...Map.groupBy(failures, ({ code }) => code)].flatMap(([code, group]) => [
    h("dt", {}, FAILURE_LABELS[code] ?? code), ...group.map(({ message }) => h("dd", {}, message)),
  ]));

/**
 * Drifted pixels and embedding dimensions are not meaningful individually, so they are only
 * counted.
 * @type {(model: Model, batch: Batch) => HTMLElement}
 */
function createVerdict({ cols, columns: names }, batch) {
  if (batch.passed) {
    return h("div", { class: "notice success", role: "status" }, h("h2", {}, "This file passed"),
      "As a whole, its rows look like the model's.");
  }
  const isListed = names || cols <= MAX_VISIBLE_FAILURES;
  const failures = batch.failures
    .filter(({ code, column }) => isListed || code !== "drift" || column === null);
  if (batch.columns_total > (isListed ? batch.columns.length : 0)) {
    const message = `${formatInteger(batch.columns_total)} of the ${formatInteger(cols)} features `
      + "differ from the reference's.";
    failures.unshift({ code: "drift", column: null, message });
  }
  const others = failures.splice(MAX_VISIBLE_FAILURES);
  return h("div", { class: "notice failure stack tight", role: "alert" },
    h("h2", {}, "This file did not pass"), createFailureList(failures),
    others.length > 0 && createDetails(`${others.length} more`, createFailureList(others)));
}

/** @type {(model: Model, input: ScoringInput, scores: ModelScores) => HTMLElement[]} */
function renderScoringResult(model, { name, file, options, injections }, scores) {
  const { rows, total, version, batch, warnings } = scores;

  async function downloadFlaggedRows() {
    const values = !model.image_shape && !model.embedding_model && "all";
    const query = { ...options, ...FLAGGED_QUERY, values, version, format: "csv" };
    saveFile(await scoreFile(model.name, file, query, {}), `${stripExtension(name)}-flagged.csv`);
  }

  return [
    injections && createInjectionCard(injections, rows, batch),
    createCard(
      createVerdict(model, batch),
      renderWarnings(warnings),
      createSplitRow(
        h("div", {},
          h("h2", { class: "summary" }, h("strong", {}, formatInteger(batch.flagged)),
            ` of ${formatCount(batch.rows, "new row")} flagged`),
          createMutedText(renderName(name), `, against version ${version}. By chance alone, about `,
            `${formatApproximate(batch.expected)} would be.`)),
        total > 0
        && createButton("Download flagged rows", downloadFlaggedRows, { class: "primary" })),
      total > 0 && [
        h("div", { class: "ranking" }, renderNewRows(model, scores)),
        createMutedText("Chance is how often an ordinary row scores as high.",
          rows.length < total && ` These are the worst ${rows.length}; the download has them all.`),
      ]),
  ].filter((part) => part !== undefined);
}

/**
 * @param {import("../main.js").PageContext} context
 * @param {(signal: AbortSignal) => Promise<Model>} refreshModel Loads and renders the model, whose
 *   current version another client may have changed.
 */
export function createScoringView(context, refreshModel) {
  /** @type {Model} */
  let model;
  /** @type {ScoringInput | undefined} */
  let lastInput;
  let requestController = new AbortController();
  context.signal.addEventListener("abort", () => requestController.abort());

  /** @param {ScoringInput} input */
  async function scoreInput(input) {
    requestController.abort();
    const { signal } = requestController = new AbortController();
    const { element: progress, onProgress } = createUploadProgress(input.file, "Scoring", () => {
      requestController.abort();
      lastInput = undefined;
      setChildren(result);
    });
    lastInput = input;
    setChildren(result, progress);
    try {
      validateFileSize(input.file, context.service);
      model = await refreshModel(signal);
      const query = {
        ...input.options, ...FLAGGED_QUERY, ...getNewRowOptions(model), version: model.version,
      };
      const response = await scoreFile(model.name, input.file, query, { onProgress, signal });
      setChildren(result, renderScoringResult(model, input, JSON.parse(response)));
    } catch (error) {
      if (signal.aborted) return;
      setChildren(result, createRetryForm(input, error, scoreInput,
        { fields: FIELDS, heading: h("h2", {}, renderName(input.name)) }));
    }
  }

  /**
   * Rescores the displayed file when the current version changes.
   * @param {Model} current
   */
  function setModel(current) {
    const changed = model?.version !== current.version;
    model = current;
    directoryPicker.hidden = !model.image_shape && !model.embedding_model;
    if (changed && lastInput) scoreInput(lastInput);
  }

  const directoryPicker = createFilePicker("Choose a folder", scoreInput, { isDirectory: true });
  const result = h("div", { class: "stack" });
  const element = h("div", { class: "stack" },
    h("section", { class: "drop slim stack" },
      h("h2", {}, "Drop new rows here to try them"),
      h("p", { class: "muted" },
        "See whether a file passes, and which of its rows stand out. Nothing is stored."),
      createActionBar(createFilePicker("Choose a file", scoreInput, { primary: true }),
        directoryPicker)),
    result);
  return { element, scoreInput, setModel };
}
