// Converts between columns and the keys by which options such as `ignore_columns` refer to them. A
// key is a name, which selects every column of that name, or else an index in the file.

/** @import { Column } from "./types.js" */

/**
 * Returns the key that selects only `column`: its name, or its index if the name is repeated or
 * would not survive in a comma-separated list.
 * @type {(column: Column, schema: Column[]) => string}
 */
export function getColumnKey(column, schema) {
  const { name } = column;
  const isUnique = schema.every((other) => other === column || other.name !== name);
  if (isUnique && /^[^,]+$/.test(name) && name === name.trim()) return name;
  let key = String(schema.indexOf(column));
  while (schema.some((other) => other.name === key)) key = `0${key}`; // a name takes precedence
  return key;
}

/** @type {(schema: Column[], key: string) => Column[]} */
export function findColumns(schema, key) {
  const matches = schema.filter(({ name }) => name === key);
  return matches.length || !/^\d+$/.test(key) ? matches : schema.slice(+key, +key + 1);
}

/**
 * Returns the column's name, with its index in the file if the name is empty or repeated.
 * @type {(column: Column, schema: Column[]) => string}
 */
export const getColumnLabel = (column, schema) => (findColumns(schema, column.name).length > 1
  || !column.name
  ? `${column.name} (column ${schema.indexOf(column)})`.trim()
  : column.name);

/**
 * Returns the indices of the features that a job's or a model's `ignore_columns` selects.
 * @type {(layout: {schema?: Column[] | null}, keys?: string[]) => number[]}
 */
export function findIgnoredFeatures({ schema }, keys = []) {
  if (!schema) return keys.map(Number);
  const ignored = new Set(keys.flatMap((key) => findColumns(schema, key)));
  return schema.filter(({ role }) => role === "feature")
    .flatMap((column, feature) => (ignored.has(column) ? [feature] : []));
}
