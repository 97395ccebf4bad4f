// What is in a frame, and why a BPF frame and its program's row differ.
// A frame has all that ran beneath it; a row has what the program pays for.

import { isRunning } from './bands.js';
import { commas, counted } from './format.js';

/**
 * Returns a node's samples in all and by context, and the period of those that landed in its own frame.
 * @param {import('./tree.js').Tree} tree
 * @param {import('./tree.js').TreeNode} node
 * @param {number} contextCount
 */
export function inspectNode({ order, paths, shape, stacks, weights }, { start, end, depth, label }, contextCount) {
  const { firsts, ends } = paths;
  const { leaves, contexts } = stacks;
  const byContext = new Float64Array(contextCount);
  let self = 0;
  for (let i = start; i < end; i++) {
    const path = order[i];
    byContext[contexts[path]] += weights.samples[path];
    if (leaves[path] === label && depth === (shape.inverted ? 1 : ends[path] - firsts[path])) self += weights.period[path];
  }
  return { samples: byContext.reduce((a, b) => a + b), self, byContext };
}

/**
 * Says whom the samples of a frame are charged to, unless they are exactly its program's row.
 * @param {import('./profile.js').Profile} profile
 * @param {number} label
 * @param {Float64Array} byContext samples
 * @returns {string[]}
 */
export function explainCharges({ page, programs }, label, byContext) {
  const frame = page.frames[label];
  /** @type {Map<string, number>} */
  const payers = new Map();
  let all = 0;
  let own = 0;
  let ownHook = 0;
  byContext.forEach((samples, i) => {
    if (!samples) return;
    const context = page.contexts[i];
    const name = context.program && isRunning(context) ? page.programs[context.program - 1].name : '';
    const payer = !name ? 'no program, as with an interrupt that struck here' : context.part === 'hook' ? `the hook of ${name}` : name;
    payers.set(payer, (payers.get(payer) ?? 0) + samples);
    all += samples;
    if (name && context.program === frame.program) own += samples;
    if (name && context.program === frame.program && context.part === 'hook') ownHook += samples;
  });
  const lines = [];
  if (own < all && frame.kind !== 'hook') {
    const mostPayers = 4;
    const listed = [...payers].sort((a, b) => b[1] - a[1]).map(([payer, samples]) => `${commas(samples)} to ${payer}`);
    lines.push(`The table charges ${listed.slice(0, mostPayers).join('; ')}${listed.length > mostPayers ? '; and the rest to others' : ''}.`);
  }
  const row = programs.find(r => r.program.frame === label);
  if (row && row.running.samples > own) {
    const inHook = row.parts.hook.samples - ownHook;
    const elsewhere = row.running.samples - own - inHook;
    const more = [inHook && `${commas(inHook)} in its hook`, elsewhere && `${commas(elsewhere)} in other stacks`].filter(Boolean);
    lines.push(`Its row has ${counted(row.running.samples, 'sample')}, with ${more.join(' and ')}.`);
  }
  return lines;
}
