// The model page: its versions, and a drop zone for scoring a file.

import { createSampleNewRows } from "../samples/samples.js";
import { ignoreStatuses } from "../service/api-error.js";
import { exportModel, getModel, putModel } from "../service/api.js";
import {
  createActionBar, createButton, createDefinitionList, createPageTitle, createRowHeader,
  createTable, createTag, h, saveFile, setChildren, updateChildren,
} from "../ui/dom.js";
import { formatCount, formatInteger, formatPercent, formatTimestamp } from "../ui/format.js";
import { renderName } from "../ui/names.js";
import { buildJobHash, buildModelHash, navigateTo, updateQuery } from "../ui/navigation.js";
import { renderWarnings } from "../ui/notices.js";
import { showModelCommands } from "./curl.js";
import { getSizeSummary } from "./dataset.js";
import { promptDeleteModel } from "./deletion.js";
import { createScoringView } from "./scoring.js";

/** @import { Model, Service, Version } from "../service/types.js" */

/** @type {(model: Model, version: Version) => HTMLTableRowElement} */
function createVersionRow(model,
  { version, published_at: time, job, dataset_name: source, rows, false_alarm_rate: rate }) {
  const { name } = model;
  const isCurrent = version === model.version;
  /** @type {(label: string, onClick: () => unknown) => HTMLButtonElement} */
  const createVersionButton = (label, onClick) =>
    createButton(label, onClick, { class: "quiet", "aria-label": `${label}: version ${version}` });
  const origin = renderName(source ?? "A job",
    model.versions.map((other) => other.dataset_name ?? ""));
  return h("tr", {},
    createRowHeader(`Version ${version}`, isCurrent && createTag("current", "running")),
    h("td", {}, job ? h("a", { href: buildJobHash(job) }, origin) : "Imported"),
    h("td", {}, formatCount(rows, "row")),
    h("td", {}, formatPercent(rate), h("span", { class: "narrow-only" }, " false alarms")),
    h("td", { class: "muted" }, formatTimestamp(time)),
    h("td", { class: "number" },
      !isCurrent && createVersionButton("Make current",
        () => putModel(name, { version }).finally(() => updateQuery({}))),
      createVersionButton("Export", async () =>
        saveFile(await exportModel(name, version), `${name}-v${version}.rgraph`)),
      !isCurrent && createVersionButton("Delete", async () =>
        (await promptDeleteModel(model, version)) && updateQuery({}))));
}

/** @type {(model: Model, service: Service) => HTMLElement} */
function createModelHeader(model, service) {
  const handleDelete = async () =>
    (await promptDeleteModel(model)) && navigateTo("#/", { replace: true });
  const photographs = Boolean(model.embedding_model);
  return h("header", { class: "split-row" },
    h("div", {}, createPageTitle(model.name), createDefinitionList({
      Version: String(model.version),
      ...getSizeSummary({ ...model, photographs }, model.ignore_columns),
      Reviews: model.reviewed_rows ? formatInteger(model.reviewed_rows) : null,
      "False alarm rate": formatPercent(model.false_alarm_rate),
    })),
    createActionBar(createButton("Score with curl", () => showModelCommands(model, service)),
      createButton("Delete", handleDelete)));
}

/** @type {import("../main.js").CreatePage} */
export async function createModelPage(context) {
  const { main, id, service } = context;
  // A trailing dot ends the sentence that the link was copied from, unless the name has it too.
  if (id.endsWith(".") && !await ignoreStatuses(getModel(id, context.signal), 404)) {
    navigateTo(buildModelHash(id.replace(/\.+$/, "")), { replace: true });
  }
  const header = h("div", { class: "stack" });
  const versions = h("section", { class: "card stack versions", "aria-label": "Versions" });

  /** @param {AbortSignal} signal */
  async function refreshModel(signal) {
    const model = await getModel(id, signal);
    updateChildren(header, createModelHeader(model, service), renderWarnings(model.warnings));
    updateChildren(versions, h("h2", {}, "Versions"), createTable("Versions",
      ["Version", "Made from", "Size", "False alarms", "Published", h("td")],
      model.versions.map((version) => createVersionRow(model, version))));
    return model;
  }

  const scoring = createScoringView(context, refreshModel);
  context.onDrop = scoring.scoreInput;
  return async (query, signal) => {
    scoring.setModel(await refreshModel(signal));
    if (header.isConnected) return;
    setChildren(main, header, scoring.element, versions);
    if (query.has("sample")) scoring.scoreInput(createSampleNewRows());
  };
}
