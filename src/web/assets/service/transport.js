// HTTP transport. URLs are relative to the page, so any path prefix works.

import { ApiError, createNetworkError, parseErrorResponse } from "./api-error.js";

/** @typedef {string | number | boolean | null | undefined} Option */
/** @typedef {Record<string, Option | string[]>} Query */

/**
 * @typedef {object} RequestOptions
 * @property {string} [method]
 * @property {unknown} [json] The body.
 * @property {Record<string, string>} [headers]
 * @property {AbortSignal} [signal]
 * @property {boolean} [isLongRunning] Disables the stall timer.
 */

/** A request with no progress for this long is reported as stalled. */
const STALL_TIMEOUT_MS = 4000;
const UPLOAD_STALL_TIMEOUT_MS = 15_000;

// The API key is in sessionStorage, separately for each path prefix. On Back, Firefox can restore
// an earlier sessionStorage, so the item's name includes the time of the last sign-out.
const SIGN_OUT_ITEM = `rgraph sign-out ${location.pathname}`;
const getKeyItem = () => `rgraph key ${location.pathname} ${localStorage.getItem(SIGN_OUT_ITEM)}`;
const getKey = () => sessionStorage.getItem(getKeyItem());

/** @param {string} key An empty string clears the key. */
export const setKey = (key) => sessionStorage.setItem(getKeyItem(), key);

export const hasKey = () => Boolean(getKey());

/** Clears the key, and makes every copy of it unusable, in other tabs too. */
export function signOut() {
  setKey("");
  localStorage.setItem(SIGN_OUT_ITEM, String(Date.now()));
}

/** @returns {Record<string, string>} */
const getAuthHeaders = () => (hasKey() ? { Authorization: `Bearer ${getKey()}` } : {});

/** @param {Query} query Skips null and undefined. An array repeats its parameter. */
export function buildQueryString(query) {
  const options = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, String(value)]));
  return options.length ? `?${new URLSearchParams(options)}` : "";
}

/** @type {(path: string, query?: Query) => URL} */
export const buildApiUrl = (path, query = {}) =>
  new URL(`v1/${path}${buildQueryString(query)}`, document.baseURI);

/** The timers of stalled requests. They are not aborted, since the service may only be busy. */
const stalledTimers = new Set();

/** @type {(isStalled: boolean) => void} */
let stallListener = () => {};

/** @param {typeof stallListener} listener Receives whether any request is stalled. */
export const setStallListener = (listener) => (stallListener = listener);

/**
 * Starts a request's stall timer, and returns the function that stops it.
 * @param {number} timeoutMs
 */
function startStallTimer(timeoutMs) {
  const timer = setTimeout(() => stallListener(stalledTimers.add(timer).size > 0), timeoutMs);
  return () => {
    clearTimeout(timer);
    if (stalledTimers.delete(timer)) stallListener(stalledTimers.size > 0);
  };
}

/**
 * @param {URL} url
 * @param {RequestOptions} call
 * @returns {Promise<Blob>} The response body.
 */
export async function fetchBlob(url, { json, headers, isLongRunning, ...options } = {}) {
  const stopStallTimer = isLongRunning ? undefined : startStallTimer(STALL_TIMEOUT_MS);
  const body = json === undefined ? undefined : JSON.stringify(json);
  const contentTypeHeader = body && { "Content-Type": "application/json" };
  try {
    const response = await fetch(url,
      { ...options, body, headers: { ...getAuthHeaders(), ...contentTypeHeader, ...headers } });
    if (response.ok) return await response.blob();
    throw parseErrorResponse(response.status, response.headers.get("Content-Type"),
      await response.text());
  } catch (error) {
    options.signal?.throwIfAborted();
    throw error instanceof ApiError ? error : createNetworkError();
  } finally {
    stopStallTimer?.();
  }
}

/** @type {(url: URL, options?: RequestOptions) => Promise<any>} */
export async function fetchJson(url, options = {}) {
  const text = await (await fetchBlob(url, options)).text();
  options.signal?.throwIfAborted();
  return JSON.parse(text);
}

/**
 * Browsers report an unreadable file as a network error. Reading `file` distinguishes the two.
 * @param {Blob} file
 */
const diagnoseUploadError = (file) =>
  file.stream().pipeTo(new WritableStream()).then(createNetworkError, () =>
    new ApiError({
      status: 400,
      title: "The file cannot be opened",
      detail: "It was changed, moved or deleted after you chose it. Choose it again.",
    }));

/**
 * @typedef {object} UploadOptions
 * @property {string} [method]
 * @property {string} [mediaType] If absent, the service detects the format from the content.
 * @property {(sentBytes: number) => void} [onProgress]
 * @property {AbortSignal} [signal]
 */

/**
 * Uploads with XMLHttpRequest, because fetch does not report upload progress.
 * @param {URL} url
 * @param {Blob} file
 * @param {UploadOptions} transfer
 * @returns {Promise<string>} The response body.
 */
export async function uploadFile(url, file, transfer = {}) {
  const { method = "POST", mediaType = "", onProgress, signal } = transfer;
  const request = new XMLHttpRequest();
  let stopStallTimer = startStallTimer(UPLOAD_STALL_TIMEOUT_MS);
  request.open(method, url);
  for (const [name, value] of Object.entries(getAuthHeaders())) {
    request.setRequestHeader(name, value);
  }
  request.upload.onprogress = ({ loaded }) => {
    stopStallTimer();
    stopStallTimer = startStallTimer(UPLOAD_STALL_TIMEOUT_MS);
    onProgress?.(loaded);
  };
  signal?.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file.slice(0, file.size, mediaType));
  });
  stopStallTimer();
  signal?.throwIfAborted();

  const { status, responseText } = request;
  if (status === 0) throw await diagnoseUploadError(file);
  if (status < 300) return responseText;
  throw parseErrorResponse(status, request.getResponseHeader("Content-Type"), responseText);
}
