// The dataset page: shows how the file was parsed, and starts a job. The form's state is in the
// URL: job parameters by name, disabled columns as `off`, and changed upload options as
// `read.<option>`.

import { createFilePicker, isPackedDirectory } from "../files/drop.js";
import {
  createColumnHeaders, createIdHeader, createRowNameRenderer, createTile, createValueCells,
  renderLabel, selectVisibleColumns,
} from "../results/cells.js";
import { getSampleGenerator } from "../samples/samples.js";
import { ApiError, ignoreStatuses } from "../service/api-error.js";
import {
  createJob, fetchRowValues, getDataset, getJob, getReviews, listResources,
} from "../service/api.js";
import {
  findColumns, findIgnoredFeatures, getColumnKey, getColumnLabel,
} from "../service/columns.js";
import {
  convertSettingsToParams, hasFeatureSchema, JOB_FIELDS, REVIEWS_FIELD, UPLOAD_FIELDS,
} from "../service/fields.js";
import {
  createButton, createCard, createDefinitionList, createDetails, createPageTitle, createRowHeader,
  createSplitRow, createTable, h, setChildren,
} from "../ui/dom.js";
import { formatBytes, formatCount, formatInteger, formatTimestamp } from "../ui/format.js";
import { createErrorContainer, createFieldGrid, createForm } from "../ui/forms.js";
import { getDatasetName, getJobName } from "../ui/names.js";
import { buildJobHash, navigateTo, replaceQuery } from "../ui/navigation.js";
import { createWarningNotice } from "../ui/notices.js";
import { createColumnTable } from "./columns.js";
import { promptDeleteDataset } from "./deletion.js";
import { filesByDataset, startUpload } from "./upload.js";

/** @import { PageContext } from "../main.js" */
/** @import { Field } from "../service/fields.js" */
/** @import { Dataset, Job, Row } from "../service/types.js" */

/**
 * The state of the job form.
 * @typedef {object} FormState
 * @property {Record<string, string>} params
 * @property {Set<string>} disabledColumns Column keys.
 * @property {Record<string, string>} options
 */

const MAX_SELECT_OPTIONS = 500;
const MAX_EARLIER_JOBS = 30;
const MAX_LISTED_PATHS = 3;

/** @type {(dataset: Dataset, query: URLSearchParams) => FormState} */
function parseFormState(dataset, query) {
  /** @type {(fields: Field[], get: (name: string) => string | null) => Record<string, string>} */
  const collectValues = (fields, getValue) =>
    Object.fromEntries(fields.map(({ name }) => [name, getValue(name)]).filter(([, text]) => text));
  const { schema } = dataset;
  const keys = query.getAll("off");
  return {
    params: collectValues(JOB_FIELDS, (name) => query.get(name)),
    disabledColumns: new Set(schema
      ? keys.flatMap((key) => findColumns(schema, key)).filter(({ role }) => role === "feature")
          .map((column) => getColumnKey(column, schema))
      : keys),
    options: collectValues(UPLOAD_FIELDS,
      (name) => query.get(`read.${name}`) ?? dataset.options[name]),
  };
}

/**
 * Returns the upload options that differ from the dataset's, as `read.<option>` query parameters.
 * @type {(dataset: Dataset, formState: FormState) => Record<string, string>}
 */
const getChangedUploadOptions = (dataset, { options }) => Object.fromEntries(UPLOAD_FIELDS
  .filter(({ name }) => (options[name] ?? "") !== (dataset.options[name] ?? ""))
  .map(({ name }) => [`read.${name}`, options[name] ?? ""]));

/**
 * Returns messages about the data that was skipped or imputed during parsing.
 * @param {Dataset} dataset
 */
export function describeRepairs(dataset) {
  const { skipped_lines: lines, skipped_files: skippedFiles = 0, dropped_rows: rows } = dataset;
  const filledCount = dataset.filled_values;
  const paths = dataset.skipped_paths?.slice(0, MAX_LISTED_PATHS) ?? [];
  const examples = `${skippedFiles > paths.length ? ", such as" : ":"} ${paths.join(", ")}`;
  return [
    lines > 0 && `Skipped ${formatCount(lines, "line")} with no data, such as a title or a total.`,
    skippedFiles > 0
    && `Skipped ${formatCount(skippedFiles, "file")}${paths.length ? examples : ""}.`,
    rows > 0 && `Skipped ${formatCount(rows, "row")} with missing values.`,
    filledCount > 0 && `Filled in ${formatCount(filledCount, "missing value")} with column means.`,
  ].filter((message) => message !== false);
}

/**
 * @param {Dataset | import("../service/types.js").Model & {classes?: number}} data
 * @param {string[]} [ignoredColumns] The job's `ignore_columns`.
 */
