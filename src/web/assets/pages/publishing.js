// Dialogs that create a model or a new version, from a job or an exported file.

import { ApiError } from "../service/api-error.js";
import { importModel, listResources, putModel } from "../service/api.js";
import { convertSettingsToParams, convertToPercentage, RATE_FIELD } from "../service/fields.js";
import { h } from "../ui/dom.js";
import { formatPercent } from "../ui/format.js";
import {
  createErrorContainer, createFieldGrid, createForm, createLabelledField,
} from "../ui/forms.js";
import { openPanel } from "../ui/modal.js";
import { getJobName, renderName, stripExtension } from "../ui/names.js";
import { buildModelHash, navigateTo, parseLocation, updateQuery } from "../ui/navigation.js";
import { createErrorNotice, createNotification } from "../ui/notices.js";

/** @import { Model } from "../service/types.js" */

const NAME_RULE = "Letters, digits, dots, dashes and underscores.";

/** @param {string} fileName */
const deriveModelName = (fileName) =>
  stripExtension(fileName).replace(/[^\w.]+/g, "-").replace(/^[^a-z\d]+|-$/gi, "").slice(0, 64)
    .toLowerCase();

/**
 * Renders the outcome of a request whose dialog was closed, and refreshes a page that it outdates.
 * @param {string} name
 * @param {PromiseSettledResult<Model>} outcome
 */
function renderOutcome(name, outcome) {
  if (outcome.status === "rejected") {
    return createErrorNotice(outcome.reason, `The model ${name} was not saved.`);
  }
  if (["", `models/${name}`].includes(parseLocation().path)) updateQuery({});
  return h("p", { class: "notice success" }, `Saved version ${outcome.value.version} of `,
    h("a", { href: buildModelHash(name) }, renderName(name)), ".");
}

/**
 * Prompts for a model name. Clients may be using an existing model, so the dialog warns if the name
 * exists, and initially focuses Close so that a repeated Enter cannot publish.
 * @param {string} verb
 * @param {string} source The source file name, from which the default model name is derived.
 * @param {(name: string) => Promise<Model>} saveModel
 * @param {...import("../ui/dom.js").Child} fields
 */
async function promptModelName(verb, source, saveModel, ...fields) {
  const { items: models } = await listResources("models", Infinity);
  const name = h("input", {
    name: "model", value: deriveModelName(source), required: true, list: "models",
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}", title: NAME_RULE, spellcheck: "false",
    oninput: renderExistingModel,
  });
  const overwriteWarning = h("p", { class: "notice warning", role: "status" });
  const submitButton = h("button", { class: "primary" });
  const form = createForm("stack", submitName,
    createLabelledField("Name", name, NAME_RULE),
    h("datalist", { id: "models" }, models.map((model) => h("option", { value: model.name }))),
    fields, overwriteWarning, createErrorContainer(),
    h("div", { class: "actions end" },
      h("small", { class: "busy-only" }, "Saving. It continues if you close this dialog."),
      submitButton));

  function renderExistingModel() {
    const model = models.find((candidate) => candidate.name === name.value);
    form.false_alarm_rate?.setAttribute("placeholder",
      model ? convertToPercentage(model.false_alarm_rate) : RATE_FIELD.placeholder);
    submitButton.textContent = model ? `${verb} a new version` : verb;
    overwriteWarning.hidden = !model;
    if (!model) return;
    overwriteWarning.textContent = `This model exists, at version ${model.version} with a false `
      + `alarm rate of ${formatPercent(model.false_alarm_rate)}. Its callers move to the new `
      + "version at once. You can go back later.";
  }

  async function submitName() {
    const modelName = name.value;
    const showNotice = createNotification();
    dialog.onclose = () =>
      showNotice(h("p", { class: "notice" }, "Saving the model ", renderName(modelName), "…"));
    const [outcome] = await Promise.allSettled([saveModel(modelName)]);
    dialog.onclose = null;
    if (!dialog.isConnected || !dialog.open) return showNotice(renderOutcome(modelName, outcome));
    if (outcome.status === "rejected") throw outcome.reason;
    navigateTo(buildModelHash(modelName));
  }

  renderExistingModel();
  const dialog = openPanel(`${verb} a model`, {}, form);
}

/** @param {import("../service/types.js").Job} job */
export function promptPublishModel(job) {
  /** @type {Record<string, string>} */
  const values = {};
  return promptModelName("Publish", getJobName(job),
    (name) => putModel(name, { job: job.id, ...convertSettingsToParams(values, [RATE_FIELD]) }),
    createFieldGrid([RATE_FIELD], values),
    Boolean(job.result?.outliers)
    && h("small", {}, "The model learns from every row that you have not confirmed as an outlier. "
    + "It finds more if you review the flagged rows first."));
}

/**
 * The service parses a short text file as a JSON request. Replaces the resulting error message.
 * @param {unknown} error
 * @returns {never}
 */
function throwImportError(error) {
  if (!(error instanceof ApiError && error.isInputError && error.kind !== "bad-data")) throw error;
  const detail = "Choose one that was exported from a model's page.";
  throw new ApiError({ status: 400, title: "This is not a model's file", detail });
}

/** @param {import("../files/drop.js").SelectedFile} selectedFile */
export const promptImportModel = ({ name: source, file }) =>
  promptModelName("Import", source.replace(/-v\d+(?=\.\w+$)/, ""),
    (name) => importModel(name, file).catch(throwImportError));
