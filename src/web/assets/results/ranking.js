// The card with one page of a list and its pagination controls.

import {
  createActionBar, createButton, createMutedText, createSplitRow, h, updateChildren,
} from "../ui/dom.js";
import { formatInteger } from "../ui/format.js";
import { createForm } from "../ui/forms.js";
import { createQueryLink, updateQuery } from "../ui/navigation.js";
import { getPageSize } from "./rows.js";
import { replaceKeepingFocus } from "./shortcuts.js";

/** @import { Dataset } from "../service/types.js" */
/** @import { Group, List } from "./lists.js" */

/**
 * A page of a list.
 * @typedef {object} ListPage
 * @property {List} list
 * @property {Group} group
 * @property {string} search The substring that ids must contain.
 * @property {import("../service/transport.js").Query} selection The API query for the list.
 * @property {number} from
 * @property {number} total
 * @property {import("../service/types.js").Entry[]} entries
 * @property {HTMLElement} content
 */

/**
 * Creates one link of a tab group. `current` sets aria-current.
 * @param {import("../ui/dom.js").Child[]} title
 * @param {number | undefined} count
 * @param {boolean} current
 * @param {import("../service/transport.js").Query} changes
 */
export const createTabLink = (title, count, current, changes) =>
  createQueryLink(
    [...title, count !== undefined && h("span", { class: "count" }, ` ${formatInteger(count)}`)],
    { ...changes, from: undefined, row: undefined }, { "aria-current": current && "true" });

/** @param {ListPage} listPage */
function renderGroupLinks({ list: { groups, renderGroups }, group: current }) {
  if (renderGroups) return renderGroups(current);
  if (groups.length < 2) return [];
  return [...new Set(groups.map(({ section }) => section))].map((sectionTitle) =>
    h("div", { class: "actions groups" }, sectionTitle && createMutedText(sectionTitle),
      groups.filter(({ section }) => section === sectionTitle).map((group) =>
        createTabLink(group.title, group.rows, group === current, { group: group.key }))));
}

/** @param {List} list Only a page of scores can be filtered by id. */
export const isSearchable = ({ key, isReview }) => key !== "cells" && !isReview;

/**
 * Creates a form that searches by id or, if the dataset has no ids, opens a row by index.
 * @param {Dataset} dataset
 */
function createSearchForm({ has_ids: hasIds, rows }) {
  const field = hasIds
    ? h("input", { type: "search", name: "find", placeholder: "Find by id" })
    : h("input", { type: "number", name: "row", required: true, min: 0, max: rows - 1 });
  const submitSearch = () => updateQuery(hasIds
    ? { find: field.value.trim() || undefined, from: undefined }
    : { row: field.valueAsNumber });
  if (hasIds) field.oninput = () => field.value || submitSearch();
  const label = h("label", { class: "actions" },
    h("span", { class: hasIds && "visually-hidden" }, hasIds ? "Find by id" : "Row number"), field);
  const element = createForm("actions", submitSearch, label,
    h("button", {}, hasIds ? "Find" : "Open"));
  return { element, setText: (/** @type {string} */ search) => hasIds && (field.value = search) };
}

/**
 * @param {Dataset} dataset
 * @param {number} scored The number of scored rows. Unscored rows sort last.
 */
export function createRankingCard(dataset, scored) {
  const size = getPageSize(dataset);
  // The controls persist across pages, and navigate relative to the rendered page.
  let currentPage = { from: 0, total: 0, flagged: 0, listKey: "" };

  /** @param {number} offset */
  function goToOffset(offset) {
    updateQuery({ from: Math.max(Math.min(offset, currentPage.total - 1), 0) || undefined });
    if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
  }

  function createPager() {
    const position = createMutedText();
    const previous = createButton("Previous", () => goToOffset(currentPage.from - size));
    const next = createButton("Next", () => goToOffset(currentPage.from + size));
    return { position, previous, next, controls: createActionBar(position, previous, next) };
  }

  const pagers = [createPager(), createPager()];
  const searchForm = createSearchForm(dataset);
  const groups = h("div", { class: "stack tight" });
  const body = h("div", { class: "ranking", tabindex: -1 });
  const description = createMutedText();
  const jumpButtons = createActionBar(
    createButton("Most outlying", () => goToOffset(0)),
    createButton("At the threshold", () => goToOffset(currentPage.flagged - size / 2)),
    createButton("Most typical", () => goToOffset(scored - size)));
  const toolbar = createSplitRow(createActionBar(jumpButtons, searchForm.element),
    pagers[0].controls);
  const element = h("section", { class: "card stack", "aria-label": "Ranking" },
    groups, toolbar, body, createSplitRow(description, pagers[1].controls));

  /**
   * @param {ListPage} listPage
   * @param {import("./cutoff.js").Cutoff} cutoff
   */
  function renderPage(listPage, { flagged }) {
    const { list, search, from, total, entries, content } = listPage;
    const isSameList = currentPage.listKey === list.key;
    const isQueue = list.key === "review";
    currentPage = { from, total, flagged, listKey: list.key };
    updateChildren(groups, renderGroupLinks(listPage));
    groups.hidden = list.groups.length < 2;
    jumpButtons.hidden = list.key !== "outliers" || search !== "";
    searchForm.element.hidden = !isSearchable(list);
    description.textContent = list.description;
    for (const { position, previous, next, controls } of pagers) {
      controls.hidden = isQueue || (from === 0 && total <= size);
      position.textContent = `${formatInteger(from + 1)} to `
        + `${formatInteger(from + entries.length)} of ${formatInteger(total)}`;
      previous.ariaDisabled = String(from === 0);
      next.ariaDisabled = String(from + size >= total);
    }
    toolbar.hidden = searchForm.element.hidden && pagers[0].controls.hidden;
    if (content.parentNode === body) return;
    searchForm.setText(search);
    const scrollLeft = isSameList ? body.querySelector(".scroll")?.scrollLeft : 0;
    replaceKeepingFocus(body, content);
    if (scrollLeft) body.querySelector(".scroll")?.scrollTo({ left: scrollLeft });
  }

  /**
   * Focuses the link to `row`, or the list if it has none.
   * @param {number} row
   */
  function focusRow(row) {
    const link = body.querySelector(`a[data-row="${row}"]`);
    if (link instanceof HTMLElement) link.focus();
    else body.focus({ preventScroll: true });
  }

  return { element, render: renderPage, focusRow };
}
