// Which part of each stack the flame graph shows.

import { isRunning } from './bands.js';
import { newLabels } from './samples.js';

/** @typedef {import('./samples.js').Samples} Samples */
/** @typedef {{labels: import('./samples.js').Labels, firsts: Int32Array, ends: Int32Array}} Paths one whose first is its end is left out */
/** @typedef {{inverted: boolean, bpfOnly: boolean, through: number}} Shape through is a label, or -1 */

const HOOK_LABEL = 0;

/**
 * Starts each stack at the program that pays for it, so that a program is as wide as its row.
 * A function that is in focus stays, even if it is one of the program's callers.
 * @param {Page} page
 * @param {Samples} stacks
 * @param {number} kept a label, or -1
 * @returns {Paths}
 */
function bpfPaths(page, stacks, kept) {
  const { labels: all, starts, contexts, count } = stacks;
  const programOf = Int32Array.from(page.frames, frame => frame.program ?? 0);
  const mostAdded = 3;
  const labels = newLabels(all.length + mostAdded * count, page.frames.length);
  const bounds = new Int32Array(count + 1);
  let end = 0;
  for (let path = 0; path < count; path++) {
    const context = page.contexts[contexts[path]];
    if (context.program && isRunning(context)) {
      const last = starts[path + 1] - 1;
      const main = page.programs[context.program - 1].frame;
      let i = starts[path];
      let callerIsKept = false;
      while (i < last && (context.part === 'hook' || programOf[all[i]] !== context.program)) {
        callerIsKept ||= all[i] === kept;
        i++;
      }
      if (callerIsKept && kept !== main) labels[end++] = kept;
      if (all[i] !== main) labels[end++] = main;
      if (context.part === 'hook') labels[end++] = HOOK_LABEL;
      while (i <= last) labels[end++] = all[i++];
    }
    bounds[path + 1] = end;
  }
  return { labels, firsts: bounds.subarray(0, count), ends: bounds.subarray(1) };
}

/**
 * Keeps the paths through a label, from there on: towards the leaf or, inverted, towards the root.
 * @param {Paths} paths
 * @param {number} label
 * @param {boolean} inverted
 * @returns {Paths}
 */
function pathsThrough(paths, label, inverted) {
  const { labels } = paths;
  const firsts = paths.firsts.slice();
  const ends = paths.ends.slice();
  for (let path = 0; path < firsts.length; path++) {
    let first = firsts[path];
    let end = ends[path];
    if (inverted) while (first < end && labels[end - 1] !== label) end--;
    else while (first < end && labels[first] !== label) first++;
    firsts[path] = first;
    ends[path] = end;
  }
  return { labels, firsts, ends };
}

/**
 * @param {Page} page
 * @param {Samples} stacks
 * @param {Shape} shape
 * @returns {Paths}
 */
export function shapePaths(page, stacks, { inverted, bpfOnly, through }) {
  const { labels, starts, count } = stacks;
  const paths = bpfOnly ? bpfPaths(page, stacks, through) : { labels, firsts: starts.subarray(0, count), ends: starts.subarray(1) };
  return through < 0 ? paths : pathsThrough(paths, through, inverted);
}
