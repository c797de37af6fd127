// Formats numbers and times for display.

/** @import { Cell } from "../service/types.js" */

const DEFAULT_DIGITS = 6;
const MAX_UNROUNDED_LENGTH = 11;
const INTEGER_FORMAT = new Intl.NumberFormat("en");
const APPROXIMATE_FORMAT = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
// Truncation ensures that only a fraction of exactly 1 is displayed as "100%".
const PERCENT_FORMAT = new Intl.NumberFormat("en",
  { style: "percent", maximumSignificantDigits: 3, roundingMode: "trunc" });
const TIMESTAMP_FORMAT = new Intl.DateTimeFormat(undefined,
  { dateStyle: "medium", timeStyle: "short" });

/** @param {number} value */
export const formatInteger = (value) => INTEGER_FORMAT.format(value);

/** @param {number} fraction */
export const formatPercent = (fraction) => PERCENT_FORMAT.format(fraction);

/** @param {string} time In RFC 3339 form. */
export const formatTimestamp = (time) => TIMESTAMP_FORMAT.format(new Date(time));

/** @param {number | null} value */
export const formatScore = (value) => value?.toFixed(3) ?? "none";

/**
 * @param {number} value
 * @param {string} noun
 * @param {string} plural
 */
export const formatCount = (value, noun, plural = `${noun}s`) =>
  `${formatInteger(value)} ${value === 1 ? noun : plural}`;

/**
 * @param {number} value
 * @param {number} decimals
 */
export const formatSigned = (value, decimals) => value.toLocaleString("en", {
  signDisplay: "exceptZero", minimumFractionDigits: decimals, maximumFractionDigits: decimals,
}).replace("-", "−");

/**
 * Formats a cell. A number of up to MAX_UNROUNDED_LENGTH characters is not rounded. A longer one is
 * rounded to `digits` significant digits, but keeps its integer part.
 * @param {Cell} value
 * @param {number} digits
 */
export function formatCell(value, digits = DEFAULT_DIGITS) {
  if (typeof value !== "number") return value ?? "missing";
  if (String(value).length <= MAX_UNROUNDED_LENGTH) return String(value);
  const large = Math.abs(value) >= 10 ** (digits - 1) && Math.abs(value) < 1e15;
  return large ? value.toFixed(0) : String(Number(value.toPrecision(digits)));
}

/**
 * Returns the number of significant digits needed to distinguish two values.
 * @param {Cell} first
 * @param {Cell} second
 */
export function computeDistinguishingDigits(first, second) {
  if (typeof first !== "number" || typeof second !== "number"
    || first === second) return DEFAULT_DIGITS;
  const commonDigits = Math.ceil(Math.log10(Math.abs(first / (first - second))));
  return Math.min(Math.max(commonDigits + 2, DEFAULT_DIGITS), 17);
}

/**
 * Rounds `value` to the fewest decimals, at least 3, that keep it in [low, high).
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export function roundWithinRange(value, low, high) {
  for (let decimals = 3; decimals < 17; decimals++) {
    const scale = 10 ** decimals;
    const candidate = [Math.round, Math.ceil, Math.floor].map((round) =>
      round(value * scale) / scale)
      .find((rounded) => rounded >= low && rounded < high);
    if (candidate !== undefined) return candidate;
  }
  return value;
}

/** @param {number} value */
export const formatApproximate = (value) => APPROXIMATE_FORMAT.format(value);

/** @param {number} size */
export function formatBytes(size) {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(size, 1)) / 10), units.length - 1);
  return `${Number((size / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** @param {number} seconds */
export function formatDuration(seconds) {
  if (seconds < 10) return `${formatApproximate(seconds)} s`;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)} min`;
  return `${formatApproximate(seconds / 3600)} h`;
}
