// The home page: a drop zone, the samples and the stored resources. The query holds each list's
// length, as in #/?jobs=30.

import { createFilePicker } from "../files/drop.js";
import { createSampleImages, createSampleTable, openSampleModel } from "../samples/samples.js";
import { listResources } from "../service/api.js";
import {
  createActionBar, createButton, createPageTitle, createRowHeader, createSplitRow, createTable,
  createTag, h, setChildren, updateChildren,
} from "../ui/dom.js";
import {
  formatBytes, formatCount, formatInteger, formatPercent, formatTimestamp,
} from "../ui/format.js";
import { getDatasetName, getJobName, renderName } from "../ui/names.js";
import {
  buildDatasetHash, buildJobHash, buildModelHash, getCountParam, updateQuery,
} from "../ui/navigation.js";
import { promptDeleteDataset, promptDeleteJob, promptDeleteModel } from "./deletion.js";
import { isUnfinished } from "./job.js";
import { promptImportModel } from "./publishing.js";
import { startUpload } from "./upload.js";

/** @import { Dataset, Job, Model } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */

/**
 * One row of a resource list.
 * @typedef {object} ListItem
 * @property {string} name
 * @property {string} href
 * @property {[Child, string]} details
 * @property {string} time
 * @property {() => Promise<boolean>} promptDelete
 */

const PAGE_SIZE = 10;
const REFRESH_MS = 1500;

/** @param {number} limitBytes */
const createDropZone = (limitBytes) => h("section", { class: "drop stack" },
  h("h2", {}, "Drop a file or a folder here"),
  h("p", { class: "muted" },
    "A table, a workbook, embeddings or images, as they are. For images, the folders' names become "
    + `labels. Up to ${formatBytes(limitBytes)}.`),
  createActionBar(
    createFilePicker("Choose a file", startUpload, { primary: true }),
    createFilePicker("Choose a folder", startUpload, { isDirectory: true })));

/**
 * @param {string} title
 * @param {string} description
 * @param {string} label
 * @param {() => unknown} onStart
 */
const createSampleCard = (title, description, label, onStart) =>
  h("div", { class: "card stack tight" },
    h("h3", {}, title), h("p", { class: "muted" }, description),
    createActionBar(createButton(label, onStart)));

/** @param {AbortSignal} signal */
const createSampleSection = (signal) => h("section", { class: "samples", "aria-label": "Samples" },
  createSampleCard("Bad records in a table",
    "Orders with slipped decimal points, typos and wrong totals.",
    "Try a sample table", () => startUpload(createSampleTable())),
  createSampleCard("A training set to clean",
    "Pictures in the wrong folder, dark, blurred or copied.",
    "Try sample images", () => startUpload(createSampleImages())),
  createSampleCard("New rows to score",
    "A model of clean orders meets new ones with faults and drift.",
    "Try a sample model", () => openSampleModel(signal)));

/** @param {Job} job */
function renderJobOutcome({ result, status, progress }) {
  if (!result) {
    return createTag(status === "running"
      ? `running, ${Math.floor(100 * progress.fraction)}%`
      : status,
    status);
  }
  const labels = result.wrong_labels ? `, ${formatCount(result.wrong_labels, "wrong label")}` : "";
  return `${formatInteger(result.outliers)} of ${formatInteger(result.scored)} flagged${labels}`;
}

/** @type {(job: Job) => ListItem} */
const createJobItem = (job) => ({
  name: getJobName(job),
  href: buildJobHash(job.id),
  details: [renderJobOutcome(job), String(job.params.method)],
  time: job.created_at,
  promptDelete: () => promptDeleteJob(job),
});

/** @type {(model: Model) => ListItem} */
const createModelItem = (model) => ({
  name: model.name,
  href: buildModelHash(model.name),
  details: [`Version ${model.version}`, formatPercent(model.false_alarm_rate)],
  time: model.published_at,
  promptDelete: () => promptDeleteModel(model),
});

