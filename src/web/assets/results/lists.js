// The lists of a result. A list is a set of groups, and a group is a filter on the job's scores. To
// add a list, add its builder to LIST_BUILDERS.

import { getCells, getReviews } from "../service/api.js";
import { createActionBar, createMutedText } from "../ui/dom.js";
import { formatInteger, formatPercent } from "../ui/format.js";
import { getRowName, renderName } from "../ui/names.js";
import { ISSUE_LABELS } from "./cells.js";
import { buildCellGroups, renderCellCounts } from "./corrections.js";
import { fetchEntries, fetchEntriesByRow } from "./entries.js";
import { QUEUE_PAGE_SIZE, renderQueue } from "./queue.js";
import { createWithdrawButton } from "./reviews.js";
import { METRICS, renderDuplicates, renderRows } from "./rows.js";

/** @import { Query } from "../service/transport.js" */
/** @import { CellCount, Entry } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { ResultsContext } from "./results.js" */

/**
 * The counts that the job's result does not have.
 * @typedef {object} Counts
 * @property {number} issues The images with at least one issue.
 * @property {CellCount[]} cells
 */

/** @typedef {(context: ResultsContext, counts: Counts) => List | undefined} ListBuilder */

/**
 * @callback FetchPage
 * @param {ResultsContext} context
 * @param {Query & {offset: number, limit: number}} selection
 * @param {Query} cutoffOptions
 * @param {AbortSignal} [signal]
 * @returns {Promise<{total: number, entries: Entry[]}>}
 */

/**
 * @typedef {object} Group
 * @property {string} key The value of the `group` query parameter.
 * @property {Child[]} title
 * @property {number} [rows]
 * @property {Query} filter
 * @property {string} [section] The title of the line that contains its link.
 */

/**
 * @typedef {object} List
 * @property {string} key The value of the `list` query parameter.
 * @property {string} title
 * @property {number} [count]
 * @property {string} description
 * @property {string} emptyText Displayed when there are no rows.
 * @property {Group[]} groups The first is the default.
 * @property {import("./rows.js").Metric} metric
 * @property {FetchPage} fetchPage
 * @property {typeof renderRows} render
 * @property {(current: Group) => Child} [renderGroups] Replaces the links to the groups.
 * @property {number} [pageSize]
 * @property {boolean} [isReview] Whether it is the review queue or its outcome.
 */

/** @type {FetchPage} */
const fetchScorePage = (context, selection, cutoffOptions, signal) =>
  fetchEntries(context, { ...selection, ...cutoffOptions }, signal);

const LIST_DEFAULTS = {
  metric: METRICS.score, render: renderRows, fetchPage: fetchScorePage,
  emptyText: "There are no such rows.",
};

/** @type {(key: string, title: string, rows: number | undefined, filter: Query) => Group} */
const createGroup = (key, title, rows, filter) =>
  ({ key, title: [title], rows, filter: { sort: "score", ...filter } });

/** @param {Group[]} groups The first is kept even if it is empty. */
const dropEmptyGroups = (groups) => groups.filter(({ rows }, index) => index === 0 || rows !== 0);

