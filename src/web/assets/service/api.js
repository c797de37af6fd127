// API client: one function for each endpoint.

import { buildApiUrl, fetchBlob, fetchJson, uploadFile } from "./transport.js";

/** @import { Query, UploadOptions } from "./transport.js" */
/** @import { Dataset, Explanation, Histogram, Job, Model, Row, RowRef } from "./types.js" */
/** @import { CellCount, CellError, Review, ReviewCounts, Scores, Service } from "./types.js" */

const MAX_PAGE_SIZE = 1000;
const MAX_VALUES_PER_REQUEST = 250_000;

/** @type {(signal?: AbortSignal) => Promise<Service>} */
export const getService = (signal) => fetchJson(buildApiUrl("service"), { signal });

/**
 * Returns up to `maxCount` jobs, datasets or models, newest first, and whether more exist.
 * @template {"jobs" | "datasets" | "models"} Kind
 * @param {Kind} kind
 * @param {number} maxCount
 * @param {Query} filter
 * @param {AbortSignal} [signal]
 */
export async function listResources(kind, maxCount, filter = {}, signal) {
  /** @type {{jobs: Job, datasets: Dataset, models: Model}[Kind][]} */
  const items = [];
  let cursor = null;
  do {
    const limit = Math.min(maxCount - items.length, MAX_PAGE_SIZE);
    const page = await fetchJson(buildApiUrl(kind, { ...filter, limit, cursor }), { signal });
    items.push(...page[kind]);
    cursor = page.next_cursor;
  } while (cursor && items.length < maxCount);
  return { items, hasMore: cursor !== null };
}

/** @type {(file: Blob, options: Query, transfer: UploadOptions) => Promise<Dataset>} */
export const uploadDataset = async (file, options, transfer) =>
  JSON.parse(await uploadFile(buildApiUrl("datasets", options), file, transfer));

/** @type {(id: string, signal?: AbortSignal) => Promise<Dataset>} */
export const getDataset = (id, signal) => fetchJson(buildApiUrl(`datasets/${id}`), { signal });

/** @param {string} id */
export const deleteDataset = (id) => fetchBlob(buildApiUrl(`datasets/${id}`), { method: "DELETE" });

/** @type {(id: string, row: number) => Promise<Blob>} */
export const getPicture = (id, row) => fetchBlob(buildApiUrl(`datasets/${id}/rows/${row}/picture`));

/**
 * Returns `rowRefs` with each row's id, label and values added.
 * @template {RowRef} Name
 * @param {Dataset} dataset
 * @param {Name[]} rowRefs
 * @param {AbortSignal} [signal]
 * @returns {Promise<(Name & Row)[]>}
 */
export async function fetchRowValues({ id, cols }, rowRefs, signal) {
  const rowIndices = [...new Set(rowRefs.map(({ row }) => row))];
  const requests = [];
  while (rowIndices.length) {
    const rows = rowIndices.splice(0, Math.max(Math.floor(MAX_VALUES_PER_REQUEST / cols), 1))
      .join();
    requests.push(fetchJson(buildApiUrl(`datasets/${id}/rows`, { rows }), { signal }));
  }
  const fetchedRows = (await Promise.all(requests)).flatMap(({ rows }) => rows);
  return rowRefs.map((rowRef) =>
    ({ ...rowRef, ...fetchedRows.find(({ row }) => row === rowRef.row) }));
}

/** @type {(dataset: string, params: Query) => Promise<Job>} */
export const createJob = (dataset, params) =>
  fetchJson(buildApiUrl("jobs"), { method: "POST", json: { dataset, ...params } });

/**
 * Long-polls: resolves when the job ends or after `waitSeconds`.
 * @type {(id: string, waitSeconds: number, signal: AbortSignal) => Promise<Job>}
 */
export const getJob = (id, waitSeconds, signal) =>
  fetchJson(buildApiUrl(`jobs/${id}`), { headers: { Prefer: `wait=${waitSeconds}` }, signal });

/** @param {string} id */
export const cancelJob = (id) => fetchBlob(buildApiUrl(`jobs/${id}/cancel`), { method: "POST" });

/** @param {string} id */
export const deleteJob = (id) => fetchBlob(buildApiUrl(`jobs/${id}`), { method: "DELETE" });

/** @type {(id: string, query: Query, signal?: AbortSignal) => Promise<Scores>} */
export const getScores = (id, query, signal) =>
  fetchJson(buildApiUrl(`jobs/${id}/scores`, query), { signal });

/** @type {(id: string, query: Query, signal: AbortSignal) => Promise<Histogram>} */
export const getHistogram = (id, query, signal) =>
  fetchJson(buildApiUrl(`jobs/${id}/histogram`, query), { signal });

/** @type {(id: string, row: number, signal: AbortSignal) => Promise<Explanation>} */
export const explainRow = (id, row, signal) =>
  fetchJson(buildApiUrl(`jobs/${id}/rows/${row}`), { signal });

/**
 * The reply has `counts` instead of `cells` if `query.counts` is true.
 * @type {(id: string, query: Query, signal?: AbortSignal) =>
 *   Promise<{total: number, cells: CellError[], counts: CellCount[]}>}
 */
export const getCells = (id, query, signal) =>
  fetchJson(buildApiUrl(`jobs/${id}/cells`, query), { signal });

/** @type {(id: string, signal?: AbortSignal) => Promise<ReviewCounts & {reviews: Review[]}>} */
export const getReviews = (id, signal) => fetchJson(buildApiUrl(`jobs/${id}/reviews`), { signal });

/** @type {(id: string, reviews: Review[]) => Promise<ReviewCounts>} */
export const patchReviews = (id, reviews) =>
  fetchJson(buildApiUrl(`jobs/${id}/reviews`), { method: "PATCH", json: { reviews } });

/** @type {(id: string, resource: string, query: Query) => Promise<Blob>} */
export const fetchJobFile = (id, resource, query) =>
  fetchBlob(buildApiUrl(`jobs/${id}/${resource}`, query));

/** @type {(name: string, signal?: AbortSignal) => Promise<Model>} */
export const getModel = (name, signal) => fetchJson(buildApiUrl(`models/${name}`), { signal });

/**
 * Publishes a job, or makes an earlier version current.
 * @type {(name: string, request: Query) => Promise<Model>}
 */
export const putModel = (name, request) =>
  fetchJson(buildApiUrl(`models/${name}`),
    { method: "PUT", json: request, isLongRunning: "job" in request });

/** @type {(name: string, file: Blob) => Promise<Model>} */
export const importModel = async (name, file) =>
  JSON.parse(await uploadFile(buildApiUrl(`models/${name}`), file,
    { method: "PUT", mediaType: "application/octet-stream" }));

/** @type {(name: string, version: number) => Promise<Blob>} */
export const exportModel = (name, version) =>
  fetchBlob(buildApiUrl(`models/${name}/export`, { version }));

/** @type {(name: string, version?: number) => Promise<unknown>} */
export const deleteModel = (name, version) =>
  fetchBlob(buildApiUrl(`models/${name}`, { version }), { method: "DELETE" });

/**
 * Resolves to the response body, JSON or CSV according to `query.format`.
 * @type {(name: string, file: Blob, query: Query, transfer: UploadOptions) => Promise<string>}
 */
export const scoreFile = (name, file, query, transfer) =>
  uploadFile(buildApiUrl(`models/${name}/score`, query), file, transfer);
