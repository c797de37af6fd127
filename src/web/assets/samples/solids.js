// Generates a tar archive of images of four solids, one directory per class, with anomalies typical
// of training sets.

import { createTarArchive } from "../files/tar.js";
import { h } from "../ui/dom.js";
import { createRandom, sampleNormal } from "./random.js";

/** @import { Score } from "../service/types.js" */
/** @import { Random } from "./random.js" */
/** @import { Injection } from "./samples.js" */
/** @typedef {(x: number, y: number) => number} HeightMap A height over the square [-1, 1]². */
/** @typedef {Uint8ClampedArray} Pixels A square greyscale image. */

const IMAGE_SIZE = 32;
const IMAGE_COUNT = 480;

/** @param {number} square */
const computeClampedSqrt = (square) => Math.sqrt(Math.max(square, 0));

/** @type {[string, HeightMap][]} */
const SOLIDS = [
  ["ball", (x, y) => computeClampedSqrt(0.64 - x * x - y * y)],
  ["ring", (x, y) => computeClampedSqrt(0.08 - (Math.hypot(x, y) - 0.58) ** 2)],
  ["pyramid", (x, y) => Math.max(0.72 - Math.max(Math.abs(x), Math.abs(y)), 0)],
  ["cross", (x, y) =>
    (Math.max(x * x, y * y) < 0.72 ? computeClampedSqrt(0.08 - Math.min(x * x, y * y)) : 0)],
];

/**
 * Returns `solid` with a dent or a groove at a random position.
 * @param {HeightMap} solid
 * @param {Random} random
 * @returns {HeightMap}
 */
function addDefect(solid, random) {
  const angle = 2 * Math.PI * random();
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const groove = random() < 0.5;
  return (x, y) => {
    const across = x * cos + y * sin - (groove ? 0.2 : 0.45);
    const along = y * cos - x * sin;
    const depth = groove ? 0.2 - 1.2 * Math.abs(across) : 0.45 - Math.hypot(across, along);
    return Math.max(solid(x, y) - 1.5 * Math.max(depth, 0), 0);
  };
}

/**
 * Renders `solid` with Lambertian shading and a random light direction. The images of one solid lie
 * near a linear subspace.
 * @param {HeightMap} solid
 * @param {Random} random
 * @param {number} side
 */
function renderSolid(solid, random, side = IMAGE_SIZE) {
  const [lightX, lightY] = [2.4 * random() - 1.2, 2.4 * random() - 1.2];
  const step = 1 / side;
  return Uint8ClampedArray.from({ length: side * side }, (_, pixel) => {
    const x = (2 * (pixel % side) + 1) * step - 1;
    const y = (2 * Math.floor(pixel / side) + 1) * step - 1;
    if (solid(x, y) === 0) return 0;
    const slopeX = (solid(x + step, y) - solid(x - step, y)) / (2 * step);
    const slopeY = (solid(x, y + step) - solid(x, y - step)) / (2 * step);
    const cosIncidence = (1 - slopeX * lightX - slopeY * lightY)
      / (Math.hypot(slopeX, slopeY, 1) * Math.hypot(lightX, lightY, 1));
    return 30 + 220 * Math.max(cosIncidence, 0) + 4 * sampleNormal(random);
  });
}

/**
 * Applies a 5 × 5 mean filter.
 * @param {Pixels} pixels
 */
const applyBoxBlur = (pixels) => pixels.map((_, pixel) => {
  let sum = 0;
  for (let offsetY = -2; offsetY <= 2; offsetY++) {
    for (let offsetX = -2; offsetX <= 2; offsetX++) sum += pixels[pixel + offsetY * IMAGE_SIZE
      + offsetX] ?? 0;
  }
  return sum / 25;
});

/** @param {Pixels} pixels */
function encodePng(pixels) {
  const side = Math.sqrt(pixels.length);
  const image = new ImageData(side, side);
  pixels.forEach((grey, pixel) => image.data.set([grey, grey, grey, 255], 4 * pixel));
  const canvas = h("canvas", { width: side, height: side });
  canvas.getContext("2d", { willReadFrequently: true })?.putImageData(image, 0, 0);
  const bytes = atob(canvas.toDataURL().split(",")[1]);
  return new Blob([Uint8Array.from(bytes, (byte) => byte.charCodeAt(0))]);
}