export function getSizeSummary(data, ignoredColumns) {
  const { rows, cols, image_shape: shape, classes, photographs } = data;
  const hasImages = shape || photographs;
  return {
    [hasImages ? "Images" : "Rows"]: formatInteger(rows),
    Size: shape && !photographs && `${shape[0]} × ${shape[1]}`,
    Features: !hasImages && formatInteger(cols - findIgnoredFeatures(data, ignoredColumns).length),
    Classes: classes ? formatInteger(classes) : null,
  };
}

/** @type {(dataset: Dataset, rows: Row[]) => HTMLElement[]} */
function renderPreview(dataset, rows) {
  const renderRowName = createRowNameRenderer(dataset, rows);
  if (dataset.image_shape) {
    return [h("h2", {}, "Some of the images"),
      h("ol", { class: dataset.has_ids ? "gallery medium" : "gallery" }, rows.map((row) =>
        h("li", {}, createTile(dataset, row, false, renderLabel(row), renderRowName(row)))))];
  }
  const columns = selectVisibleColumns(dataset, rows);
  return [h("h2", {}, "The first rows"),
    createTable("The first rows",
      [createIdHeader(dataset), ...createColumnHeaders(dataset, rows, columns)],
      rows.map((row) =>
        h("tr", {}, createRowHeader(renderRowName(row)), createValueCells(row, rows, columns))))];
}

/**
 * Returns the fields that apply to the dataset, or that have a value.
 * @type {(fields: Field[], dataset: Dataset, values: Record<string, string>) => Field[]}
 */
const selectFields = (fields, dataset, values) => fields
  .filter(({ name, appliesTo }) => !appliesTo || appliesTo(dataset) || name in values);

/**
 * Returns the upload fields, with a select wherever the dataset lists the choices.
 * @param {Dataset} dataset
 * @returns {Field[]}
 */
function getUploadFields(dataset) {
  const { options, schema, sheet, sheets } = dataset;
  return selectFields(UPLOAD_FIELDS, dataset, options)
    .filter(({ name }) => !(schema && name === "column_types"))
    .map((field) => {
      const { name } = field;
      if (name === "sheet" && sheet && sheets?.includes(sheet)) {
        const getValue = (/** @type {string} */ title) =>
          (title === sheet ? options.sheet ?? "" : title);
        const hint = "Only this one is read.";
        return { ...field, hint, choices: sheets.map((title) => [getValue(title), title]) };
      }
      if (name === "label_column" && !schema && dataset.classes) {
        return { ...field, placeholder: "automatic" };
      }
      if (!name.endsWith("_column") || !schema || schema.length > MAX_SELECT_OPTIONS) return field;
      /** @type {[string, string][]} */
      const columns = schema.map((column) =>
        [getColumnKey(column, schema), getColumnLabel(column, schema)]);
      return { ...field, choices: [["", name === "id_column" ? "Automatic" : "None"], ...columns] };
    });
}

/**
 * Returns the field that selects one of the recent jobs, or none if there is no job. Removes
 * `params.reviews_from` if that job has no reviews, or has been deleted.
 * @type {(params: Record<string, string>, signal: AbortSignal) => Promise<Field[]>}
 */
async function loadReviewsFields(params, signal) {
  const { items: jobs } = await listResources("jobs", MAX_EARLIER_JOBS, { status: "succeeded" },
    signal);
  const id = encodeURIComponent(params.reviews_from ?? "");
  const reviews = id ? await ignoreStatuses(getReviews(id, signal), 404, 409) : null;
  if (!reviews?.counts.rows) delete params.reviews_from;
  else if (!jobs.some((job) => job.id === id)) jobs.push(await getJob(id, 0, signal));

  /** @type {(job: Job) => [string, string]} */
  const createChoice = (job) => [job.id, `${getJobName(job)}, ${formatTimestamp(job.created_at)}`];
  return jobs.length
    ? [{ ...REVIEWS_FIELD, choices: [["", "None"], ...jobs.map(createChoice)] }]
    : [];
}

/**
 * @param {Dataset} dataset
 * @param {Row[]} rows
 * @param {FormState} formState
 * @param {Field[]} reviewsFields
 */
function renderFormSections(dataset, rows, formState, reviewsFields) {
  const { options, params } = formState;
  const uploadFields = getUploadFields(dataset);
  const mainFields = uploadFields.filter(({ name }) => /^sheet$|_column$/.test(name));
  const otherFields = uploadFields.filter((field) => !mainFields.includes(field));
  const jobFields = selectFields(JOB_FIELDS, dataset, params)
    .filter((field) => field !== REVIEWS_FIELD);
  const mainGrid = createFieldGrid(mainFields, options);
  mainGrid.append(...createFieldGrid(reviewsFields, params).children);
  return [
    createCard(
      dataset.schema?.length ? createColumnTable(dataset, rows, formState) : [],
      hasFeatureSchema(dataset) ? [] : renderPreview(dataset, rows)),
    createCard(
      mainGrid.hasChildNodes() && mainGrid,
      createDetails("How the file is read", createFieldGrid(otherFields, options),
        otherFields.some(({ name }) => name in options)),
      createDetails("How the job runs", createFieldGrid(jobFields, params),
        jobFields.some(({ name }) => name in params))),
  ];
}

