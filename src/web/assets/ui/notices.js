// Error, warning and progress notices, with ARIA roles for screen readers.

import { describeError, describeWarning } from "../service/messages.js";
import {
  createActionBar, createButton, createCard, createDetails, createMutedText, createSplitRow, h,
  setChildren,
} from "./dom.js";
import { formatCount, formatDuration } from "./format.js";
import { openModal } from "./modal.js";

/** @import { Child } from "./dom.js" */

/**
 * @param {unknown} error
 * @param {Child} [followUp] Text appended to the error's detail.
 */
export function createErrorNotice(error, followUp) {
  const { title, detail } = describeError(error);
  return h("div", { class: "notice failure", role: "alert" },
    h("strong", {}, title), h("p", {}, detail, " ", followUp));
}

/** @param {...Child} message */
export const createWarningNotice = (...message) => h("p", { class: "notice warning" }, ...message);

/**
 * Renders a notice for each warning code. Repeats of a code, one for each column, are collapsed.
 * @param {import("../service/types.js").Warning[]} warnings
 */
export const renderWarnings = (warnings = []) =>
  [...Map.groupBy(warnings, ({ code }) => code).values()].map((group) => {
    const [first, ...others] = group.map((warning) => h("p", {}, describeWarning(warning)));
    const details = createDetails(formatCount(others.length, "similar warning"),
      h("div", {}, others));
    return h("div", { class: "notice warning" }, first, others.length > 0 && details);
  });

const notificationContainer = h("div", { class: "notifications stack tight", role: "status" });

/**
 * Displays the state of a background request. It outlives navigation, until one of its controls
 * is clicked.
 * @returns {(notice: HTMLElement) => void} Sets the content, even after a dismissal.
 */
export function createNotification() {
  /** @type {(event: {target: Element}) => unknown} */
  const onclick = ({ target }) => target.closest("a, button") && element.remove();
  const element = h("div", { class: "split-row", onclick });
  return (notice) => {
    setChildren(element, notice, h("button", {}, "Hide"));
    notificationContainer.append(element);
    if (!notificationContainer.isConnected) document.body.append(notificationContainer);
  };
}

/**
 * Opens a modal error dialog, unless one is already open.
 * @param {unknown} error
 */
export function showErrorDialog(error) {
  if (document.getElementById("failure")) return;
  const dialog = openModal({ id: "failure", "aria-label": "Failure" },
    h("div", { class: "stack" },
      createErrorNotice(error),
      h("div", { class: "actions end" }, createButton("Close", () => dialog.close()))));
}

/** @type {Record<string, HTMLElement | null>} */
const activeBanners = {};
const bannerContainer = h("div", { class: "banners stack", role: "status" });

/**
 * Sets the banner for `key`. Banners stay visible at any scroll position and above any dialog.
 * @param {string} key
 * @param {HTMLElement | null} notice Null removes the banner.
 */
export function setBanner(key, notice) {
  if (!activeBanners[key]?.isEqualNode(notice)) {
    activeBanners[key] = notice;
    setChildren(bannerContainer, Object.values(activeBanners));
  }
  const topLayer = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (bannerContainer.parentNode !== topLayer) topLayer.append(bannerContainer);
}

/** @param {() => unknown} onCancel */
export function createProgressCard(onCancel) {
  const phase = h("strong", { role: "status" });
  const statusText = createMutedText();
  const bar = h("progress", { "aria-label": "Progress" });
  return {
    element: createCard(createSplitRow(phase, statusText), bar,
      createActionBar(createButton("Cancel", onCancel))),

    /**
     * @param {string} label
     * @param {number | null} fraction Null for indeterminate progress.
     * @param {number | null} secondsLeft
     */
    updateProgress(label, fraction = null, secondsLeft = null) {
      if (phase.textContent !== label) phase.textContent = label;
      if (fraction === null) bar.removeAttribute("value");
      else bar.value = fraction;
      statusText.textContent = [
        fraction !== null && `${Math.floor(100 * fraction)}%`,
        secondsLeft !== null && `about ${formatDuration(Math.ceil(secondsLeft))} left`,
      ].filter(Boolean).join(" · ");
    },
  };
}
