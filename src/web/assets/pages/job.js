// The job page: progress while the job runs, then its results or its error.

import { createFilePicker, isPackedDirectory } from "../files/drop.js";
import { createResultsView } from "../results/results.js";
import { createInjectionCard } from "../samples/injections.js";
import { getInjections } from "../samples/samples.js";
import { ApiError, ignoreStatuses } from "../service/api-error.js";
import { cancelJob, createJob, getDataset, getJob, getScores } from "../service/api.js";
import { findColumns, getColumnLabel } from "../service/columns.js";
import {
  convertJobToSettings, formatFieldValue, JOB_FIELDS, REVIEWS_FIELD, UPLOAD_FIELDS,
} from "../service/fields.js";
import {
  createActionBar, createButton, createDefinitionList, createDetails, createMutedText,
  createPageTitle, h, setChildren,
} from "../ui/dom.js";
import { formatCount, formatDuration, formatPercent, formatTimestamp } from "../ui/format.js";
import { getJobName, renderName } from "../ui/names.js";
import { buildDatasetHash, buildJobHash, navigateTo } from "../ui/navigation.js";
import {
  createErrorNotice, createProgressCard, createWarningNotice, renderWarnings,
} from "../ui/notices.js";
import { showJobCommands } from "./curl.js";
import { describeRepairs, getSizeSummary } from "./dataset.js";
import { promptDeleteJob } from "./deletion.js";
import { promptPublishModel } from "./publishing.js";
import { startUpload } from "./upload.js";

/** @import { PageContext } from "../main.js" */
/** @import { Dataset, Job } from "../service/types.js" */

/** Prevents a busy polling loop if a gateway strips `Prefer: wait`. */
const POLL_INTERVAL_MS = 200;
const MAX_VISIBLE_NAMES = 40;

/** @type {Record<string, string>} */
const PHASES = {
  embed: "Embedding the images",
  prepare: "Preparing the rows",
  represent: "Representing each row by the others",
  merge: "Merging copies",
  audit: "Checking the approximate search",
  walk: "Walking the graph",
  scoring: "Scoring",
  labels: "Checking the labels",
  clustering: "Finding clusters",
};

/** @param {Job} job */
export const isUnfinished = ({ status }) => status === "queued" || status === "running";

/**
 * Creates a button that uploads another file with the job's options, settings and reviews.
 * @type {(job: Job, dataset: Dataset) => HTMLElement}
 */
function createRepeatButton(job, dataset) {
  const options = Object.fromEntries(Object.entries(dataset.options)
    .filter(([name]) => UPLOAD_FIELDS.some((field) => field.name === name)));
  const settings = { ...convertJobToSettings(job), search: undefined }; // it depends on the size
  return createFilePicker("Repeat on new data",
    (selectedFile) => startUpload({ ...selectedFile, options, settings }),
    { isDirectory: isPackedDirectory(dataset) });
}

/**
 * @param {Job} job
 * @param {Dataset | null} dataset
 * @param {PageContext} context
 */
function createJobHeader(job, dataset, { service }) {
  const { result } = job;
  const handleDelete = async () =>
    (await promptDeleteJob(job)) && navigateTo("#/", { replace: true });
  return h("header", { class: "split-row" },
    h("div", {}, createPageTitle(getJobName(job)), createDefinitionList({
      ...dataset && getSizeSummary(dataset, job.params.ignore_columns),
      Created: formatTimestamp(job.created_at),
    })),
    createActionBar(
      result && createButton("Publish as a model", () => promptPublishModel(job)),
      dataset && [
        h("a", { class: "button", href: buildDatasetHash(dataset.id, convertJobToSettings(job)) },
          "Change settings"),
        result && createRepeatButton(job, dataset),
        createButton("Repeat with curl", () => showJobCommands(job, dataset, service)),
      ],
      createButton("Delete", handleDelete)));
}

/**
 * Returns [name, reason] for each column excluded from the job.
 * @type {(job: Job, dataset: Dataset | null) => (string | undefined)[][]}
 */
function listIgnoredColumns({ params }, dataset) {
  const schema = dataset?.schema ?? [];
  const reasons = new Map(schema.map(({ name, reason }) => [name, reason]));
  const disabledNames = params.ignore_columns?.flatMap((key) => (schema.length
    ? findColumns(schema, key).map((column) => getColumnLabel(column, schema))
    : key));
  return [
    ...disabledNames?.map((name) => [name, "switched off"]) ?? [],
    ...dataset?.ignored_columns.filter((name) => name !== dataset.options.split_column)
      .map((name) => [name, reasons.get(name)]) ?? [],
  ];
}

/**
 * Creates a one-line summary of the job's settings that expands to the full list.
 * @type {(job: Job, dataset: Dataset | null) => HTMLElement}
 */