/**
 * @typedef {object} Anomaly
 * @property {string} description
 * @property {number[]} indices The indices of the affected images.
 * @property {(score: Score) => boolean} isDetected
 * @property {(solid: HeightMap, random: Random, previousImage: Blob) => Blob} [createImage] If
 *   absent, the image is valid but is stored in the next class's directory.
 */

/** @type {(issue: string) => Anomaly["isDetected"]} */
const createIssueMatcher = (issue) => ({ issues = [] }) => issues.includes(issue);

/** @type {Anomaly[]} */
const ANOMALIES = [
  {
    description: "In the wrong folder",
    indices: [21, 77, 130, 184, 233, 291, 346, 402, 455],
    isDetected: (score) => score.label_issue === "wrong",
  },
  {
    description: "A dent or a groove in the solid",
    indices: [40, 162, 271, 388],
    isDetected: (score) => score.outlier,
    createImage: (solid, random) => encodePng(renderSolid(addDefect(solid, random), random)),
  },
  {
    description: "Too dark",
    indices: [58, 203, 417],
    isDetected: createIssueMatcher("dark"),
    createImage: (solid, random) => encodePng(renderSolid(solid, random).map((grey) => grey / 8)),
  },
  {
    description: "Out of focus",
    indices: [95, 250, 361],
    isDetected: createIssueMatcher("blurry"),
    createImage: (solid, random) =>
      encodePng(applyBoxBlur(applyBoxBlur(renderSolid(solid, random)))),
  },
  {
    description: "Plain grey",
    indices: [113],
    isDetected: createIssueMatcher("blank"),
    createImage: () => encodePng(new Uint8ClampedArray(IMAGE_SIZE * IMAGE_SIZE).fill(128)),
  },
  {
    description: "Four times the size",
    indices: [312],
    isDetected: createIssueMatcher("odd_size"),
    createImage: (solid, random) => encodePng(renderSolid(solid, random, 4 * IMAGE_SIZE)),
  },
  {
    description: "A file that is cut short",
    indices: [439],
    isDetected: createIssueMatcher("unreadable"),
    createImage: (solid, random) => encodePng(renderSolid(solid, random)).slice(0, 40),
  },
  {
    description: "A copy of an earlier picture",
    indices: [148, 325, 470],
    isDetected: (score) => score.duplicate_of != null,
    createImage: (solid, random, previousImage) => previousImage,
  },
];

/** @param {number} imageIndex */
const findAnomaly = (imageIndex) => ANOMALIES.find(({ indices }) => indices.includes(imageIndex));

/** @param {number} imageIndex */
function getImagePath(imageIndex) {
  const anomaly = findAnomaly(imageIndex);
  const [directory] = SOLIDS[(imageIndex
    + (anomaly && !anomaly.createImage ? 1 : 0)) % SOLIDS.length];
  return `${directory}/${String(imageIndex).padStart(3, "0")}.png`;
}

/** @type {() => Injection[]} */
export const getSolidInjections = () =>
  ANOMALIES.map(({ description, indices, isDetected }) =>
    ({ description, ids: indices.map(getImagePath), isDetected }));

export function generateSolids() {
  const random = createRandom(20170721);
  /** @type {{path: string, file: Blob}[]} */
  const entries = [];
  for (let imageIndex = 0; imageIndex < IMAGE_COUNT; imageIndex++) {
    const [, solid] = SOLIDS[imageIndex % SOLIDS.length];
    const previousImage = entries[imageIndex - SOLIDS.length]?.file;
    const file = findAnomaly(imageIndex)?.createImage?.(solid, random, previousImage)
      ?? encodePng(renderSolid(solid, random));
    entries.push({ path: getImagePath(imageIndex), file });
  }
  return createTarArchive(entries);
}
