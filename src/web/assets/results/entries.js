// Fetches scored rows with the values that rendering them needs.

import { fetchRowValues, getScores } from "../service/api.js";
import { usesPictures } from "./images.js";

/** @import { Query } from "../service/transport.js" */
/** @import { Entry } from "../service/types.js" */
/** @import { CompletedJob } from "./results.js" */

/**
 * Pixels come from the dataset, because the values of an embedded job are embeddings.
 * @param {CompletedJob} completedJob
 * @param {Query} query
 * @param {AbortSignal} [signal]
 */
export async function fetchEntries({ job, dataset }, query, signal) {
  const values = dataset.image_shape ? undefined : "all";
  const { total, rows } = await getScores(job.id, { ...query, explain: true, values }, signal);
  const isComplete = values || usesPictures(dataset);
  return { total, entries: isComplete ? rows : await fetchRowValues(dataset, rows, signal) };
}

/**
 * Returns the entry of each of `rowRefs`, in that order.
 * @param {CompletedJob} completedJob
 * @param {{row: number}[]} rowRefs
 * @param {Query} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Entry[]>}
 */
export async function fetchEntriesByRow(completedJob, rowRefs, query, signal) {
  const distinctRows = [...new Set(rowRefs.map(({ row }) => row))];
  const pages = await Promise.all(distinctRows.map((row) =>
    fetchEntries(completedJob, { ...query, offset: row, limit: 1 }, signal)));
  return rowRefs.map(({ row }) => pages[distinctRows.indexOf(row)].entries[0]);
}
