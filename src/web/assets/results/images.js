// Renders a row's image to a canvas, from its picture or from its pixel values.

import { getPicture } from "../service/api.js";
import { h } from "../ui/dom.js";

/** @import { Cell, Layout, Row } from "../service/types.js" */

/** An image up to this size is rendered from its values, since JPEG would blur it. */
const MAX_EXACT_PIXELS = 32 * 32;
const MAX_CACHED_PICTURES = 120;

/** By dataset id and row, oldest first. @type {Map<string, ImageBitmap>} */
const pictureCache = new Map();

/** @param {number} width */
const getPictureClass = (width) => (width <= 64 ? "picture pixelated" : "picture");

/**
 * Returns whether the rows are rendered from the dataset's pictures, and so need no values.
 * @param {Layout} layout
 */
export function usesPictures({ id, photographs, image_shape: shape }) {
  const [height, width, channels] = shape ?? [];
  return id !== undefined && (channels === 1 || channels === 3)
    && (photographs || height * width > MAX_EXACT_PIXELS);
}

/**
 * Returns the values that map to black and white. They are the same for every row, so that a dark
 * image stays dark, unless an earlier release stored the dataset without a `value_range`.
 * @param {Layout} layout
 * @param {number[]} values
 */
function getValueRange({ value_range: range, dtype }, values) {
  if (range) return range;
  if (dtype === "uint8" || dtype === "uint16") return [0, dtype === "uint8" ? 255 : 65_535];
  const finiteValues = values.filter(Number.isFinite);
  const low = finiteValues.reduce((first, second) => Math.min(first, second), 0);
  const high = finiteValues.reduce((first, second) => Math.max(first, second), 0);
  return low < 0 || high > 255 ? [low, high] : [0, high <= 1 ? 1 : 255];
}

/**
 * @param {Layout} layout
 * @param {Cell[]} cells
 * @param {number[]} marked Columns whose pixels are highlighted over a dimmed image.
 */
export function renderImage(layout, cells, marked = []) {
  const values = cells.map((cell) => (typeof cell === "number" ? cell : NaN));
  const [height, width, channels = 1] = layout.image_shape ?? [1, values.length];
  const [black, white] = getValueRange(layout, values);
  const scale = (marked.length ? 130 : 255) / (white - black || 1);
  const image = new ImageData(width, height);
  for (let pixel = 0; pixel < width * height; pixel++) {
    for (let colour = 0; colour < 3; colour++) {
      const value = values[pixel * channels + (channels < 3 ? 0 : colour)];
      image.data[4 * pixel + colour] = (value - black) * scale;
    }
    image.data[4 * pixel + 3] = 255;
  }
  for (const column of marked) image.data.set([255, 120, 60], 4 * Math.floor(column / channels));

  const canvas = h("canvas", { width, height, class: getPictureClass(width) });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  return canvas;
}

/** @type {(datasetId: string, row: number) => Promise<ImageBitmap>} */
async function loadPicture(datasetId, row) {
  const bitmap = await createImageBitmap(await getPicture(datasetId, row));
  pictureCache.set(`${datasetId}/${row}`, bitmap);
  const [oldestKey] = pictureCache.keys();
  if (pictureCache.size > MAX_CACHED_PICTURES) pictureCache.delete(oldestKey);
  return bitmap;
}

/** @param {string} text */
const createPlaceholder = (text) => h("span", { class: "picture placeholder" }, text);

/**
 * Renders a row's image in its own colours and proportions.
 * @param {Layout} layout
 * @param {Row & {issues?: string[], picture?: string}} row `picture` is a JPEG file in base64.
 */
export function renderRowImage(layout, { row, values, issues, picture }) {
  if (issues?.includes("unreadable")) return createPlaceholder("No picture");
  if (!picture && !usesPictures(layout)) return renderImage(layout, values);
  const canvas = h("canvas", { class: "picture loading", width: 1, height: 1 });

  /** @param {ImageBitmap} bitmap */
  function drawBitmap(bitmap) {
    const { width, height } = bitmap;
    Object.assign(canvas, { width, height, className: getPictureClass(width) });
    canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  }

  const cached = pictureCache.get(`${layout.id}/${row}`);
  if (cached) {
    drawBitmap(cached);
  } else {
    (picture
      ? createImageBitmap(new Blob([Uint8Array.from(atob(picture), (byte) => byte.charCodeAt(0))]))
      : loadPicture(layout.id ?? "", row))
      .then(drawBitmap, () => canvas.replaceWith(createPlaceholder("Not loaded")));
  }
  return canvas;
}
