// Wrong cells: their counts by column and kind, and the controls that review them.

import { getCells } from "../service/api.js";
import { getColumnKey } from "../service/columns.js";
import {
  createActionBar, createButton, createMutedText, createRowHeader, createTable, h,
} from "../ui/dom.js";
import { formatCount, formatInteger } from "../ui/format.js";
import { createErrorContainer, createForm, createLabelledField } from "../ui/forms.js";
import { openPanel } from "../ui/modal.js";
import { getColumnName, getRowName, renderName } from "../ui/names.js";
import { createQueryLink } from "../ui/navigation.js";
import { UNREPORTED } from "./layout.js";

/** @import { Query } from "../service/transport.js" */
/** @import { CellCount, CellError, Entry, Layout, Review } from "../service/types.js" */
/** @import { Group } from "./lists.js" */
/** @import { ResultsContext } from "./results.js" */

/**
 * @typedef {object} AlikeCounts Both include the cell itself.
 * @property {number} alike The reports that are like that of a cell.
 * @property {number} agreeing Those of them that also have its expected value.
 */

const MAX_COUNTED_COLUMNS = 100;
const MAX_COUNTED_CELLS = 60;
const MAX_FILTER_LENGTH = 300; // of a value in a URL

/** @type {Record<string, string>} */
const KIND_LABELS = {
  invalid: "Not valid", range: "Out of range", relation: "Breaks a relation",
  spelling: "Misspelled", pattern: "Odd format", dependency: "Contradicts its row",
  missing: "Missing", duplicate_key: "Repeated key", reviewed: "Corrected by you",
};

/** @type {(layout: Layout, column: number) => string} */
const getKey = ({ schema }, column) =>
  (schema ? getColumnKey(schema[column], schema) : `${column}`);

/** @type {(layout: Layout, cell: CellError, value: string | null, column?: number) => Review} */
export const createCellReview = (layout, cell, value, column = cell.column) =>
  ({ row: cell.row, cells: { [getKey(layout, column)]: value } });

/** @param {Pick<CellError, "kind">} cell */
export const isUnreviewed = ({ kind }) => kind !== "reviewed";

/** @param {CellCount[]} counts */
const sumCounts = (counts) => counts.reduce((sum, { total }) => sum + total, 0);

/**
 * Returns a group for each column, each kind and each pair of both. The first has all cells that
 * await a review, and a column's group has those of that column.
 * @param {Layout} layout
 * @param {CellCount[]} counts
 * @returns {(Group & {column?: number, kind?: string})[]}
 */
export function buildCellGroups(layout, counts) {
  const columns = [...Map.groupBy(counts, ({ column }) => column)]
    .sort(([, first], [, second]) => sumCounts(second) - sumCounts(first))
    .slice(0, MAX_COUNTED_COLUMNS).map(([column]) => column);
  const kinds = Object.keys(KIND_LABELS).filter((name) => counts.some(({ kind }) => kind === name));
  return [undefined, ...kinds].flatMap((kind) => [undefined, ...columns].map((column) => ({
    key: `${kind ?? "all"}-${column ?? "all"}`,
    title: [],
    kind,
    column,
    rows: sumCounts(counts.filter((count) => (column ?? count.column) === count.column
      && (kind ? count.kind === kind : isUnreviewed(count)))),
    filter: {
      kind, unreviewed_only: !kind, column: column === undefined ? column : getKey(layout, column),
    },
  })));
}

/**
 * Renders the groups of buildCellGroups() as a table of links.
 * @param {Layout} layout
 * @param {ReturnType<typeof buildCellGroups>} groups
 * @param {Group} current
 */
export function renderCellCounts(layout, groups, current) {
  if (groups.length === 1) return null;
  const lines = [...Map.groupBy(groups, ({ kind }) => kind)];
  /** @param {number} [column] */
  const getTitle = (column) => (column === undefined ? "All" : getColumnName(layout, column));
  const headers = lines[0][1].map(({ column }) => h("th", {}, renderName(getTitle(column))));
  const rows = lines.map(([kind, line]) => {
    const title = kind ? KIND_LABELS[kind] : "To review";
    return h("tr", {}, createRowHeader(title), line.map((group) => h("td", {}, group.rows
      ? createQueryLink(formatInteger(group.rows),
          { group: group.key, from: undefined, row: undefined }, {
            "aria-current": group === current && "true",
            "aria-label": `${title}, ${getTitle(group.column)}: ${group.rows}`,
          })
      : createMutedText("·"))));
  });
  return h("div", { class: "cell-counts" },
    createTable("Wrong cells by column and kind", [h("td"), ...headers], rows));
}

/**
 * Returns the filter for the reports that are like `cell`. The service defines those, since it
 * extends a dismissal to them.
 * @type {(layout: Layout, cell: CellError) => Query}
 */
const getAlikeFilter = (layout, { row, column }) =>
  ({ column: getKey(layout, column), like_row: row, unreviewed_only: true });

/**
 * Opens a form for the right value of `cell`, or of one of the cells that could be wrong instead.
 * @type {(context: ResultsContext, entry: Entry, cell: CellError, alikeCount?: number) => void}
 */
