// Uploads a file, and offers retry options if the service rejects it.

import { ApiError, ignoreStatuses } from "../service/api-error.js";
import { createJob, deleteDataset, listResources, uploadDataset } from "../service/api.js";
import { convertSettingsToParams, UPLOAD_FIELDS } from "../service/fields.js";
import {
  createActionBar, createButton, createDetails, createPageTitle, h, setChildren,
} from "../ui/dom.js";
import { formatBytes } from "../ui/format.js";
import { createFieldGrid, createForm } from "../ui/forms.js";
import { buildDatasetHash, buildJobHash, navigateTo } from "../ui/navigation.js";
import { createErrorNotice, createProgressCard } from "../ui/notices.js";
import { promptImportModel } from "./publishing.js";

/** @import { SelectedFile } from "../files/drop.js" */
/** @import { PageContext } from "../main.js" */
/** @import { Field } from "../service/fields.js" */
/** @import { Query } from "../service/transport.js" */
/** @import { Service } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */

/**
 * @typedef {object} UploadPlan
 * @property {Record<string, string>} [options] The upload options.
 * @property {Query} [settings] Initial values of the job form.
 * @property {boolean} [run] Starts the job immediately, skipping the dataset page.
 * @property {string} [origin] The id of the dataset whose file is being parsed again.
 */

/** @typedef {SelectedFile & UploadPlan} Upload */

/** @type {Upload | undefined} */
let pendingUpload;

/** The source file of each dataset uploaded since page load. Browsers cannot reopen by path. */
export const filesByDataset = /** @type {Map<string, Blob>} */ (new Map());

/** @param {Upload} upload */
export function startUpload(upload) {
  pendingUpload = upload;
  navigateTo("#/upload", { replace: upload.origin !== undefined });
}

/**
 * Returns the hash to navigate to on cancel.
 * @param {Upload} upload
 */
const getCancelTarget = ({ origin, settings }) =>
  (origin ? buildDatasetHash(origin, settings) : "#/");

/**
 * Checks the size before uploading, since browsers report a mid-upload 413 as a network error.
 * @type {(file: Blob, service: Service) => void}
 */
export function validateFileSize({ size }, { limits: { body_bytes: limit } }) {
  if (size <= limit) return;
  const detail = `It has ${formatBytes(size)}, and this service takes up to ${formatBytes(limit)}.`;
  throw new ApiError({ status: 413, title: "The file is too large", detail });
}

/**
 * Creates the upload progress card.
 * @param {Blob} file
 * @param {string} processingLabel Displayed after the last byte is sent.
 * @param {() => unknown} onCancel
 */
export function createUploadProgress({ size }, processingLabel, onCancel) {
  const { element, updateProgress } = createProgressCard(onCancel);
  const start = performance.now();

  /** @param {number} sentBytes */
  function onProgress(sentBytes) {
    const seconds = (performance.now() - start) / 1000;
    if (sentBytes >= size) updateProgress(processingLabel);
    else updateProgress("Uploading", sentBytes / size,
      sentBytes > 0 ? seconds * (size / sentBytes - 1) : null);
  }

  onProgress(0);
  return { element, onProgress };
}

/**
 * Creates a form with `error` and its remedies. The options that the error mentions are visible,
 * and the others collapsed.
 * @template {Upload} Input
 * @param {Input} upload
 * @param {unknown} error
 * @param {(upload: Input) => unknown} onRetry
 * @param {{fields?: Field[], heading?: Child, exitLink?: Child}} content
 */
export function createRetryForm(upload, error, onRetry,
  { fields = UPLOAD_FIELDS, heading, exitLink }) {
  const options = { ...upload.options };
  const apiError = error instanceof ApiError ? error : undefined;
  const mentioned = fields.filter((field) =>
    apiError?.parameters.some(({ name }) => name === field.name));
  const visible = fields.filter((field) => field.name in options || mentioned.includes(field));
  const hasOptions = apiError?.isInputError || mentioned.length > 0;
  const isRetryable = hasOptions || ![400, 413, 415].includes(apiError?.status ?? 400);
  return createForm("card stack", () => onRetry({ ...upload, options }),
    heading, createErrorNotice(error),
    hasOptions && [
      visible.length > 0 && createFieldGrid(visible, options),
      createDetails(visible.length ? "Other ways to read it" : "Read it differently",
        createFieldGrid(fields.filter((field) => !visible.includes(field)), options)),
    ],
    createActionBar(
      isRetryable
      && h("button", { class: "primary" }, hasOptions ? "Read the file again" : "Try again"),
      apiError?.kind === "unsupported-format" && upload.name.endsWith(".rgraph")
      && createButton("Import it as a model", () => promptImportModel(upload),
        { class: "primary" }),
      exitLink));
}

/**
 * @param {Upload} upload
 * @param {PageContext} context
 */
function storeDataset(upload, { main, service, signal }) {
  const { name, file, options } = upload;
  validateFileSize(file, service);
  const cancelUpload = () => navigateTo(getCancelTarget(upload), { replace: true });
  const progress = createUploadProgress(file, "Reading the file", cancelUpload);
  setChildren(main, createPageTitle(name), progress.element);

  // Never abort after the last byte is sent: the service may still store the dataset, and its id is
  // needed to delete it.
  const transfer = new AbortController();
  let complete = false;
  signal.addEventListener("abort", () => complete || transfer.abort());
  return uploadDataset(file, { name, ...options }, {
    signal: transfer.signal,
    onProgress(sentBytes) {
      complete = sentBytes >= file.size;
      progress.onProgress(sentBytes);
    },
  });
}

/**
 * Deletes a replaced dataset only if it has no jobs.
 * @param {string} dataset
 */
async function deleteUnusedDataset(dataset) {
  const { items } = await listResources("jobs", 1, { dataset });
  if (!items.length) await ignoreStatuses(deleteDataset(dataset), 404, 409);
}

/**
 * @param {Upload} upload
 * @param {PageContext} context
 */
async function runUpload(upload, context) {
  const { file, settings = {}, origin, run } = upload;
  let dataset;
  try {
    dataset = await storeDataset(upload, context);
  } catch (error) {
    if (!context.signal.aborted) showUploadError(upload, error, context);
  }
  if (!dataset) return;
  if (context.signal.aborted) return deleteDataset(dataset.id);

  filesByDataset.set(dataset.id, file);
  let next = buildDatasetHash(dataset.id, settings);
  try {
    // A file that was chosen again may be another one, so it replaces nothing.
    if (origin && filesByDataset.get(origin) === file) await deleteUnusedDataset(origin);
    if (run) {
      next = buildJobHash((await createJob(dataset.id, convertSettingsToParams(settings))).id);
    }
  } finally {
    if (!context.signal.aborted) navigateTo(next, { replace: true });
  }
}

/**
 * @param {Upload} upload
 * @param {unknown} error
 * @param {PageContext} context
 */
function showUploadError(upload, error, { main }) {
  const exitLink = h("a", { class: "button", href: getCancelTarget(upload) },
    upload.origin ? "Keep the earlier reading" : "Choose another file");
  setChildren(main, createPageTitle(upload.name),
    createRetryForm(upload, error, startUpload, { exitLink }));
}

/** @type {import("../main.js").CreatePage} */
export async function createUploadPage(context) {
  if (pendingUpload) runUpload(pendingUpload, context);
  else navigateTo("#/", { replace: true });
  pendingUpload = undefined;
  return async () => {};
}
