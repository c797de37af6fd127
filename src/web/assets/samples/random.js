// Seeded random numbers, which make the samples deterministic.

/** @typedef {() => number} Random Uniform in (0, 1). */

/**
 * The Park-Miller generator.
 * @param {number} state
 * @returns {Random}
 */
export const createRandom = (state) => () => (state = (state * 48271) % 2147483647) / 2147483647;

/** @param {Random} random */
export const sampleNormal = (random) =>
  Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());

/** @type {<T>(random: Random, choices: T[]) => T} */
export const sampleChoice = (random, choices) => choices[Math.floor(random() * choices.length)];
