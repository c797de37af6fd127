// Lists a sample's injected anomalies, and how many of them the service detected.

import { createRowLink } from "../results/cells.js";
import { createDetails, createMutedText, createRowHeader, createTable, h } from "../ui/dom.js";

/** @import { Batch, Score } from "../service/types.js" */
/** @import { Injection } from "./samples.js" */

/**
 * @param {Injection[]} injections
 * @param {Score[]} scores All rows of a job, or the flagged rows of a batch.
 * @param {Batch} [batch] Present for new rows, which have no page to link to.
 */
export function createInjectionCard(injections, scores, batch) {
  const byId = new Map(scores.map((score) => [score.id, score]));
  const drifted = batch?.columns.map(({ name }) => name) ?? [];
  let [injectedCount, detectedCount] = [0, 0];

  const rows = injections.map(({ description, ids, isDetected, drift }) => {
    const hits = ids.flatMap((id) => byId.get(id) ?? []).filter((score) => isDetected?.(score));
    const [expectedCount, hitCount] = drift
      ? [1, Number(drifted.includes(drift))]
      : [ids.length, hits.length];
    injectedCount += expectedCount;
    detectedCount += hitCount;
    const rowLinks = ids.map((id) => {
      const score = byId.get(id);
      return h("span", {}, score && !batch ? createRowLink(id, score) : id);
    });
    return h("tr", {}, createRowHeader(description),
      h("td", { class: hitCount < expectedCount && "flagged-text" },
        `${hitCount} of ${expectedCount}`),
      h("td", { class: "examples wraps optional" },
        drift ? createMutedText("The whole file") : rowLinks));
  });
  const headers = ["Injected", "Found", h("th", { class: "optional" }, "Where")];
  return h("section", { class: "notice injections" },
    createDetails(
      [`This sample has ${injectedCount} injected faults, and ${detectedCount} were found. `,
        h("span", { class: "expand-hint" }, "See what they are")],
      createTable("What was injected", headers, rows)));
}
