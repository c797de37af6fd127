// The cutoff for flagging rows: the `threshold` or `top` query parameter, or the job's threshold.

import { getScores } from "../service/api.js";
import { roundWithinRange } from "../ui/format.js";
import { getCountParam, getNumberParam } from "../ui/navigation.js";

/** @import { Result } from "../service/types.js" */

/**
 * @typedef {object} Cutoff
 * @property {number} threshold Rounded to the fewest decimals that flag the same rows.
 * @property {number} flagged
 * @property {number} [requestedCount] The `top` query parameter, if present.
 * @property {boolean} isOverridden Whether the query overrides the job's threshold.
 */

/**
 * Returns the contamination that flags `rows` rows. Adding 0.5 guards against rounding down.
 * @type {(rows: number, result: Result) => number}
 */
export const computeContamination = (rows, { scored }) => Math.min((rows + 0.5) / scored, 1);

/**
 * Converts the `top` or `threshold` query parameter to API options.
 * @param {URLSearchParams} query
 * @param {Result} result
 */
export function getCutoffOptions(query, result) {
  const [top, threshold] = [getCountParam(query, "top"), getNumberParam(query, "threshold")];
  if (top !== undefined) return { contamination: computeContamination(top, result) };
  return threshold === undefined ? {} : { threshold: Math.min(Math.max(threshold, 0), 1) };
}

/**
 * @param {string} job
 * @param {Result} result
 * @param {URLSearchParams} query
 * @param {AbortSignal} [signal]
 * @returns {Promise<Cutoff>}
 */
export async function fetchCutoff(job, result, query, signal) {
  const options = getCutoffOptions(query, result);
  const { threshold, total: flagged }
    = await getScores(job, { ...options, outliers_only: true, limit: 0 }, signal);
  const { rows } = await getScores(job,
    { sort: "score", offset: Math.max(flagged - 1, 0), limit: 2 }, signal);
  const [last, next] = [...flagged ? [] : [Infinity], ...rows.map(({ score }) => score)];
  return {
    threshold: roundWithinRange(threshold, next ?? -Infinity, last ?? Infinity),
    flagged,
    requestedCount: getCountParam(query, "top"),
    isOverridden: Object.keys(options).length > 0,
  };
}
