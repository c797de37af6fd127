// Renders user-supplied names, whose length is unbounded.

import { h } from "./dom.js";

/** @import { Dataset, Job, RowRef } from "../service/types.js" */

const MAX_NAME_LENGTH = 60;

/** The number of characters that are kept on each side of a difference between two names. */
const CONTEXT_LENGTH = 4;

/**
 * Truncates `name` to about `maxLength`. Keeps its prefix, its suffix and every position where it
 * first differs from one of `others`, so that truncated names stay distinct.
 * @param {string} name
 * @param {string[]} others
 * @param {number} maxLength
 */
function truncateName(name, others, maxLength) {
  const characters = [...name];
  const { length } = characters;
  if (length <= maxLength) return name;
  const kept = new Set();
  /** @type {(start: number, end: number) => void} */
  function keepRange(start, end) {
    for (let index = Math.max(start, 0); index < Math.min(end, length); index++) kept.add(index);
  }

  for (const other of new Set(others)) {
    const otherCharacters = [...other];
    const index = characters.findIndex((character, at) => character !== otherCharacters[at]);
    if (index >= 0) keepRange(index - CONTEXT_LENGTH, index + CONTEXT_LENGTH + 1);
  }
  const minEndLength = Math.floor(maxLength / 5);
  for (let count = minEndLength; count === minEndLength || kept.size < maxLength - 1; count++) {
    keepRange(0, count);
    keepRange(length - count, length);
  }
  return characters.map((character, index) => {
    if (kept.has(index) || (kept.has(index - 1) && kept.has(index + 1))) return character;
    return kept.has(index - 1) ? "…" : "";
  }).join("");
}

/**
 * Renders a name with line-break opportunities. If it is truncated, its tooltip has the full name.
 * @param {string} name
 * @param {string[]} others The other names displayed with it.
 * @param {number} maxLength
 */
export function renderName(name, others = [], maxLength = MAX_NAME_LENGTH) {
  const text = truncateName(name, others, maxLength);
  const segments = text.split(/(?<=[/_])/).flatMap((segment) => [segment, h("wbr")]);
  return h("bdi", { class: "name", title: text !== name && name }, segments.slice(0, -1));
}

/** @param {{id: string, name: string | null}} dataset */
export const getDatasetName = ({ id, name }) => name?.trim() || `Dataset ${id.slice(0, 8)}`;

/** @param {Job} job */
export const getJobName = (job) => getDatasetName({ id: job.dataset, name: job.dataset_name });

/** @param {string} name A file name. */
export const stripExtension = (name) => name.replace(/\.\w+(\.gz)?$/, "");

/** @type {(dataset: Pick<Dataset, "columns">, column: number) => string} */
export const getColumnName = ({ columns }, column) => columns?.[column] || `Column ${column}`;

/**
 * Returns the row's id, or "Row N" if it has none.
 * @type {(dataset: Pick<Dataset, "has_ids">, name: RowRef) => string}
 */
export const getRowName = ({ has_ids: hasIds }, { row, id }) =>
  (hasIds && id?.trim() ? id : `Row ${row}`);
