// Renders the flagged rows of a file that was scored against a model.

import { h } from "../ui/dom.js";
import { openPanel } from "../ui/modal.js";
import { getRowName } from "../ui/names.js";
import { renderSummary } from "./details.js";
import { renderRowImage } from "./images.js";
import { createRowLayout } from "./layout.js";
import { getPageSize, METRICS, renderRows } from "./rows.js";

/** @import { Entry, Model, ModelScores } from "../service/types.js" */

const MAX_VISIBLE_PAGES = 3;
const MAX_VISIBLE_PICTURES = 60;

/** @param {Model} model */
const hasPictures = ({ image_shape: shape, embedding_model: network }) =>
  Boolean(network) || shape?.[2] === 1 || shape?.[2] === 3;

/**
 * Returns the options of the scoring request whose reply renderNewRows() takes.
 * @param {Model} model
 */
export const getNewRowOptions = (model) => (hasPictures(model)
  ? { pictures: true, limit: MAX_VISIBLE_PICTURES }
  : { values: "all", limit: MAX_VISIBLE_PAGES * getPageSize(model) });

/**
 * @param {Model} model
 * @param {ModelScores} scores
 */
export function renderNewRows(model, scores) {
  const { rows, pictures } = scores;
  const layout = createRowLayout({
    ...model,
    id: undefined,
    image_shape: model.image_shape ?? (pictures ? [] : null),
    has_ids: rows.some(({ id, row }) => id !== String(row)),
  }, scores, model.ignore_columns);
  const renderOptions = { layout, metric: METRICS.pValue, isLink: false };

  /** @param {Entry} entry */
  const onOpen = (entry) => openPanel(getRowName(layout, entry), { class: "wide" },
    h("div", { class: "subject-image" },
      renderRowImage(layout, entry), renderSummary(renderOptions, entry)));
  return renderRows({ ...renderOptions, onOpen },
    rows.map((entry, index) => ({ ...entry, picture: pictures?.[index] })));
}