/** @type {ListBuilder} */
function buildLabelList({ result }) {
  const { labels, wrong_labels: wrongCount, confusions = [], scored } = result;
  if (!labels) return;
  const sort = "label_score";
  const names = confusions.flatMap((pair) => [pair.label, pair.suggested_label]);
  const pairs = confusions.map(({ label, suggested_label: suggested, rows: rowCount }) => ({
    key: `${label} to ${suggested}`,
    title: [renderName(label, names, 36), " → ", renderName(suggested, names, 36)],
    rows: rowCount,
    filter: { sort, wrong_labels_only: true, label, suggested_label: suggested },
    section: "Confusions",
  }));
  return {
    ...LIST_DEFAULTS,
    key: "labels",
    title: "Wrong labels",
    count: wrongCount,
    metric: METRICS.labelScore,
    description: "The given label, and the one that similar rows suggest. The surest come first."
      + (labels.agreement === null
        ? ""
        : ` They agree on ${formatPercent(labels.agreement)} of rows.`),
    emptyText: "No label is clearly wrong.",
    groups: dropEmptyGroups([
      createGroup("wrong", "Wrong", wrongCount, { sort, wrong_labels_only: true }),
      createGroup("no-class", "Fit no class", labels.no_class, { sort, label_issue: "no_class" }),
      createGroup("conflict", "A copy disagrees", labels.conflicts,
        { sort, label_issue: "conflict" }),
      createGroup("unlabelled", "No label", scored - labels.labelled, { unlabelled_only: true }),
      createGroup("all", "All, by doubt", undefined, { sort }),
      ...pairs,
    ]),
  };
}

/** @type {() => List} */
const buildOutlierList = () => ({
  ...LIST_DEFAULTS,
  key: "outliers",
  title: "Outliers",
  description: "Open a row to see why it scored as it did.",
  groups: [createGroup("all", "All", undefined, {})],
});

/** @type {ListBuilder} */
function buildCellList({ layout, result }, { cells: counts }) {
  if (!layout.hasAllColumns || result.cell_errors === undefined) return;
  const groups = buildCellGroups(layout, counts);
  return {
    ...LIST_DEFAULTS,
    key: "cells",
    title: "Wrong cells",
    count: groups[0].rows,
    description: "The corrected file is a CSV with every suggestion that you do not dismiss. "
      + "A value with a question mark or a dotted alternative is used only if you accept it.",
    emptyText: "No wrong cell awaits a review.",
    groups,
    renderGroups: (current) => renderCellCounts(layout, groups, current),
    async fetchPage(context, selection, cutoffOptions, signal) {
      const { total, cells } = await getCells(context.job.id, selection, signal);
      const entries = await fetchEntriesByRow(context, cells, cutoffOptions, signal);
      return {
        total, entries: entries.map((entry, index) => ({ ...entry, listedCell: cells[index] })),
      };
    },
  };
}

/** @type {ListBuilder} */
const buildIssueList = ({ result: { issues } }, { issues: issueCount }) => issues && {
  ...LIST_DEFAULTS,
  key: "issues",
  title: "Image issues",
  count: issueCount,
  description: "Each image is judged against the rest of this set.",
  emptyText: "No image is blank, dark, bright, blurry, of an odd size or unreadable.",
  groups: dropEmptyGroups([
    createGroup("any", "Any issue", issueCount, { issue: "any" }),
    ...Object.entries(issues).map(([issue, rows]) =>
      createGroup(issue, ISSUE_LABELS[issue] ?? issue, rows, { issue })),
  ]),
};

/** @type {ListBuilder} */
const buildDuplicateList = ({ result: { duplicates } }) => (duplicates === 0
  ? undefined
  : {
      ...LIST_DEFAULTS,
      key: "copies",
      title: "Copies",
      count: duplicates,
      description: "Each copy or near copy, beside its original.",
      render: renderDuplicates,
      groups: [createGroup("all", "All", undefined, { sort: "row", copies_only: true })],
    });

/** @type {ListBuilder} */
const buildLeakList = ({ result: { leaked } }) => (leaked === undefined
  ? undefined
  : {
      ...LIST_DEFAULTS,
      key: "leaked",
      title: "Leaked",
      count: leaked,
      description: "Each has a twin in the training split, so testing on it overstates accuracy.",
      emptyText: "No other split has a copy of anything in the training split.",
      render: renderDuplicates,
      groups: [createGroup("all", "All", undefined, { sort: "row", leaked_only: true })],
    });

/** @type {ListBuilder} */
const buildSplitList = ({ dataset: { splits } }) => splits && {
  ...LIST_DEFAULTS,
  key: "splits",
  title: "Splits",
  count: splits.length,
  description: "The rows of each split, the most outlying first.",
  groups: splits.map(({ name, rows }) => createGroup(name, name, rows, { split: name })),
};

