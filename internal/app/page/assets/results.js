// The tabs, the table that is open, and what a search found.

import { button, byId, hint } from './dom.js';
import { counted } from './format.js';
import { periodThrough } from './functions.js';
import { go } from './state.js';

/** @typedef {import('./search.js').Search} Search */

/**
 * The buttons stay as long as the tables do, so that the one with the focus keeps it.
 * @param {Table[]} tables
 * @param {Table} open
 */
function showTabs(tables, open) {
  const tabs = byId('tabs');
  const ids = tables.map(table => table.id).join();
  if (tabs.dataset.ids !== ids) tabs.replaceChildren(...tables.map(({ id }) => button('', () => go({ table: id }))));
  tabs.dataset.ids = ids;
  tables.forEach((table, i) => {
    tabs.children[i].id = `tab-${table.id}`;
    tabs.children[i].textContent = table.title;
    tabs.children[i].setAttribute('aria-pressed', String(table === open));
  });
}

/**
 * Returns the table that the reader chose or else, in a search, the first that has a match.
 * @param {Story} story
 * @param {Table[]} tables
 * @param {string} chosen
 * @param {Search} search
 */
function tableToOpen(story, tables, chosen, search) {
  const withId = (/** @type {string} */ id) => tables.find(table => table.id === id);
  const first = withId(chosen) ?? withId(search.query ? story.searched : story.lead) ?? tables[0];
  const built = { table: first, ...first.build(search) };
  if (built.count > 0 || !search.query || withId(chosen)) return built;
  for (const table of tables.filter(other => other !== first)) {
    const { count, content } = table.build(search);
    if (count > 0) return { table, count, content };
  }
  return built;
}

/**
 * @param {Story} story
 * @param {Table[]} tables
 * @param {string} chosen the id of a table, or ''
 * @param {Search} search
 * @param {Uint8Array | null} marked the labels that the search finds
 */
export function showResults(story, tables, chosen, search, marked) {
  const { table, count, content } = tableToOpen(story, tables, chosen, search);
  const hadFocus = byId('table').contains(document.activeElement);
  showTabs(tables, table);
  const emptiness = search.query ? 'Nothing in this table matches.' : 'Nothing in the selection belongs in this table.';
  byId('table').replaceChildren(...count > 0 ? content : [hint(emptiness), ...content.slice(1)]);
  if (hadFocus) byId(`tab-${table.id}`).focus({ preventScroll: true });

  const inStacks = marked?.includes(1) ? periodThrough(story, marked) : null;
  const found = [count > 0 && counted(count, 'row'), inStacks && inStacks.period + inStacks.other > 0 && `${story.figure(inStacks)} with callees`];
  const status = search.isInvalid ? 'Not a regular expression' : found.filter(Boolean).join(' · ') || 'No match';
  byId('matches').textContent = search.query ? status : '';
}