/** @type {(dataset: Dataset) => ListItem} */
const createDatasetItem = (dataset) => ({
  name: getDatasetName(dataset),
  href: buildDatasetHash(dataset.id),
  details: [
    `${formatInteger(dataset.rows)} × ${formatInteger(dataset.cols)}`, formatBytes(dataset.bytes),
  ],
  time: dataset.created_at,
  promptDelete: () => promptDeleteDataset(dataset),
});

/**
 * @param {string} kind The query parameter that holds the list's length.
 * @param {string} title
 * @param {[string, string, string]} headers
 * @param {[string, Child]} [emptyState] A message and a control. If absent, an empty list is
 *   hidden.
 */
function createResourceList(kind, title, [first, ...others], emptyState) {
  const body = h("div", { class: "stack" });
  const element = h("section", { class: "card stack resources", hidden: true },
    createSplitRow(h("h2", {}, title), emptyState?.[1]), body);

  /** @type {(items: ListItem[], hasMore: boolean) => void} */
  function renderItems(items, hasMore) {
    const names = items.map(({ name }) => name);
    const rows = items.map(({ name, href, details, time, promptDelete }) => h("tr", {},
      createRowHeader(h("a", { href }, renderName(name, names)),
        h("small", { class: "narrow-only" }, formatTimestamp(time))),
      h("td", { class: "wraps" }, details[0]),
      h("td", { class: "optional" }, details[1]),
      h("td", { class: "muted optional" }, formatTimestamp(time)),
      h("td", { class: "number" },
        createButton("Delete", async () => (await promptDelete()) && updateQuery({}),
          { class: "quiet", "aria-label": `Delete ${name}` }))));
    const optionalHeaders = others.map((name) => h("th", { class: "optional" }, name));
    element.hidden = !items.length && !emptyState;
    updateChildren(body,
      items.length
        ? createTable(title, ["Name", first, ...optionalHeaders, h("td")], rows)
        : h("p", { class: "muted" }, emptyState?.[0]),
      hasMore && createButton("Show older",
        () => updateQuery({ [kind]: items.length + PAGE_SIZE }, { replace: true })));
  }

  return { element, render: renderItems };
}

/** @type {import("../main.js").CreatePage} */
export async function createHomePage({ main, service, signal: pageSignal }) {
  const jobs = createResourceList("jobs", "Jobs", ["Outcome", "Method", "Created"]);
  const models = createResourceList("models", "Models", ["Current", "False alarms", "Published"], [
    "A model scores new rows. Publish a finished job as one, or import one that was exported.",
    createFilePicker("Import a model", promptImportModel),
  ]);
  const datasets = createResourceList("datasets", "Uploaded data",
    ["Rows × features", "Size", "Created"]);

  return async (query, signal) => {
    /** @param {string} kind */
    const getListLimit = (kind) => getCountParam(query, kind) || PAGE_SIZE;
    const [jobList, modelList, datasetList] = await Promise.all([
      listResources("jobs", getListLimit("jobs"), {}, signal),
      listResources("models", getListLimit("models"), {}, signal),
      listResources("datasets", getListLimit("datasets"), {}, signal),
    ]);
    jobs.render(jobList.items.map(createJobItem), jobList.hasMore);
    models.render(modelList.items.map(createModelItem), modelList.hasMore);
    datasets.render(datasetList.items.map(createDatasetItem), datasetList.hasMore);
    if (!jobs.element.parentNode) {
      setChildren(main,
        h("div", { class: "intro" },
          createPageTitle("Find the rows that do not belong"),
          h("p", { class: "muted" }, "Send the file as it is, and see what is wrong and why.")),
        createDropZone(service.limits.body_bytes), createSampleSection(pageSignal),
        jobs.element, models.element, datasets.element);
    }
    if (jobList.items.some(isUnfinished)) return REFRESH_MS;
  };
}
