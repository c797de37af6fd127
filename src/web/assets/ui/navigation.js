// Hash-based navigation, such as #/jobs/ID?top=20&from=40&row=7. The route is in the URL fragment,
// so one HTML file serves every page.

import { buildQueryString } from "../service/transport.js";
import { h } from "./dom.js";

/** @import { Query } from "../service/transport.js" */

/** @type {(forceRebuild: boolean) => void} */
let navigationListener = () => {};

/** @type {(path: string, query?: Query) => string} */
const buildHash = (path, query = {}) => `#/${path}${buildQueryString(query)}`;

/** @type {(id: string, view?: Query) => string} */
export const buildJobHash = (id, view) => buildHash(`jobs/${id}`, view);

/** @type {(id: string, settings?: Query) => string} */
export const buildDatasetHash = (id, settings) => buildHash(`datasets/${id}`, settings);

/** @type {(name: string, view?: Query) => string} */
export const buildModelHash = (name, view) => buildHash(`models/${name}`, view);

export function parseLocation() {
  const [, path, options] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path, query: new URLSearchParams(options) };
}

/**
 * @param {URLSearchParams} query
 * @param {string} name
 */
export function getNumberParam(query, name) {
  const value = parseFloat(query.get(name) ?? "");
  return Number.isFinite(value) ? value : undefined;
}

/** @type {(query: URLSearchParams, name: string) => number | undefined} */
export function getCountParam(query, name) {
  const value = getNumberParam(query, name);
  return value === undefined ? value : Math.min(Math.max(Math.floor(value), 0), 2 ** 31);
}

/** @param {Query} changes An undefined value removes its query parameter. */
function buildUpdatedHash(changes) {
  const { path, query } = parseLocation();
  return buildHash(path, { ...Object.fromEntries(query), ...changes });
}

const saveScroll = () => history.replaceState({ ...history.state, scroll: scrollY }, "");

export const restoreScroll = () => scrollTo(0, history.state?.scroll ?? 0);

/**
 * Navigates to `target`. If it is the current hash, rebuilds the page.
 * @param {string} target
 * @param {{replace?: boolean}} options
 */
export function navigateTo(target = location.hash, { replace = false } = {}) {
  const isCurrent = target === location.hash;
  saveScroll();
  if (!isCurrent && replace) history.replaceState(null, "", target);
  else if (!isCurrent) history.pushState(null, "", target);
  navigationListener(isCurrent);
}

/**
 * Updates the query parameters of the current page. The URL changes synchronously, so the next
 * action, such as a download, reads the new values.
 * @param {Query} changes
 * @param {{replace?: boolean}} options `replace` adds no history entry.
 */
export function updateQuery(changes, { replace = false } = {}) {
  const target = buildUpdatedHash(changes);
  if (replace || target === location.hash) history.replaceState(history.state, "", target);
  else history.pushState({ scroll: scrollY, after: location.hash }, "", target);
  navigationListener(false);
}

/**
 * Removes a query parameter, with history.back() if the last navigation added it.
 * @param {string} name
 */
export function removeQueryParam(name) {
  if (history.state?.after === buildUpdatedHash({ [name]: undefined })) history.back();
  else updateQuery({ [name]: undefined }, { replace: true });
}

/**
 * Replaces the query without rendering, for a form that already displays these values.
 * @param {Query} query
 */
export const replaceQuery = (query) =>
  history.replaceState(history.state, "", buildHash(parseLocation().path, query));

/** @param {MouseEvent} event A modifier key requests a new tab or window. */
const isUnmodifiedClick = (event) =>
  !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

/**
 * Creates a link to the current page with `changes` applied to its query.
 * @param {import("./dom.js").Child | import("./dom.js").Child[]} label
 * @param {Query} changes
 * @param {import("./dom.js").Attributes} [attributes]
 */
export function createQueryLink(label, changes, attributes) {
  /** @param {MouseEvent} event */
  function onclick(event) {
    element.href = buildUpdatedHash(changes);
    if (!isUnmodifiedClick(event)) return;
    event.preventDefault();
    updateQuery(changes, { replace: element.closest("dialog") !== null });
  }

  const element = h("a", { href: buildUpdatedHash(changes), onclick, ...attributes }, label);
  return element;
}

/** @param {typeof navigationListener} listener Called on every navigation. */
export function registerNavigationListener(listener) {
  let saveTimer = 0;
  navigationListener = listener;
  history.scrollRestoration = "manual"; // the browser would restore before the rows load
  addEventListener("scroll", () => {
    clearTimeout(saveTimer);
    saveTimer = setTimeout(saveScroll, 150);
  });
  addEventListener("hashchange", () => navigationListener(false));
  addEventListener("click", (event) => {
    const target = event.target instanceof Element && event.target.closest("a[href^='#/']");
    if (!target || event.defaultPrevented || !isUnmodifiedClick(event)) return;
    event.preventDefault();
    navigateTo(target.getAttribute("href") ?? undefined);
  });
}
