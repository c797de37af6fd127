// Presents the service's errors and warnings. Their `parameters` locate each option that the text
// mentions, and those are replaced by the labels of the page's fields.

import { ApiError } from "./api-error.js";
import { formatFieldValue, JOB_FIELDS, RATE_FIELD, UPLOAD_FIELDS } from "./fields.js";

/** @import { Mention, Warning } from "./types.js" */

const FIELDS = [...UPLOAD_FIELDS, ...JOB_FIELDS, RATE_FIELD];

/** The title and an optional replacement detail. @type {Record<string, string[]>} */
const MESSAGES_BY_KIND = {
  "bad-parameter": ["A setting is not valid"],
  "bad-data": ["The file cannot be read"],
  "unsupported-format": ["This kind of file cannot be read"],
  "too-large": ["This is more than the service takes"],
  conflict: ["That cannot be done now"],
  unauthorized: ["The service does not know you", "Reload the page to sign in again."],
  "not-found": ["It is not here", "It has been deleted, or it belongs to another name."],
  "queue-full": ["Too many jobs are waiting", "Try again once some of them have ended."],
  "storage-full": ["The service has no room left", "Delete jobs, data or models, and try again."],
};

/** Warnings whose own advice applies only to the API. @type {Record<string, string>} */
const WARNINGS_BY_CODE = {
  labels_unpredictable: "The data predict the labels too weakly to show that any is wrong, so none "
    + "is flagged. “All, by doubt” lists the least likely ones first.",
};

/** @param {Mention} mention */
const findField = (mention) => FIELDS.find(({ name }) => name === mention.name);

/** @param {Mention} mention One that has no field, such as `reviews[0]`, is omitted. */
function formatMention(mention) {
  const field = findField(mention);
  if (!field) return "";
  const { value = "" } = mention;
  const isPlaceholder = value === "" || value === "NAME";
  return `“${field.label}${isPlaceholder ? "" : `: ${formatFieldValue(field, value)}`}”`;
}

/** @type {(text: string, mentions: Mention[], format?: typeof formatMention) => string} */
const replaceMentions = (text, mentions, format = formatMention) => mentions.reduceRight(
  (characters, mention) =>
    characters.toSpliced(mention.start, mention.end - mention.start, format(mention)),
  [...text]).join("");

/** @param {Warning} warning */
export const describeWarning = ({ code, message, parameters = [] }) => WARNINGS_BY_CODE[code]
  ?? replaceMentions(message, parameters, (mention) => (mention.name === "ignore_columns"
    ? "its checkbox under “Change settings”"
    : formatMention(mention)));

/** @param {unknown} error */
export function describeError(error) {
  if (!(error instanceof ApiError)) {
    const detail = error instanceof Error ? error.message : String(error);
    return { title: "Something went wrong", detail };
  }
  const { kind = "", message, parameters } = error;
  const [subject] = kind === "bad-parameter" ? parameters : [];
  const [title = error.title, detail = replaceMentions(message, parameters)]
    = MESSAGES_BY_KIND[kind] ?? [];
  if (subject?.name === "reviews") return { title: "The value is not valid", detail };
  return subject && findField(subject)?.isPercentage // the service's message is about a fraction
    ? { title, detail: `${formatMention(subject)} must be a percentage between 0 and 100.` }
    : { title, detail };
}
