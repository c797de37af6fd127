// Generates a CSV of shop orders with realistic anomalies.

import { createRandom, sampleChoice, sampleNormal } from "./random.js";

/** @import { Random } from "./random.js" */
/** @import { Injection } from "./samples.js" */
/** @typedef {ReturnType<typeof generateOrder>} Order */

/**
 * An anomalous cell value to inject.
 * @typedef {object} Anomaly
 * @property {string} description
 * @property {keyof Order} column
 * @property {(order: Order) => string} corruptValue
 * @property {number[]} rows
 */

/** Name, base price and weight. @type {[string, number, number][]} */
const PRODUCTS = [
  ["Mug", 8.5, 0.35], ["Teapot", 24, 0.9], ["Kettle", 39, 1.3], ["Grinder", 62, 1.8],
  ["Scales", 17, 0.5], ["Filters", 4.2, 0.1],
];

/** Name and base delivery days. @type {[string, number][]} */
const CARRIERS = [["Post", 5], ["Post", 5], ["Courier", 2.5], ["Freight", 8]];

const FIRST_DAY = Date.UTC(2025, 0, 1);
const DAY_MS = 86_400_000;

/**
 * @param {Random} random
 * @param {string} id
 * @param {number} delayFactor Multiplies the delivery days.
 */
function generateOrder(random, id, delayFactor) {
  const [product, basePrice, weight] = sampleChoice(random, PRODUCTS);
  const [carrier, baseDays] = sampleChoice(random, CARRIERS);
  const quantity = Math.ceil(Math.exp(1.3 + 0.6 * sampleNormal(random)));
  const price = (basePrice * (1 + 0.05 * sampleNormal(random))).toFixed(2);
  const days = (delayFactor * baseDays * Math.exp(0.15 * sampleNormal(random))).toFixed(1);
  return {
    order_id: id,
    date: new Date(FIRST_DAY + Math.floor(365 * random()) * DAY_MS).toISOString().slice(0, 10),
    region: sampleChoice(random, ["North", "South", "East", "West"]),
    product,
    quantity: String(quantity),
    price,
    total: (quantity * Number(price)).toFixed(2),
    currency: "EUR",
    weight_kg: (quantity * weight * (1 + 0.03 * sampleNormal(random))).toFixed(2),
    carrier,
    days: random() < 0.03 ? "" : days,
  };
}

/** @type {(column: keyof Order, factor: number) => Pick<Anomaly, "column" | "corruptValue">} */
const scaleColumn = (column, factor) =>
  ({ column, corruptValue: (row) => (Number(row[column]) * factor).toFixed(2) });

/** @type {Anomaly[]} */
const ANOMALIES = [
  { description: "A slipped decimal point in price", ...scaleColumn("price", 10), rows: [61, 842] },
  {
    description: "A total that is not quantity × price", ...scaleColumn("total", 1.8),
    rows: [135, 977],
  },
  {
    description: "A weight in grams, not kilograms", ...scaleColumn("weight_kg", 1000),
    rows: [208, 1333],
  },
  { description: "The placeholder -999 in days", column: "days", corruptValue: () =>
    "-999", rows: [17, 655] },
  {
    description: "A misspelt region",
    column: "region",
    corruptValue: ({ region }) => region[0] + region[2] + region[1] + region.slice(3),
    rows: [272, 1090],
  },
  { description: "The date 1970-01-01", column: "date", corruptValue: () =>
    "1970-01-01", rows: [519] },
];

/**
 * @param {{seed: number, first: number, length: number, withAnomalies: boolean,
 *   delayFactor?: number}} options
 * @returns {{file: Blob, injections: Injection[]}}
 */
function generateOrders({ seed, first, length, withAnomalies, delayFactor = 1 }) {
  const random = createRandom(seed);
  const rows = Array.from({ length },
    (_, row) => generateOrder(random, `A-${first + row}`, delayFactor));
  const injections = (withAnomalies ? ANOMALIES : [])
    .map(({ description, column, corruptValue, rows: rowIndices }) => {
      const corruptedRows = rowIndices.filter((row) => row < length).map((row) => rows[row]);
      for (const row of corruptedRows) row[column] = corruptValue(row);
      return {
        description, ids: corruptedRows.map(({ order_id: id }) => id), isDetected: isFlagged,
      };
    });
  const lines = [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells}\n`);
  return { file: new Blob(lines), injections: injections.filter(({ ids }) => ids.length) };
}

/** @param {import("../service/types.js").Score} score */
const isFlagged = ({ outlier }) => outlier;

export const generateAnomalousOrders = () =>
  generateOrders({ seed: 19880101, first: 10001, length: 1500, withAnomalies: true });

export const generateCleanOrders = () =>
  generateOrders({ seed: 20170721, first: 20001, length: 2000, withAnomalies: false });

export function generateNewOrders() {
  const batch = generateOrders(
    { seed: 4711, first: 30001, length: 300, withAnomalies: true, delayFactor: 1.15 });
  batch.injections.push({ description: "Deliveries take 15% longer", ids: [], drift: "days" });
  return batch;
}
