// A completed job's results. The query parameters select the view:
//   threshold or top   the cutoff        list, group, find   the row filter
//   from               the page offset   row                 the row in the viewer
// Only one page of rows is held in memory.

import { getCells, getHistogram, getScores } from "../service/api.js";
import { createSplitRow, h, updateChildren } from "../ui/dom.js";
import { formatInteger } from "../ui/format.js";
import { getCountParam } from "../ui/navigation.js";
import { createWarningNotice } from "../ui/notices.js";
import { loadCellActions } from "./corrections.js";
import { fetchCutoff, getCutoffOptions } from "./cutoff.js";
import { createDownloadBar } from "./downloads.js";
import { fetchEntriesByRow } from "./entries.js";
import { createRowLayout } from "./layout.js";
import { buildLists } from "./lists.js";
import { createRankingCard, createTabLink, isSearchable } from "./ranking.js";
import { createUndoBar, loadReviewStore } from "./reviews.js";
import { createRowViewer } from "./row-viewer.js";
import { getPageSize } from "./rows.js";
import { createThresholdCard, HISTOGRAM_OPTIONS } from "./threshold.js";

/** @import { Dataset, Job, Layout, Result } from "../service/types.js" */
/** @import { Cutoff } from "./cutoff.js" */
/** @import { List } from "./lists.js" */
/** @import { ListPage } from "./ranking.js" */
/** @import { ReviewStore } from "./reviews.js" */
/** @typedef {{job: Job, result: Result, dataset: Dataset}} CompletedJob */
/** @typedef {CompletedJob & {layout: Layout, reviews: ReviewStore}} ResultsContext */

/** @type {(lists: List[], query: URLSearchParams) => List} */
const findList = (lists, query) => lists.find(({ key }) => key === query.get("list")) ?? lists[0];

/**
 * The result's counts of labels ignore reviews, so they are fetched once a label has one.
 * @param {ResultsContext} context
 * @param {number} issueCount
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 */
async function loadLists(context, issueCount, query, signal) {
  const { job, layout, reviews } = context;
  const cells = layout.hasAllColumns
    ? (await getCells(job.id, { counts: true }, signal)).counts
    : [];
  const lists = buildLists(context, { issues: issueCount, cells });
  const labelList = lists.find(({ key }) => key === "labels");
  if (labelList && reviews.counts.rows > 0) {
    const groups = labelList.groups.slice(0, labelList === findList(lists, query) ? Infinity : 1);
    await Promise.all(groups.filter(({ rows }) => rows !== undefined).map(async (group) => {
      ({ total: group.rows } = await getScores(job.id, { ...group.filter, limit: 0 }, signal));
    }));
    labelList.count = groups[0].rows;
  }
  return lists;
}

/**
 * @param {ResultsContext} context
 * @param {List} list
 * @param {URLSearchParams} query
 * @param {AbortSignal} signal
 * @returns {Promise<ListPage>}
 */
async function loadListPage(context, list, query, signal) {
  const { result, dataset, layout } = context;
  const group = list.groups.find(({ key }) => key === query.get("group")) ?? list.groups[0];
  const search = (isSearchable(list) && query.get("find")) || "";
  const selection = { ...group.filter, id: search || undefined };
  const limit = list.pageSize ?? getPageSize(dataset);
  const cutoffOptions = getCutoffOptions(query, result);

  /** @param {number} offset */
  const fetchPage = (offset) =>
    list.fetchPage(context, { ...selection, offset, limit }, cutoffOptions, signal);
  let from = getCountParam(query, "from") ?? 0;
  let { entries, total } = await fetchPage(from);
  if (from > 0 && from >= total) {
    from = Math.max(total - limit, 0);
    ({ entries, total } = await fetchPage(from));
  }

  const detailed = list.key === "review" ? entries.slice(0, 1) : entries;
  const originalRefs = detailed.flatMap(({ duplicate_of: row }) => (row == null ? [] : [{ row }]));
  const [originals, createCellActions] = await Promise.all([
    fetchEntriesByRow(context, originalRefs, cutoffOptions, signal),
    loadCellActions(context,
      detailed.flatMap((entry) => entry.listedCell ?? entry.cell_errors ?? []), signal),
  ]);
  const renderOptions = {
    layout, metric: list.metric, isLink: true, from, scoredCount: result.scored, createCellActions,
    originals: new Map(originals.map((original) => [original.row, original])),
  };
  const content = total
    ? list.render(renderOptions, entries)
    : h("p", { class: "empty" }, search ? `No id in this list holds “${search}”.` : list.emptyText);
  return { list, group, search, selection, from, total, entries, content };
}