function createSettingsSummary(job, dataset) {
  const { params, result, started_at: startedAt, finished_at: finishedAt } = job;
  const columns = listIgnoredColumns(job, dataset);
  const unscored = result ? result.rows - result.scored : 0;
  const summaryParts = [
    `method ${params.method}`,
    params.features && `compared by ${params.features === "pixels" ? "pixels" : "embeddings"}`,
    params.reviews_from && "with earlier reviews",
    params.search === "approximate" && "approximate search",
    columns.length > 0 && `${formatCount(columns.length, "column")} left out`,
    unscored > 0 && `${formatCount(unscored, "row")} skipped`,
    result && startedAt && finishedAt
    && `took ${formatDuration((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000)}`,
  ];
  const explicitFields = UPLOAD_FIELDS.filter(({ name }) => dataset?.options[name]);
  const jobFields = JOB_FIELDS.filter((field) => field !== REVIEWS_FIELD && field.name in params);
  const previousJob = params.reviews_from;
  const notes = [
    // A job scores a dropped row if it ignores the columns in which the row has missing values.
    ...dataset
      ? describeRepairs({ ...dataset, dropped_rows: Math.min(dataset.dropped_rows, unscored) })
      : [],
    typeof previousJob === "string" && ["Took over the reviews of ",
      h("a", { href: buildJobHash(previousJob) }, "an earlier job"), "."],
    result?.audit
    && `Of ${formatCount(result.audit.rows, "sampled row")}, the approximate search solved `
    + `${formatPercent(result.audit.optimal_share)} as well as an exact one.`,
  ];
  return createDetails(
    ["What it ran with: ", createMutedText(summaryParts.filter(Boolean).join(" · "))],
    h("div", { class: "card stack settings" },
      createDefinitionList(Object.fromEntries([
        ...jobFields.map((field) => [field.label, formatFieldValue(field, params[field.name])]),
        ...explicitFields.map((field) =>
          [field.label, formatFieldValue(field, dataset?.options[field.name])]),
      ])),
      columns.length > 0 && h("div", {}, h("h3", {}, "Columns left out"), h("ul", {},
        columns.slice(0, MAX_VISIBLE_NAMES).map(([name = "", reason]) =>
          h("li", {}, renderName(name), reason && createMutedText(` – ${reason}`))),
        columns.length > MAX_VISIBLE_NAMES
        && h("li", {}, `and ${columns.length - MAX_VISIBLE_NAMES} more`))),
      notes.map((note) => note && h("p", {}, note))));
}

/**
 * Renders the notice for a failed or canceled job, and a control to rerun it.
 * @type {(job: Job, dataset: Dataset | null, context: PageContext) => HTMLElement[]}
 */
function renderUnsuccessfulJob(job, dataset, context) {
  const { status, error, params } = job;
  const notice = status === "failed" && error
    ? createErrorNotice(new ApiError(error))
    : createWarningNotice("This job was canceled.");
  if (dataset) {
    const rerunJob = async () => navigateTo(buildJobHash((await createJob(dataset.id, params)).id));
    return [notice, createActionBar(createButton("Run again", rerunJob, { class: "primary" }))];
  }
  context.onDrop = (selectedFile) =>
    startUpload({ ...selectedFile, settings: convertJobToSettings(job) });
  return [
    notice,
    h("p", {}, "Its data has been deleted. To run it again, choose or drop it once more."),
    createActionBar(createFilePicker("Run again", context.onDrop, { primary: true })),
  ];
}

/** @type {import("../main.js").CreatePage} */
export async function createJobPage(context) {
  const { main, id } = context;
  let job = await getJob(id, 0, context.signal);
  let dataset = await ignoreStatuses(getDataset(job.dataset, context.signal), 404);
  const progress = createProgressCard(() => ignoreStatuses(cancelJob(id), 409));
  /** @type {Awaited<ReturnType<typeof createResultsView>> | undefined} */
  let results;

  /** @param {...(import("../ui/dom.js").Child | import("../ui/dom.js").Child[])} content */
  const renderPage = (...content) =>
    setChildren(main, createJobHeader(job, dataset, context), createSettingsSummary(job, dataset),
      ...content);

  return async (query, signal) => {
    if (isUnfinished(job) && progress.element.isConnected) {
      job = await getJob(id, 1, signal);
      if (!isUnfinished(job)) dataset = await ignoreStatuses(getDataset(job.dataset, signal), 404);
    }
    if (isUnfinished(job)) {
      const { phase, fraction, eta_seconds: secondsLeft } = job.progress;
      if (job.status === "queued") progress.updateProgress("Waiting for its turn");
      else progress.updateProgress(PHASES[phase] ?? "Running", fraction, secondsLeft);
      if (!progress.element.isConnected) renderPage(progress.element);
      return POLL_INTERVAL_MS;
    }
    const { result } = job;
    if (!result || !dataset) return renderPage(renderUnsuccessfulJob(job, dataset, context));

    results ??= await createResultsView({ job, result, dataset }, signal);
    const renderResults = await results.load(query, signal);
    if (!results.element.isConnected) {
      const injections = getInjections(job);
      renderPage(renderWarnings(result.warnings),
        injections && createInjectionCard(injections, (await getScores(id, {}, signal)).rows),
        results.element);
    }
    renderResults();
  };
}
