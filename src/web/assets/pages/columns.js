// The column table: each column's type and role, and a checkbox that excludes it.

import { renderCell, renderValue } from "../results/cells.js";
import { getColumnKey, getColumnLabel } from "../service/columns.js";
import { hasFeatureSchema, isArrayFormat } from "../service/fields.js";
import {
  createMutedText, createRowHeader, createSplitRow, createTable, h, updateChildren,
} from "../ui/dom.js";
import { formatCount, formatInteger } from "../ui/format.js";
import { createSelect } from "../ui/forms.js";
import { renderName } from "../ui/names.js";

/** @import { Column, Dataset, Row } from "../service/types.js" */
/** @import { Child } from "../ui/dom.js" */
/** @import { FormState } from "./dataset.js" */

const MAX_VISIBLE_COLUMNS = 60;
const TYPES = { number: "Number", category: "Category", date: "Date", text: "Text" };
const ROLES = { feature: "Feature", id: "Id", label: "Label", split: "Split", ignored: "Left out" };

/** @param {{options: Record<string, string>}} source */
const parseColumnTypes = ({ options }) =>
  new Map((options.column_types?.split(",") ?? []).map((entry) =>
    [entry.slice(0, entry.lastIndexOf(":")), entry.slice(entry.lastIndexOf(":") + 1)]));

/** @type {(formState: FormState, key: string, type: string | undefined) => void} */
function setColumnType(formState, key, type) {
  const types = parseColumnTypes(formState);
  if (type) types.set(key, type);
  else types.delete(key);
  formState.options.column_types = [...types].map((entry) => entry.join(":")).join();
  if (!types.size) delete formState.options.column_types;
}

/** @param {Column} column */
const formatCellCounts = ({ levels, missing, invalid }) => [
  levels && formatCount(levels, "level"),
  missing > 0 && `${formatInteger(missing)} missing`,
  invalid && `${formatInteger(invalid)} not valid`,
].filter(Boolean).join(", ") || "complete";

/** @type {(dataset: Dataset, column: Column, rows: Row[]) => Child[]} */
function renderExampleCells(dataset, column, rows) {
  const { role } = column;
  if (role === "id" || role === "label") return rows.map((row) => renderCell(row[role] ?? null));
  const feature = dataset.schema?.filter((item) => item.role === "feature").indexOf(column) ?? -1;
  return feature >= 0 && hasFeatureSchema(dataset)
    ? rows.map((row) => renderValue(row, feature))
    : [];
}

/**
 * Disabling a feature affects only the job. An ignored column becomes a feature by getting an
 * explicit type, and any type change requires a new upload.
 * @param {Dataset} dataset
 * @param {Column} column
 * @param {Row[]} examples
 * @param {FormState} formState
 */
function createColumnRow(dataset, column, examples, formState) {
  const schema = dataset.schema ?? [];
  const { type: inferredType, reason } = column;
  const [key, name] = [getColumnKey(column, schema), getColumnLabel(column, schema)];
  const role = key === dataset.options.split_column ? "split" : column.role;
  const storedType = parseColumnTypes(dataset).get(key);
  const getRequestedType = () => parseColumnTypes(formState).get(key);
  const isToggleable = hasFeatureSchema(dataset) && (role === "feature" || role === "ignored");
  const isTypeEditable = isToggleable && !isArrayFormat(dataset);

  const typeSelect = createSelect(TYPES, inferredType,
    { "aria-label": `Type of ${name}`, disabled: !isTypeEditable });
  const checkbox = h("input", {
    type: "checkbox", "aria-label": `Use ${name}`,
    disabled: role === "feature" ? !isToggleable : !isTypeEditable,
  });
  const roleLabel = h("span");
  const row = h("tr", {},
    createRowHeader(
      h("label", { class: "check" }, checkbox, renderName(name, schema.map((item) => item.name)))),
    h("td", {}, typeSelect),
    h("td", { class: "wraps role" }, roleLabel, reason && h("small", {}, ` – ${reason}`)),
    h("td", { class: "muted optional" }, formatCellCounts(column)),
    h("td", { class: "examples wraps optional" },
      renderExampleCells(dataset, column, examples).map((example) => h("span", {}, example))));

  function updateRow() {
    typeSelect.value = getRequestedType() ?? inferredType;
    checkbox.checked = typeSelect.value !== "text"
      && (role === "feature"
        ? !formState.disabledColumns.has(key)
        : isToggleable
          && getRequestedType() !== storedType);
    roleLabel.textContent = ROLES[isToggleable ? (checkbox.checked ? "feature" : "ignored") : role];
    row.classList.toggle("off", roleLabel.textContent === ROLES.ignored);
  }

  checkbox.oninput = () => {
    if (role !== "feature") {
      setColumnType(formState, key,
        checkbox.checked ? inferredType.replace("text", "category") : storedType);
    } else if (checkbox.checked) {
      formState.disabledColumns.delete(key);
      if (getRequestedType() === "text") setColumnType(formState, key, storedType);
    } else {
      formState.disabledColumns.add(key);
    }
    updateRow();
  };
  typeSelect.oninput = () => {
    setColumnType(formState, key,
      typeSelect.value === inferredType ? storedType : typeSelect.value);
    updateRow();
  };
  updateRow();
  return row;
}

/**
 * @param {Dataset} dataset
 * @param {Row[]} examples
 * @param {FormState} formState
 */
export function createColumnTable(dataset, examples, formState) {
  const schema = dataset.schema ?? [];
  const body = h("div", { class: "stack columns" });
  const search = h("input", {
    type: "search", placeholder: "Find a column", "aria-label": "Find a column",
    oninput: renderColumns,
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });

  function renderColumns() {
    const searchText = search.value.toLowerCase();
    const matches = schema.filter(({ name }) => name.toLowerCase().includes(searchText));
    const optionalHeaders = ["Cells", "Examples"].map((name) =>
      h("th", { class: "optional" }, name));
    updateChildren(body,
      createTable("Columns", ["Column", "Type", "Role", ...optionalHeaders],
        matches.slice(0, MAX_VISIBLE_COLUMNS)
          .map((column) => createColumnRow(dataset, column, examples, formState))),
      matches.length > MAX_VISIBLE_COLUMNS
      && createMutedText(`${formatInteger(matches.length - MAX_VISIBLE_COLUMNS)} more are not `
        + "shown. Find them by name."));
  }

  renderColumns();
  return [
    createSplitRow(
      h("div", {}, h("h2", {}, "Columns"),
        hasFeatureSchema(dataset) && createMutedText("Switch one off to leave it out of the job.")),
      schema.length > MAX_VISIBLE_COLUMNS && search),
    body,
  ];
}
