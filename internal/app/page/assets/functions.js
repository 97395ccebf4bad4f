// Sums by function, wherever in the stacks it is.

/** @typedef {import('./samples.js').Samples} Samples */

/**
 * Returns, by label, the period of the paths that have it. Recursion counts once.
 * @param {Samples} stacks
 * @param {Float64Array} period by path
 * @param {number} labelCount
 */
export function totalsByLabel({ labels, starts, count }, period, labelCount) {
  const totals = new Float64Array(labelCount);
  const countedIn = new Int32Array(labelCount).fill(-1);
  for (let path = 0; path < count; path++) {
    const weight = period[path];
    if (weight === 0) continue;
    for (let i = starts[path], end = starts[path + 1]; i < end; i++) {
      const label = labels[i];
      if (countedIn[label] === path) continue;
      countedIn[label] = path;
      totals[label] += weight;
    }
  }
  return totals;
}

/**
 * Returns the period of the paths that have a marked label.
 * @param {Story} story
 * @param {Uint8Array} marked
 * @returns {Sides}
 */
export function periodThrough({ stacks, weights, other }, marked) {
  const { labels, starts, count } = stacks;
  const sum = { period: 0, other: 0 };
  for (let path = 0; path < count; path++) {
    const end = starts[path + 1];
    let i = starts[path];
    while (i < end && !marked[labels[i]]) i++;
    if (i === end) continue;
    sum.period += weights.period[path];
    if (other) sum.other += other.period[path];
  }
  return sum;
}

/**
 * Divides a function's time among its callers, and among itself and its callees. In a
 * recursion those are the callers of the outermost call and the callees of the innermost.
 * @param {Story} story
 * @param {number} label
 */
export function neighboursOf({ stacks, weights, other }, label) {
  const { labels, starts, count } = stacks;
  const total = { period: 0, other: 0 };
  const self = { period: 0, other: 0 };
  /** @type {Map<number, Sides>[]} */
  const [callers, callees] = [new Map(), new Map()];
  const add = (/** @type {Sides} */ sum, /** @type {number} */ path) => {
    sum.period += weights.period[path];
    sum.other += other?.period[path] ?? 0;
    return sum;
  };
  const addTo = (/** @type {Map<number, Sides>} */ sums, /** @type {number} */ at, /** @type {number} */ path) =>
    sums.set(labels[at], add(sums.get(labels[at]) ?? { period: 0, other: 0 }, path));
  for (let path = 0; path < count; path++) {
    if (!weights.period[path] && !other?.period[path]) continue;
    const end = starts[path + 1];
    let outermost = starts[path];
    while (outermost < end && labels[outermost] !== label) outermost++;
    if (outermost === end) continue;
    const innermost = labels.lastIndexOf(label, end - 1);
    add(total, path);
    if (outermost > starts[path]) addTo(callers, outermost - 1, path);
    if (innermost + 1 < end) addTo(callees, innermost + 1, path);
    else add(self, path);
  }
  return { total, self, callers, callees };
}
