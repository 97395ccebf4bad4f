// Adding up weights, which are numbers of samples and the sums of their periods.

/**
 * @param {number} count
 * @returns {Weights}
 */
export function noWeights(count) {
  return { period: new Float64Array(count), samples: new Float64Array(count) };
}

/**
 * Sums up weights by a key of each path.
 * @param {Weights} weights
 * @param {Int32Array} keys
 * @param {number} keyCount
 * @returns {Weights} by key
 */
export function sumBy(weights, keys, keyCount) {
  const { period, samples } = noWeights(keyCount);
  for (let path = 0; path < keys.length; path++) {
    period[keys[path]] += weights.period[path];
    samples[keys[path]] += weights.samples[path];
  }
  return { period, samples };
}

/** @returns {Weight} */
export function noWeight() {
  return { samples: 0, period: 0 };
}

/**
 * @param {Weight} sum
 * @param {Weight} more
 */
export function addWeight(sum, more) {
  sum.samples += more.samples;
  sum.period += more.period;
}

/**
 * @param {Weights} weights
 * @param {number} index
 * @returns {Weight}
 */
export function weightAt(weights, index) {
  return { samples: weights.samples[index], period: weights.period[index] };
}