function promptCellValue({ job, layout, reviews }, entry, cell, alikeCount = 1) {
  const columns = [cell.column, ...cell.alternative_columns];
  const fields = columns.map((column, index) => {
    const current = index ? String(entry.values[column] ?? "") : cell.value;
    const radio = h("input",
      { type: "radio", name: "column", checked: index === 0, hidden: columns.length === 1 });
    const input = h("input", {
      name: `cell${index}`, value: index ? current : cell.expected ?? current,
      autofocus: index === 0, oninput: () => radio.click(),
    });
    radio.ariaLabel = `Correct ${getColumnName(layout, column)}`;
    const element = h("div", { class: "check choice" }, radio,
      createLabelledField(getColumnName(layout, column), input, `Now: ${current || "empty"}`));
    return { column, radio, input, element };
  });
  const isForAll = h("input", { type: "checkbox", name: "all" });
  const name = getRowName(layout, entry);

  async function submitValue() {
    const [{ column, input }] = fields.filter(({ radio }) => radio.checked);
    const cells = isForAll.checked
      ? (await getCells(job.id, getAlikeFilter(layout, cell))).cells
      : [cell];
    await reviews.submit(cells.map((other) => createCellReview(layout, other, input.value, column)),
      `Edited ${isForAll.checked ? formatCount(cells.length, "cell") : name}.`);
    dialog.close();
  }

  const dialog = openPanel(`Edit ${name}`, {}, createForm("stack", submitValue,
    h("p", { class: "muted" }, cell.reason),
    columns.length > 1 && h("p", {}, "Choose the cell that is wrong. The others stay as they are."),
    fields.map(({ element }) => element),
    alikeCount > 1 && cell.kind !== "duplicate_key" && h("label", { class: "check" }, isForAll,
      `Apply to all ${formatInteger(alikeCount)} rows with this error`),
    createErrorContainer(),
    h("div", { class: "actions end" }, h("button", { class: "primary" }, "Save"))));
  fields[0].input.select();
}

/** @type {(label: string, onClick: () => unknown, title?: string) => HTMLElement} */
const createAction = (label, onClick, title) =>
  createButton(label, onClick, { "data-action": label.replace(/ [\d,]+$/, ""), title });

/**
 * @param {ResultsContext} context
 * @param {Entry} entry
 * @param {CellError} cell
 * @param {AlikeCounts} counts
 */
function createCellActions(context, entry, cell, { alike, agreeing } = { alike: 1, agreeing: 1 }) {
  const { job, layout, reviews } = context;
  const { value, expected, kind } = cell;
  const name = getColumnName(layout, cell.column);
  const cellName = `${name} of ${getRowName(layout, entry)}`;

  /**
   * Sets `cell` to `text`, or with a `filter` every cell that is like it and matches that.
   * @type {(verb: string, text: string | null, filter?: Query) => () => Promise<void>}
   */
  const createHandler = (verb, text, filter) => async () => {
    const cells = filter
      ? (await getCells(job.id, { ...getAlikeFilter(layout, cell), ...filter })).cells
      : [cell];
    await reviews.submit(cells.map((other) => createCellReview(layout, other, text)),
      `${verb} ${filter ? `${formatCount(cells.length, "cell")} of ${name}` : cellName}.`);
  };

  const editButton = createAction("Edit", () => promptCellValue(context, entry, cell, alike));
  if (kind === UNREPORTED) return createActionBar(layout.hasAllColumns ? editButton : []);
  if (!isUnreviewed(cell)) {
    return createActionBar(editButton, createAction("Revert", createHandler("Reverted", null)));
  }
  return createActionBar(
    expected !== null && createAction("Accept", createHandler("Corrected", expected)),
    agreeing > 1 && createAction(`Accept all ${formatInteger(agreeing)}`,
      createHandler("Corrected", expected, { expected }),
      `Makes this correction in every cell of ${name} that has this error`),
    alike > 1
      ? createAction(`Dismiss all ${formatInteger(alike)}`, createHandler("Kept", value, {}),
          `Keeps every cell of ${name} that has this error`)
      : createAction("Dismiss", createHandler("Kept", value), "The value is right"),
    editButton);
}

/**
 * @param {ResultsContext} context
 * @param {CellError} cell
 * @param {AbortSignal} signal
 */
async function countAlikeCells({ job, layout }, cell, signal) {
  const { expected } = cell;
  const query = { ...getAlikeFilter(layout, cell), limit: 0 };
  const { total: alike } = await getCells(job.id, query, signal);
  if (alike < 2 || expected === null || expected.length > MAX_FILTER_LENGTH) {
    return { alike, agreeing: 1 };
  }
  return { alike, agreeing: (await getCells(job.id, { ...query, expected }, signal)).total };
}

/**
 * Resolves to the function that creates the controls of one of `cells`.
 * @param {ResultsContext} context
 * @param {CellError[]} cells
 * @param {AbortSignal} signal
 * @returns {Promise<(entry: Entry, cell: CellError) => HTMLElement>}
 */
export async function loadCellActions(context, cells, signal) {
  const counted = cells.filter(isUnreviewed).slice(0, MAX_COUNTED_CELLS);
  const counts = await Promise.all(counted.map((cell) => countAlikeCells(context, cell, signal)));
  return (entry, cell) => createCellActions(context, entry, cell, counts[counted.indexOf(cell)]);
}
