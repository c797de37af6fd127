// CSV downloads of a result.

import { fetchJobFile } from "../service/api.js";
import { createActionBar, createButton, saveFile, setChildren } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { getDatasetName, stripExtension } from "../ui/names.js";
import { parseLocation } from "../ui/navigation.js";
import { getCutoffOptions } from "./cutoff.js";

/** @import { Query } from "../service/transport.js" */
/** @import { ListPage } from "./ranking.js" */
/** @import { CompletedJob, ResultsContext } from "./results.js" */
/** @typedef {{title: string, suffix: string, query: Query, resource?: string}} Download */

/** @param {CompletedJob} completedJob */
const getRowOptions = ({ dataset }) =>
  ({ explain: true, values: dataset.image_shape ? undefined : "all" });

/** @type {(completedJob: CompletedJob) => Download} */
const getToFixDownload = ({ dataset }) => ({
  title: dataset.image_shape && dataset.has_ids ? "files to fix" : "rows to fix",
  suffix: "to-fix",
  query: { sort: "score", explain: true, to_fix: true },
});

/**
 * Returns the downloads of the whole result, the primary one first.
 * @param {CompletedJob} completedJob
 * @returns {Download[]}
 */
export function listDownloads(completedJob) {
  const { labels, issues } = completedJob.result;
  const flagged = {
    title: "flagged rows",
    suffix: "flagged",
    query: { sort: "score", ...getRowOptions(completedJob), outliers_only: true },
  };
  const all = { title: "all scores", suffix: "scores", query: {} };
  return labels || issues ? [getToFixDownload(completedJob), flagged, all] : [flagged, all];
}

/**
 * Adds the download of the displayed list. It is the primary one if a group or a search narrows
 * that list.
 * @param {ResultsContext} context
 * @param {ListPage} listPage
 * @returns {Download[]}
 */
function listPageDownloads(context, { list, group, search, selection, total }) {
  const downloads = listDownloads(context);
  const corrected = context.layout.hasAllColumns
    ? [{ title: "corrected file", suffix: "corrected", resource: "corrected", query: {} }]
    : [];
  const isCellList = list.key === "cells";
  const noun = isCellList ? "cell" : "row";
  const listed = total === 0
    ? []
    : [{
        title: total === 1 ? `this ${noun}` : `these ${formatCount(total, noun)}`,
        suffix: list.key,
        resource: isCellList ? "cells" : undefined,
        query: isCellList ? selection : { ...selection, ...getRowOptions(context) },
      }];
  if (isCellList) return [...corrected, ...listed];
  if (list.isReview) return [...corrected, getToFixDownload(context)];
  const [primary, allScores] = [downloads[0], downloads[downloads.length - 1]];
  if (search || group !== list.groups[0] || ["splits", "clusters"].includes(list.key)) {
    return [...listed, { ...primary, title: `all ${primary.title}` }, ...corrected, allScores];
  }
  const others = list.key === "outliers" ? downloads.slice(1, -1) : listed;
  return [primary, ...others, ...corrected, allScores];
}

/**
 * Each button reads the cutoff from the URL on click, so it uses a value that was just entered. The
 * buttons are replaced only if the downloads change, so that a click in progress is not lost.
 * @param {ResultsContext} context
 */
export function createDownloadBar(context) {
  const { job, result, dataset } = context;
  const element = createActionBar();
  let renderedKey = "";

  /** @param {Download} download */
  async function saveDownload({ suffix, query, resource }) {
    const options = resource ? {} : getCutoffOptions(parseLocation().query, result);
    const format = resource === "corrected" ? undefined : "csv";
    saveFile(await fetchJobFile(job.id, resource ?? "scores", { ...query, ...options, format }),
      `${stripExtension(getDatasetName(dataset))}-${suffix}.csv`);
  }

  /** @param {ListPage} listPage */
  function renderButtons(listPage) {
    const downloads = listPageDownloads(context, listPage);
    if (renderedKey === JSON.stringify(downloads)) return;
    renderedKey = JSON.stringify(downloads);
    setChildren(element, downloads.map((download, index) => {
      const { title } = download;
      return createButton(index ? title[0].toUpperCase() + title.slice(1) : `Download ${title}`,
        () => saveDownload(download),
        { class: index === 0 && "primary", "aria-label": `Download ${title}` });
    }));
  }

  return { element, render: renderButtons };
}
