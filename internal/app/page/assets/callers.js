// A function with its callers and callees, for the panel.

import { button, byId, element, hint, isNarrow, meter } from './dom.js';
import { whereIs } from './flameinput.js';
import { sentence } from './format.js';
import { neighboursOf } from './functions.js';
import { NO_PANEL, go, openFunction, openSource } from './state.js';
import { sortableTable } from './table.js';

/** @param {number} label */
function showInGraph(label) {
  go({ through: String(label), zoom: String(label), ...isNarrow() ? NO_PANEL : {} });
  byId('flame-section').scrollIntoView({ block: 'nearest' });
}

/**
 * @param {Page} page
 * @param {Story} story
 * @param {number} label
 * @returns {PanelContent}
 */
export function functionPanel(page, story, label) {
  const frame = page.frames[label];
  const { total, self, callers, callees } = neighboursOf(story, label);
  const list = (/** @type {string} */ title, /** @type {Map<number, Sides>} */ sums) => {
    const rows = [...sums].map(([other, sides]) => ({ label: other, frame: page.frames[other], ...sides }))
      .sort((a, b) => b.period - a.period || b.other - a.other);
    return rows.length === 0 ? '' : sortableTable([
      { title, style: 'name', value: r => r.frame.name, cell: r => r.frame.object ? button(r.frame.name, () => openFunction(r.label), 'link') : r.frame.name },
      { title: 'Total', style: 'number', value: r => r.period, cell: r => meter(story.figure(r), r.period / (total.period || 1)) },
    ], rows, { first: 12 });
  };
  const { program } = frame;
  const actions = [button('Show in the flame graph', () => showInGraph(label))];
  if (program) actions.push(button('Source', () => openSource(program, frame.function ?? frame.name)));
  return {
    title: frame.name,
    content: [
      element('p', '', `Total ${story.figure(total)} · self ${story.figure(self)}`), hint(whereIs(frame)),
      frame.why ? element('p', 'why', sentence(frame.why)) : '', element('p', 'actions', ...actions),
      list('Called by', callers), list('Calls', callees),
    ],
  };
}
