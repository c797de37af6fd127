// Form fields for the API's upload options and job parameters. An empty field is not sent, so only
// the service applies defaults and validates values.

/**
 * @typedef {object} Field
 * @property {string} name The API's parameter name.
 * @property {string} label
 * @property {string} [hint]
 * @property {string} [placeholder] Describes the default of a text field.
 * @property {Record<string, string> | [string, string][]} [choices] Labels by value. The first
 *   value is empty.
 * @property {string} [defaultValue] The value in a job's `params` that equals an empty field.
 * @property {boolean} [isPercentage] The field holds a percentage, and the API takes a fraction.
 * @property {(dataset: Dataset) => unknown} [appliesTo] Absent means every dataset.
 */

/** @import { Dataset, Job } from "./types.js" */

/** @type {(...formats: string[]) => (data: {format?: string}) => boolean} */
const matchFormats = (...formats) => ({ format = "" }) => formats.includes(format);

export const isArrayFormat = matchFormats("npy", "npz", "raw");
const isArchiveFormat = matchFormats("zip", "tar");

/** @param {Dataset} dataset */
const isTable = (dataset) => !isArrayFormat(dataset) && !isArchiveFormat(dataset);

/**
 * Returns whether the rows are image files, in an archive or in a column.
 * @param {Dataset} dataset
 */
const hasImageFiles = (dataset) => isArchiveFormat(dataset)
  || (matchFormats("parquet", "arrow")(dataset) && dataset.image_shape && !dataset.schema);

/**
 * Returns whether the schema lists each feature. False if one array column holds all features.
 * @param {Dataset} dataset
 */
export const hasFeatureSchema = ({ schema, cols }) =>
  schema?.filter(({ role }) => role === "feature").length === cols;

/** @type {Field[]} */
export const UPLOAD_FIELDS = [
  { name: "id_column", label: "Id column", placeholder: "automatic", appliesTo: isTable },
  {
    name: "label_column",
    label: "Label column",
    placeholder: "none",
    hint: "Finds wrong labels too.",
    appliesTo: isTable,
  },
  {
    name: "split_column",
    label: "Split column",
    placeholder: "none",
    hint: "With values such as train and test. Finds leaked rows.",
    appliesTo: isTable,
  },
  {
    name: "ignore_columns",
    label: "Ignored columns",
    placeholder: "none",
    hint: "Names or indices from 0, separated by commas.",
    appliesTo: (dataset) => !hasImageFiles(dataset) && !hasFeatureSchema(dataset),
  },
  {
    name: "column_types",
    label: "Column types",
    placeholder: "automatic",
    hint: "Such as zip:category,code:number.",
    appliesTo: () => false,
  },
  {
    name: "missing",
    label: "Missing values",
    defaultValue: "keep",
    choices: {
      "": "Score the other cells", drop: "Skip their rows", mean: "Fill in the column's mean",
      reject: "Refuse the file",
    },
    appliesTo: (dataset) => !hasImageFiles(dataset),
  },
  {
    name: "image_shape",
    label: "Image size",
    placeholder: "automatic",
    hint: "Height and width, such as 28x28, or 64x64x3 for colour.",
  },
  {
    name: "sheet",
    label: "Sheet",
    placeholder: "the first",
    hint: "Its name, or its index from 0.",
    appliesTo: ({ sheet }) => sheet,
  },
  {
    name: "header",
    label: "First line",
    choices: { "": "Automatic", true: "Names the columns", false: "Is data" },
    appliesTo: matchFormats("csv", "xlsx"),
  },
  {
    name: "delimiter",
    label: "Separator",
    choices: {
      "": "Automatic", comma: "Comma", semicolon: "Semicolon", tab: "Tab", space: "Spaces",
      pipe: "Vertical bar",
    },
    appliesTo: matchFormats("csv"),
  },
  {
    name: "decimal",
    label: "Decimal mark",
    choices: { "": "Automatic", point: "Point (1.5)", comma: "Comma (1,5)" },
    appliesTo: matchFormats("csv"),
  },
  {
    name: "date_order",
    label: "Dates",
    choices: { "": "Automatic", day_first: "Day first", month_first: "Month first" },
    appliesTo: (dataset) => isTable(dataset) && dataset.schema,
  },
  {
    name: "totals",
    label: "A line of totals",
    defaultValue: "skip",
    choices: { "": "Skip it", keep: "Is data" },
    appliesTo: matchFormats("csv", "xlsx"),
  },
  {
    name: "charset",
    label: "Text encoding",
    placeholder: "utf-8",
    hint: "Such as windows-1252.",
    appliesTo: matchFormats("csv", "json", "ndjson"),
  },
  {
    name: "format",
    label: "Format",
    placeholder: "automatic",
    hint: "Such as csv, json or raw.",
    appliesTo: matchFormats("raw"),
  },
  {
    name: "dtype",
    label: "Raw value type",
    placeholder: "not raw",
    hint: "Such as float32.",
    appliesTo: matchFormats("raw"),
  },
  { name: "cols", label: "Raw row length", placeholder: "not raw", appliesTo: matchFormats("raw") },
];