/**
 * Returns the dataset's file if the page still has it, or can generate it.
 * @param {Dataset} dataset
 */
function findSourceFile(dataset) {
  const file = filesByDataset.get(dataset.id) ?? getSampleGenerator(dataset)?.().file;
  return file && { name: getDatasetName(dataset), file };
}

/**
 * @param {Dataset} dataset
 * @param {FormState} formState
 * @param {import("../ui/dom.js").Child[]} sections
 * @returns {HTMLFormElement}
 */
function createJobForm(dataset, formState, sections) {
  const getSettings = () => ({ ...formState.params, off: [...formState.disabledColumns] });
  const needsReupload = () => Object.keys(getChangedUploadOptions(dataset, formState)).length > 0;
  const sourceFile = findSourceFile(dataset);

  /** @param {import("../files/drop.js").SelectedFile} selectedFile */
  const reuploadFile = (selectedFile) =>
    startUpload({
      ...selectedFile, options: formState.options, settings: getSettings(), origin: dataset.id,
    });
  const filePicker = createFilePicker("", reuploadFile,
    { isDirectory: isPackedDirectory(dataset) });
  filePicker.hidden = true;

  async function submitJob() {
    if (needsReupload()) {
      return sourceFile ? reuploadFile(sourceFile) : filePicker.querySelector("input")?.click();
    }
    if (formState.disabledColumns.size >= dataset.cols) {
      const detail = "Switch at least one on.";
      throw new ApiError({ status: 400, title: "Every column is switched off", detail });
    }
    const ignoreParams = formState.disabledColumns.size
      ? { ignore_columns: [...formState.disabledColumns] }
      : {};
    navigateTo(buildJobHash((await createJob(dataset.id,
      { ...convertSettingsToParams(formState.params), ...ignoreParams })).id));
  }

  const statusText = h("p", { role: "status" });
  const submitButton = h("button", { class: "primary" });
  function updateSubmitButton() {
    const reuploadLabel = sourceFile ? "Read the file again" : "Choose the file again";
    submitButton.textContent = needsReupload() ? reuploadLabel : "Find outliers";
    statusText.textContent = needsReupload()
      ? "This change needs the file to be read again. Your other choices are kept."
      : `Check below that the file was read as you meant.${
        formState.params.reviews_from ? " The earlier job's reviews will be carried over." : ""}`;
  }

  const element = createForm("stack", submitJob,
    h("section", { class: "card stack sticky" }, createSplitRow(statusText, submitButton),
      createErrorContainer(), filePicker),
    sections);
  element.oninput = ({ target }) => {
    // Clear an alpha inherited from an earlier job: it is specific to that job's method.
    const { alpha } = element;
    if (target === element.elements.namedItem("method") && alpha.value === alpha.defaultValue) {
      alpha.value = "";
      delete formState.params.alpha;
    }
    replaceQuery({ ...getSettings(), ...getChangedUploadOptions(dataset, formState) });
    updateSubmitButton();
  };
  updateSubmitButton();
  return element;
}

/** @param {Dataset} dataset */
function selectPreviewRows({ rows, image_shape: shape }) {
  const length = Math.min(rows, shape ? 16 : 3);
  return Array.from({ length },
    (_, index) => ({ row: shape ? Math.floor(index * rows / length) : index }));
}

/** @type {import("../main.js").CreatePage} */
export async function createDatasetPage(context) {
  const { main, id } = context;
  const dataset = await getDataset(id, context.signal);
  const rows = await fetchRowValues(dataset, selectPreviewRows(dataset), context.signal);
  const handleDelete = async () =>
    (await promptDeleteDataset(dataset)) && navigateTo("#/", { replace: true });
  return async (query, signal) => {
    const formState = parseFormState(dataset, query);
    const reviewsFields = await loadReviewsFields(formState.params, signal);
    setChildren(main,
      h("header", { class: "split-row" },
        h("div", {}, createPageTitle(getDatasetName(dataset)), createDefinitionList({
          ...getSizeSummary(dataset),
          "Read as": dataset.format,
          Sheet: dataset.sheet,
          Stored: formatBytes(dataset.bytes),
        })),
        createButton("Delete", handleDelete)),
      describeRepairs(dataset).map((message) => createWarningNotice(message)),
      createJobForm(dataset, formState,
        renderFormSections(dataset, rows, formState, reviewsFields)));
  };
}