/**
 * Caches the last result of `loadValue` until a query parameter in `names`, or the result of
 * `getRevision`, changes.
 * @template T
 * @param {string[]} names
 * @param {(query: URLSearchParams, signal: AbortSignal) => Promise<T>} loadValue
 * @returns {(query: URLSearchParams, signal: AbortSignal) => Promise<T>}
 */
function memoizeByParams(names, loadValue, getRevision = () => 0) {
  /** @type {{key: string, value: T} | undefined} */
  let cached;
  return async (query, signal) => {
    const key = JSON.stringify([getRevision(), ...names.map((name) => query.get(name))]);
    if (cached?.key !== key) cached = { key, value: await loadValue(query, signal) };
    return cached.value;
  };
}

/**
 * @param {CompletedJob} completedJob
 * @param {AbortSignal} initSignal
 */
export async function createResultsView(completedJob, initSignal) {
  const { job, result, dataset } = completedJob;
  const [histogram, issueScores, firstRow, reviews] = await Promise.all([
    getHistogram(job.id, HISTOGRAM_OPTIONS, initSignal),
    result.issues && getScores(job.id, { issue: "any", limit: 0 }, initSignal),
    dataset.image_shape ? { rows: [] } : getScores(job.id, { values: "all", limit: 1 }, initSignal),
    loadReviewStore(job.id, initSignal),
  ]);
  const layout = createRowLayout(dataset, firstRow, job.params.ignore_columns);
  const context = { ...completedJob, layout, reviews };
  const threshold = createThresholdCard(result, histogram);
  const ranking = createRankingCard(dataset, result.scored);
  const undoBar = createUndoBar(reviews);
  const loadRow = createRowViewer(context, ranking.focusRow);
  const tabs = h("nav", { class: "tabs", "aria-label": "Lists" });
  const downloads = createDownloadBar(context);
  const notices = h("div");
  const element = h("div", { class: "stack results" }, notices,
    createSplitRow(tabs, downloads.element), threshold.element, ranking.element, undoBar.element);

  const getRevision = () => reviews.revision;
  const getCutoff = memoizeByParams(["threshold", "top"],
    (query, signal) => fetchCutoff(job.id, result, query, signal));
  const getLists = memoizeByParams(["list"],
    (query, signal) => loadLists(context, issueScores?.total ?? 0, query, signal), getRevision);
  const getListPage = memoizeByParams(["threshold", "top", "list", "group", "find", "from"],
    async (query, signal) =>
      loadListPage(context, findList(await getLists(query, signal), query), query, signal),
    getRevision);

  /** The cutoff of the rendered rows. @type {Cutoff | undefined} */
  let appliedCutoff;

  /**
   * Loads the data for `query`, and resolves to the function that renders it.
   * @param {URLSearchParams} query
   * @param {AbortSignal} signal
   */
  async function loadResults(query, signal) {
    const { revision } = reviews;
    const row = getCountParam(query, "row");
    const isOutOfRange = row !== undefined && row >= dataset.rows;
    const [cutoff, listPage]
      = await Promise.all([getCutoff(query, signal), getListPage(query, signal)]);
    const lists = await getLists(query, signal);
    const renderRow = await loadRow(isOutOfRange ? undefined : row, cutoff, listPage, signal);
    signal.throwIfAborted();
    return () => {
      updateChildren(notices,
        isOutOfRange && createWarningNotice(`There is no row ${formatInteger(row)}. `
          + `The rows are numbered from 0 to ${formatInteger(dataset.rows - 1)}.`));
      updateChildren(tabs, lists.map(({ key, title, count }) =>
        createTabLink([title], key === "outliers" ? cutoff.flagged : count,
          key === listPage.list.key, { list: key, group: undefined })));
      downloads.render(listPage);
      threshold.element.hidden = listPage.list.key !== "outliers";
      threshold.render(appliedCutoff = cutoff);
      ranking.render(listPage, cutoff);
      undoBar.render();
      renderRow();
      reviews.renderedRevision = revision;
    };
  }

  /** @type {typeof loadResults} */
  async function loadOrRevert(query, signal) {
    element.ariaBusy = "true";
    try {
      return await loadResults(query, signal);
    } catch (error) {
      if (appliedCutoff && !signal.aborted) threshold.render(appliedCutoff);
      throw error;
    } finally {
      if (!signal.aborted) element.ariaBusy = null;
    }
  }

  return { element, load: loadOrRevert };
}
