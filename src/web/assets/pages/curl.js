// Builds the curl commands that reproduce the current view.

import { isPackedDirectory, isPackedSelection } from "../files/drop.js";
import { computeContamination, fetchCutoff, getCutoffOptions } from "../results/cutoff.js";
import { listDownloads } from "../results/downloads.js";
import { getSampleGenerator } from "../samples/samples.js";
import { buildApiUrl } from "../service/transport.js";
import { createButton, createSplitRow, h, saveFile } from "../ui/dom.js";
import { openPanel } from "../ui/modal.js";
import { parseLocation } from "../ui/navigation.js";

/** @import { Dataset, Job, Model, Service } from "../service/types.js" */

/**
 * Quotes `text` as one shell word. Replaces control characters, which a terminal interprets even
 * inside quotes.
 * @param {string} text
 */
const quoteShellWord = (text) => `'${text.replace(/\p{Cc}/gu, "?").replaceAll("'", "'\\''")}'`;

/**
 * @param {Service} service
 * @param {URL} url
 * @param {string[]} options
 */
function buildCurlCommand({ auth }, url, ...options) {
  const key = auth === "keys" ? ["-H \"Authorization: Bearer $API_KEY\""] : [];
  return ["curl --fail-with-body", ...key, ...options, quoteShellWord(url.href)].join(" \\\n  ");
}

/**
 * @param {string} title
 * @param {string} command
 */
function createCommandBlock(title, command) {
  const text = h("pre", {}, command);
  const copyButton = createButton("Copy", async () => {
    getSelection()?.selectAllChildren(text);
    // navigator.clipboard is available only in secure contexts (HTTPS or localhost).
    if (isSecureContext) await navigator.clipboard.writeText(command);
    copyButton.textContent = isSecureContext ? "Copied" : "Selected: now copy it";
  }, { "aria-live": "polite" });
  return h("section", { class: "stack" }, createSplitRow(h("h3", {}, title), copyButton), text);
}

/**
 * @param {string} title
 * @param {Service} service
 * @param {Record<string, string | false>} commands By description. Absent ones are skipped.
 * @param {import("../ui/dom.js").Child} [prerequisite]
 */
const showCommands = (title, { auth }, commands, prerequisite) =>
  openPanel(title, { class: "wide" },
    auth === "keys" && h("p", { class: "muted" }, "First set API_KEY to your key."), prerequisite,
    Object.entries(commands)
      .map(([description, command]) => command && createCommandBlock(description, command)));

/**
 * Jobs have no threshold parameter, so an overridden threshold becomes the equivalent
 * contamination.
 * @param {Job} job
 * @param {Dataset} dataset
 * @param {Service} service
 */
export async function showJobCommands(job, dataset, service) {
  const { result } = job;
  const { query } = parseLocation();
  const cutoff = result && await fetchCutoff(job.id, result, query);
  const overrides = result && cutoff?.isOverridden
    && { contamination: computeContamination(cutoff.flagged, result) };
  const params = { ...job.params, ...overrides };

  const { name, options } = dataset;
  const ignored = [options.ignore_columns ?? [], params.ignore_columns ?? []].flat().join();
  const detectQuery = { name, ...options, ...params, ignore_columns: ignored || undefined };
  const sample = getSampleGenerator(dataset)?.();
  const directory = !sample && isPackedDirectory(dataset) && name;
  const source = directory ? "@-" : `@${(sample ?? dataset).name || "your-file"}`;

  /** @type {Record<string, string | false>} */
  const commands = {
    "From the file": !isPackedSelection(dataset)
      && (directory ? `tar -cf - -- ${quoteShellWord(directory)} | ` : "")
      + buildCurlCommand(service, buildApiUrl("detect", detectQuery),
        `--data-binary ${quoteShellWord(source)}`),
    "On the data that is stored": buildCurlCommand(service, buildApiUrl("jobs"),
      "-H 'Content-Type: application/json' -H 'Prefer: wait=25'",
      `--data ${quoteShellWord(JSON.stringify({ dataset: dataset.id, ...params }))}`),
  };
  if (result) {
    const [{ title, query: selection }] = listDownloads({ job, result, dataset });
    commands[`Download the ${title}`] = buildCurlCommand(service,
      buildApiUrl(`jobs/${job.id}/scores`,
        { ...selection, ...getCutoffOptions(query, result), format: "csv" }));
  }
  showCommands("Repeat this job", service, commands, sample && h("p", { class: "notice split-row" },
    "The first command reads the sample from a file.",
    createButton(`Download ${sample.name}`, () => saveFile(sample.file, sample.name))));
}

/** @type {(model: Model, service: Service) => unknown} */
export const showModelCommands = ({ name }, service) =>
  showCommands("Score new rows from a script", service, {
    "Whether the file passed, and its flagged rows": buildCurlCommand(service,
      buildApiUrl(`models/${name}/score`, { outliers_only: true, sort: "score", explain: true }),
      "--data-binary @your-file"),
  });
