// Generated sample datasets, each with the list of its injected anomalies.

import { ignoreStatuses } from "../service/api-error.js";
import { createJob, getJob, getModel, putModel, uploadDataset } from "../service/api.js";
import { buildModelHash, navigateTo } from "../ui/navigation.js";
import { generateAnomalousOrders, generateCleanOrders, generateNewOrders } from "./orders.js";
import { generateSolids, getSolidInjections } from "./solids.js";

/** @import { Upload } from "../pages/upload.js" */
/** @import { Job, Score } from "../service/types.js" */

/**
 * One type of injected anomaly.
 * @typedef {object} Injection
 * @property {string} description
 * @property {string[]} ids The ids of the affected rows.
 * @property {(score: Score) => boolean} [isDetected] Whether `score` reports the anomaly.
 * @property {string} [drift] The shifted column, if the anomaly is drift of the whole batch.
 */

// The colon avoids collisions with users' file names.
const TABLE_NAME = "Sample: orders";
const IMAGES_NAME = "Sample: solids";
const REFERENCE_NAME = "Sample: clean orders";
const MODEL_NAME = "sample-orders";

/** @type {() => Upload} */
export const createSampleTable = () =>
  ({ name: TABLE_NAME, file: generateAnomalousOrders().file, run: true });

/** @type {() => Upload} */
export const createSampleImages = () =>
  ({ name: IMAGES_NAME, file: generateSolids(), settings: { clusters: "auto" }, run: true });

export const createSampleNewRows = () => ({ name: "Sample: new orders", ...generateNewOrders() });

/** @type {Record<string, () => import("../files/drop.js").SelectedFile>} */
const SAMPLE_FILES = {
  [TABLE_NAME]: () => ({ name: "sample-orders.csv", file: generateAnomalousOrders().file }),
  [IMAGES_NAME]: () => ({ name: "sample-solids.tar", file: generateSolids() }),
  [REFERENCE_NAME]: () => ({ name: "sample-clean-orders.csv", file: generateCleanOrders().file }),
};

/**
 * Returns the function that generates the dataset's file, if the dataset is a sample.
 * @param {{name: string | null}} dataset
 */
export const getSampleGenerator = ({ name }) =>
  (name && Object.hasOwn(SAMPLE_FILES, name) ? SAMPLE_FILES[name] : undefined);

/**
 * Returns the injected anomalies if the job's dataset is a sample.
 * @param {Job} job
 */
export function getInjections({ dataset_name: name }) {
  if (name === TABLE_NAME) return generateAnomalousOrders().injections;
  if (name === IMAGES_NAME) return getSolidInjections();
}

/**
 * Publishes the sample model if it does not exist, and opens its page to score new orders.
 * @param {AbortSignal} signal
 */
export async function openSampleModel(signal) {
  if (!await ignoreStatuses(getModel(MODEL_NAME, signal), 404)) {
    const dataset = await uploadDataset(generateCleanOrders().file, { name: REFERENCE_NAME },
      { signal });
    let job = await createJob(dataset.id, {});
    while (!job.finished_at) job = await getJob(job.id, 2, signal);
    await putModel(MODEL_NAME, { job: job.id });
  }
  signal.throwIfAborted();
  navigateTo(buildModelHash(MODEL_NAME, { sample: true }));
}