/** @type {Field} */
export const REVIEWS_FIELD = {
  name: "reviews_from",
  label: "Reviews from",
  placeholder: "none",
  hint: "Copies an earlier job's reviews to the rows that have not changed.",
};

/** @type {Field[]} */
export const JOB_FIELDS = [
  {
    name: "method",
    label: "Method",
    defaultValue: "auto",
    choices: {
      "": "Automatic", rgraph: "R-graph as published", l1: "l1 thresholding",
      cop: "Coherence pursuit", tsc: "Thresholded coherence",
    },
  },
  {
    name: "contamination",
    label: "Share to flag",
    placeholder: "automatic",
    defaultValue: "auto",
    hint: "From 0 to 100. You can move the threshold later.",
    isPercentage: true,
  },
  {
    name: "features",
    label: "Compare images by",
    defaultValue: "auto",
    choices: { "": "Automatic", pixels: "Pixels", embedding: "Embeddings" },
    hint: "Embeddings suit photographs. Pixels are faster, and suit aligned images.",
    appliesTo: ({ image_shape: shape }) => shape,
  },
  REVIEWS_FIELD,
  { name: "clusters", label: "Clusters", placeholder: "none", hint: "A count, or auto." },
  {
    name: "search",
    label: "Search",
    defaultValue: "auto",
    choices: { "": "Automatic", exact: "Exact", approximate: "Approximate" },
    hint: "Approximate suits very many rows.",
  },
  {
    name: "merge_duplicates",
    label: "Copies",
    defaultValue: "true",
    choices: { "": "Merge them", false: "Keep them apart" },
    hint: "Unmerged, a copy can hide an outlier.",
  },
  {
    name: "alpha",
    label: "Alpha",
    placeholder: "automatic",
    hint: "Above 1, or exact. Higher fits closer. Each method has its own.",
  },
  {
    name: "lambda", label: "Lambda", placeholder: "0.95", hint: "Up to 1. Higher uses fewer rows.",
  },
  { name: "steps", label: "Steps of the walk", placeholder: "1000" },
];

/** @type {Field} */
export const RATE_FIELD = {
  name: "false_alarm_rate",
  label: "False alarm rate",
  placeholder: "1",
  hint: "The share of ordinary new rows that it will flag.",
  isPercentage: true,
};

/** @param {number} fraction */
export const convertToPercentage = (fraction) => Number((100 * fraction).toPrecision(12));

/**
 * Returns the label that the field's control displays for `value`.
 * @param {Field} field
 * @param {unknown} value
 */
export function formatFieldValue({ choices = {}, defaultValue, placeholder, isPercentage }, value) {
  if (isPercentage && typeof value === "number") return `${convertToPercentage(value)}%`;
  const key = value == null || String(value) === defaultValue ? "" : String(value);
  return /** @type {Record<string, string>} */ (choices)[key] ?? (key || placeholder || "");
}

/**
 * Parses input text to a JSON value: 0.05 for "5%" or "0,05", and "auto" for "Auto".
 * @param {string} text
 */
export function parseInput(text) {
  const normalized = text.trim().toLowerCase();
  if (normalized === "false") return false;
  if (normalized === "none") return null;
  if (normalized === "automatic") return "auto";
  const digits = /^[1-9]\d{0,2}(,\d{3})+$/.test(normalized)
    ? normalized.replaceAll(",", "")
    : normalized;
  const number = Number(digits.replace(",", ".").replace(/\s*%$/, "e-2"));
  return normalized && Number.isFinite(number) ? number : normalized;
}

/**
 * Returns the form values that repeat `job`, and keep its reviews.
 * @param {Job} job
 */
export function convertJobToSettings({ id, params, result }) {
  const entries = JOB_FIELDS.flatMap(({ name, defaultValue, isPercentage }) => {
    const value = params[name];
    if (`${value ?? defaultValue}` === `${defaultValue}`) return [];
    return [[name, isPercentage ? convertToPercentage(Number(value)) : value]];
  });
  return {
    ...Object.fromEntries(entries), ...result && { reviews_from: id }, off: params.ignore_columns,
  };
}

/** @type {(field: Field, text: string) => string | number | boolean | null} */
function parseFieldValue(field, text) {
  if (field === REVIEWS_FIELD) return text;
  return parseInput(field.isPercentage ? text.replace(/\d$/, "$&%") : text);
}

/**
 * Converts form values to API parameters.
 * @param {import("./transport.js").Query} values
 * @param {Field[]} fields
 */
export const convertSettingsToParams = (values, fields = JOB_FIELDS) => Object.fromEntries(fields
  .filter(({ name }) => name in values)
  .map((field) => [field.name, parseFieldValue(field, `${values[field.name]}`)]));
