// Errors from API requests.

/** @import { Problem } from "./types.js" */

export class ApiError extends Error {
  /** @param {Problem} problem `status` is 0 if there was no response. */
  constructor({ status, title, detail, type, parameters = [] }) {
    super(detail);
    this.status = status;
    this.title = title;
    this.parameters = parameters;
    /** The suffix of the problem type, such as "not-found". Absent unless the service sent it. */
    this.kind = type?.split(":").at(-1);
  }

  /** Whether a retry of the same request may succeed. */
  get isTransient() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }

  /** Whether the service rejected the file or the options as invalid. */
  get isInputError() {
    return this.kind !== undefined && this.status === 400;
  }
}

export const createNetworkError = () => new ApiError({
  status: 0,
  title: "The service did not answer",
  detail: "Check your connection, and that the service is running.",
});

/**
 * Converts an error response to an ApiError.
 * @param {number} status
 * @param {string | null} mediaType
 * @param {string} body
 */
export function parseErrorResponse(status, mediaType, body) {
  if (mediaType?.startsWith("application/problem+json")) {
    return new ApiError({ ...JSON.parse(body), status });
  }
  const detail = status === 413
    ? "A gateway in front of the service does not accept a file this large."
    : `A gateway in front of the service answered with status ${status}.`;
  return new ApiError({ status, title: "The request did not reach the service", detail });
}

/**
 * Resolves to null if the service rejects `request` with one of `statuses`.
 * @template T
 * @param {Promise<T>} request
 * @param {...number} statuses
 */
export const ignoreStatuses = (request, ...statuses) => request.catch((error) => {
  if (error instanceof ApiError && error.kind && statuses.includes(error.status)) return null;
  throw error;
});
