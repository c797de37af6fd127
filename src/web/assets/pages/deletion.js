// Deletion with confirmation. Each function resolves to whether the resource was deleted.

import { ignoreStatuses } from "../service/api-error.js";
import { deleteDataset, deleteJob, deleteModel, listResources } from "../service/api.js";
import { createTag, h } from "../ui/dom.js";
import { formatTimestamp } from "../ui/format.js";
import { confirmDeletion, openPanel } from "../ui/modal.js";
import { getDatasetName, getJobName, renderName } from "../ui/names.js";
import { buildJobHash } from "../ui/navigation.js";

/** @import { Dataset, Job, Model } from "../service/types.js" */

/** @param {string} name */
const renderBoldName = (name) => h("strong", {}, renderName(name));

/** @param {Job} job */
export async function promptDeleteJob(job) {
  const deleteDataCheckbox = h("input", { type: "checkbox" });
  const isConfirmed = await confirmDeletion("Delete this job?",
    h("p", {}, "Its scores for ", renderBoldName(getJobName(job)), " will be gone for good."),
    h("label", { class: "check" }, deleteDataCheckbox,
      "Delete the data too, unless another job needs it"),
    h("small", {}, "Data that a script sent together with this job always goes with it."));
  if (!isConfirmed) return false;
  await ignoreStatuses(deleteJob(job.id), 404);
  if (deleteDataCheckbox.checked) await ignoreStatuses(deleteDataset(job.dataset), 404, 409);
  return true;
}

/** @param {Dataset} dataset */
export async function promptDeleteDataset(dataset) {
  const { items } = await listResources("jobs", Infinity, { dataset: dataset.id });
  const dependentJobs = items.filter(({ status }) => status !== "failed" && status !== "canceled");
  if (dependentJobs.length) {
    openPanel("This data is in use", {},
      h("p", {}, "To delete ", renderBoldName(getDatasetName(dataset)),
        ", first delete these jobs."),
      h("ul", { class: "stack tight" }, dependentJobs.map((job) => h("li", {},
        h("a", { href: buildJobHash(job.id) }, `Job of ${formatTimestamp(job.created_at)}`), " ",
        createTag(job.status, job.status)))));
    return false;
  }
  const isConfirmed = await confirmDeletion("Delete this data?",
    h("p", {}, renderBoldName(getDatasetName(dataset)),
      " will be gone from the service for good."));
  if (isConfirmed) await ignoreStatuses(deleteDataset(dataset.id), 404);
  return isConfirmed;
}

/**
 * @param {Model} model
 * @param {number} [version] Deletes only this version.
 */
export async function promptDeleteModel({ name }, version) {
  const isConfirmed = await confirmDeletion(`Delete this ${version ? "version" : "model"}?`,
    h("p", {}, version ? `Version ${version} of ` : "Every version of ", renderBoldName(name),
      " will be gone for good, and scripts that score with it will fail."));
  if (isConfirmed) await ignoreStatuses(deleteModel(name, version), 404);
  return isConfirmed;
}
