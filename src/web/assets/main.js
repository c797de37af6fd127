// The router. The URL holds all view state, and controls only change the URL. The router then
// renders the page and handles every load error: it displays it, and retries while it is transient.

import { registerDropHandler } from "./files/drop.js";
import { createDatasetPage } from "./pages/dataset.js";
import { createHomePage } from "./pages/home.js";
import { createJobPage } from "./pages/job.js";
import { createKeyPage, renderIdentity } from "./pages/key.js";
import { createModelPage } from "./pages/model.js";
import { createUploadPage, startUpload } from "./pages/upload.js";
import { ApiError } from "./service/api-error.js";
import { getService } from "./service/api.js";
import { setStallListener } from "./service/transport.js";
import { createPageTitle, h, setChildren, updateChildren } from "./ui/dom.js";
import {
  navigateTo, parseLocation, registerNavigationListener, restoreScroll,
} from "./ui/navigation.js";
import {
  createErrorNotice, createWarningNotice, setBanner, showErrorDialog,
} from "./ui/notices.js";

/** @import { Service } from "./service/types.js" */

/**
 * The context that the router passes to a page.
 * @typedef {object} PageContext
 * @property {HTMLElement} main The page's container. It is removed on navigation to another page.
 * @property {string} id The job id, dataset id or model name in the URL.
 * @property {Service} service
 * @property {AbortSignal} signal Aborted on navigation to another page.
 * @property {(selectedFile: import("./files/drop.js").SelectedFile) => unknown} [onDrop] Set by a
 *   page to override the default drop handler.
 */

/**
 * Renders the page for `query`. It loads before it renders, so an error leaves the DOM unchanged.
 * `signal` is aborted on the next navigation.
 * @callback RenderPage
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<number | void>} The delay in milliseconds before the next render, if any.
 */

/** @typedef {(context: PageContext) => Promise<RenderPage>} CreatePage */

/**
 * Each pattern ignores trailing punctuation, which a link copied from a sentence often has.
 * @type {[RegExp, CreatePage][]}
 */
const ROUTES = [
  [/^(?:jobs|datasets|models)?\W*$/, createHomePage],
  [/^upload$/, createUploadPage],
  [/^datasets\/([\w-]+)\W*$/, createDatasetPage],
  [/^jobs\/([\w-]+)\W*$/, createJobPage],
  [/^models\/(\w[\w.-]*)\W*$/, createModelPage],
];

const RETRY_MS = 2000;

/**
 * The current page.
 * @typedef {object} ActivePage
 * @property {string} path
 * @property {HTMLElement} main One per page, so that a late response cannot modify the next page.
 * @property {AbortController} unloadController
 * @property {PageContext} [context]
 * @property {RenderPage} [render]
 * @property {boolean} [isRendered]
 */

/** @type {ActivePage | undefined} */
let activePage;
let loadController = new AbortController();

/**
 * @param {string} path
 * @returns {ActivePage}
 */
function createBlankPage(path) {
  const main = h("main", { tabindex: -1 });
  activePage?.unloadController.abort();
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  document.querySelector("main")?.replaceWith(main);
  if (activePage) main.focus({ preventScroll: true });
  return { path, main, unloadController: new AbortController() };
}

/**
 * @param {ActivePage} page
 * @param {AbortSignal} signal
 */
async function initializePage(page, signal) {
  const service = await getService(signal);
  document.getElementById("identity")?.replaceChildren(...renderIdentity(service));
  const route = ROUTES.find(([candidate]) => candidate.test(page.path));
  if (!route) {
    const detail = "Check that the link is complete.";
    throw new ApiError({ status: 404, title: "There is no such page", detail });
  }
  const [pattern, createPage] = route;
  const id = pattern.exec(page.path)?.[1] ?? "";
  page.context = { main: page.main, id, service, signal: page.unloadController.signal };
  return (service.auth === "keys" && service.name === null
    ? createKeyPage
    : createPage)(page.context);
}

/**
 * @param {ActivePage} page
 * @param {unknown} error
 * @returns {number | void} The retry delay in milliseconds, if any.
 */
function handlePageError(page, error) {
  const isTransient = error instanceof ApiError && error.isTransient;
  const notice = createErrorNotice(error, isTransient && "This page tries again by itself.");
  if (!page.isRendered) {
    page.render = undefined;
    updateChildren(page.main, createPageTitle("This page cannot be shown"), notice,
      h("p", {}, h("a", { href: "#/" }, "Back to the start")));
  } else if (isTransient) {
    setBanner("failure", notice);
  } else {
    navigateTo(); // The page is stale, e.g. its job was deleted or the API key revoked.
  }
  if (isTransient) return RETRY_MS;
}

/** @param {boolean} forceRebuild Rebuilds the page even if its path is unchanged. */
async function routeLocation(forceRebuild) {
  loadController.abort();
  const { signal } = loadController = new AbortController();
  const { path, query } = parseLocation();
  if (forceRebuild || activePage?.path !== path) {
    activePage = createBlankPage(path);
    setBanner("failure", null);
  }

  const page = activePage;
  let delayMs;
  try {
    const render = page.render ?? await initializePage(page, signal);
    signal.throwIfAborted();
    page.render = render;
    delayMs = await render(query, signal);
    signal.throwIfAborted();
    setBanner("failure", null);
    if (!page.isRendered) restoreScroll();
    page.isRendered = true;
  } catch (error) {
    if (!signal.aborted) delayMs = handlePageError(page, error);
  }
  if (typeof delayMs === "number") {
    setTimeout(() => signal.aborted || routeLocation(false), delayMs);
  }
}

// Button handlers do not catch API errors: they are reported here.
addEventListener("unhandledrejection", (event) => {
  const { reason } = event;
  if (reason instanceof ApiError || reason?.name === "AbortError") event.preventDefault();
  if (reason?.status === 401) navigateTo();
  else if (reason?.name !== "AbortError") showErrorDialog(reason);
});

setStallListener((isStalled) => setBanner("stall", isStalled
  ? createWarningNotice("The service has not answered for a while. Still waiting for it.")
  : null));

// The back/forward cache can restore a page after the tab has switched to another API key.
addEventListener("pagehide", () => setChildren(document.body));
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

registerDropHandler((selectedFile) => (activePage?.context?.onDrop ?? startUpload)(selectedFile));
registerNavigationListener(routeLocation);
routeLocation(true);
