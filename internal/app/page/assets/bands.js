// The sorts of time that the answer's bar and the timeline tell apart. A band's id names its colour.

export const CATEGORIES = ['other', 'user', 'kernel', 'bpf'];
export const BPF = 3;

export const BANDS = [
  { id: 'bpf', name: 'Programs' },
  { id: 'helpers', name: 'Helpers' },
  { id: 'hook', name: 'Hooks' },
  { id: 'kernel', name: 'Kernel' },
  { id: 'user', name: 'User' },
  { id: 'other', name: 'Other' },
  { id: 'wait', name: 'Waiting' },
  { id: 'idle', name: 'Idle' },
];

/** @param {string} id */
export function bandNamed(id) {
  return BANDS.findIndex(band => band.id === id);
}

/**
 * Says whether a context's samples are a part of running BPF. Loading is not.
 * @param {Context} context
 */
export function isRunning(context) {
  return Boolean(context.program) && context.part !== 'load';
}

/**
 * Returns the name of a frame's colour.
 * @param {Frame} frame
 */
export function colorOf(frame) {
  return frame.kind === 'wait' || frame.kind === 'idle' || frame.kind === 'hook' ? frame.kind : CATEGORIES[frame.category];
}

/**
 * Returns the colour of kernel code whose time is BPF's, apart from an interrupt or two:
 * that of helpers or of hooks. It is '' for other code.
 * @param {Int32Array} bands by path
 * @param {import('./tree.js').Tree} tree
 * @param {import('./tree.js').TreeNode} node
 */
export function chargedColor(bands, { order, weights }, node) {
  const nearlyAll = 0.9;
  const [bpf, helpers, hook] = ['bpf', 'helpers', 'hook'].map(bandNamed);
  const sums = new Float64Array(BANDS.length);
  for (let i = node.start; i < node.end; i++) sums[bands[order[i]]] += weights.period[order[i]];
  if (sums[helpers] >= nearlyAll * node.period) return 'helpers';
  return sums[hook] > sums[bpf] + sums[helpers] && sums[hook] + sums[bpf] + sums[helpers] >= nearlyAll * node.period ? 'hook' : '';
}

/**
 * Returns each path's index in BANDS.
 * @param {Page} page
 * @param {import('./samples.js').Samples} stacks
 */
export function bandsOf(page, stacks) {
  const byContext = Int8Array.from(page.contexts, c => isRunning(c) ? bandNamed(c.part === 'self' ? 'bpf' : c.part ?? '') : -1);
  // Only the ledger says what is BPF's.
  const byLeaf = Int8Array.from(page.frames, frame => bandNamed(frame.category === BPF ? 'kernel' : colorOf(frame)));
  const { contexts, leaves } = stacks;
  const bands = new Int32Array(stacks.count);
  for (let path = 0; path < bands.length; path++) {
    bands[path] = byContext[contexts[path]] < 0 ? byLeaf[leaves[path]] : byContext[contexts[path]];
  }
  return bands;
}