/** @type {ListBuilder} */
function buildClusterList({ result: { cluster_sizes: sizes, rows } }) {
  if (!sizes) return;
  const unclusteredCount = sizes.reduce((remaining, size) => remaining - size, rows);
  return {
    ...LIST_DEFAULTS,
    key: "clusters",
    title: "Clusters",
    count: sizes.length,
    render: (renderOptions, entries) =>
      renderRows({ ...renderOptions, withClusters: true }, entries),
    description: "Groups of rows that represent each other. The job's outliers belong to none.",
    groups: dropEmptyGroups([
      ...sizes.map((size, cluster) =>
        createGroup(String(cluster), `Cluster ${cluster}`, size, { sort: "row", cluster })),
      createGroup("none", "No cluster", unclusteredCount, { cluster: "none" }),
    ]),
  };
}

/** @type {ListBuilder} */
const buildQueue = (context) => ({
  ...LIST_DEFAULTS,
  key: "review",
  title: "Review",
  isReview: true,
  pageSize: QUEUE_PAGE_SIZE,
  description: "Each answer is saved at once, and moves similar rows up or down the queue.",
  emptyText: "Nothing is left to review here.",
  render: (renderOptions, entries) => renderQueue(context, renderOptions, entries),
  groups: [
    createGroup("worst", "Outliers", undefined, { sort: "reviewed_score", unreviewed_only: true }),
    ...context.result.wrong_labels
      ? [createGroup("labels", "Wrong labels", undefined,
          { sort: "label_score", wrong_labels_only: true, unreviewed_only: true })]
      : [],
  ],
});

/**
 * Describes the parts of the entry's review that its tags and its corrected cells do not show.
 * @type {(context: ResultsContext, entry: Entry) => Child}
 */
function renderReviewNote({ layout, reviews }, entry) {
  const { label, cells } = entry.listedReview ?? {};
  const correctedCount = entry.cell_errors?.filter(({ kind }) => kind === "reviewed").length ?? 0;
  const keptCount = Object.keys(cells ?? {}).length - correctedCount;
  return createActionBar(
    label != null && createMutedText(label === entry.label ? "Label kept" : "Relabelled"),
    keptCount > 0 && createMutedText(`Cells kept as they are: ${formatInteger(keptCount)}`),
    createWithdrawButton(reviews, entry.row, getRowName(layout, entry)));
}

/** @type {ListBuilder} */
const buildReviewedList = (context) => (context.reviews.counts.rows === 0
  ? undefined
  : {
      ...LIST_DEFAULTS,
      key: "reviewed",
      title: "Reviewed",
      count: context.reviews.counts.rows,
      isReview: true,
      description: "Every row that has a review, in the order of the file.",
      groups: [createGroup("all", "All", undefined, {})],
      render: (renderOptions, entries) => renderRows(
        { ...renderOptions, renderNote: (entry) => renderReviewNote(context, entry) }, entries),
      async fetchPage({ job }, { offset, limit }, cutoffOptions, signal) {
        const { reviews } = await getReviews(job.id, signal);
        const listed = reviews.slice(offset, offset + limit);
        const entries = await fetchEntriesByRow(context, listed, cutoffOptions, signal);
        return {
          total: reviews.length,
          entries: entries.map((entry, index) => ({ ...entry, listedReview: listed[index] })),
        };
      },
    });

const LIST_BUILDERS = [
  buildLabelList, buildOutlierList, buildCellList, buildIssueList, buildLeakList,
  buildDuplicateList, buildSplitList, buildClusterList, buildQueue, buildReviewedList,
];

/** @type {(context: ResultsContext, counts: Counts) => List[]} */
export const buildLists = (context, counts) =>
  LIST_BUILDERS.flatMap((buildList) => buildList(context, counts) ?? []);
