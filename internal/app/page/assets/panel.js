// The panel beside the page, or on a phone over it. The focus moves into it, and back to where it came from.

import { byId, element } from './dom.js';

/** @type {Element | null} */
let opener = null;

/**
 * @param {PanelContent} shown
 * @param {boolean} isNew false if only its figures have changed, so that the reader keeps the place
 */
export function showPanel({ title, content }, isNew) {
  const panel = byId('panel');
  const body = byId('panel-body');
  const { scrollTop } = body;
  if (isNew && !panel.contains(document.activeElement)) opener = document.activeElement;
  byId('panel-title').textContent = title;
  panel.hidden = false;
  body.replaceChildren(...content);
  body.scrollTop = isNew ? 0 : scrollTop;
  if (!isNew) return;
  const target = body.querySelector('.target');
  (target instanceof HTMLElement ? target : panel).focus({ preventScroll: true });
  const offset = target ? target.getBoundingClientRect().top - body.getBoundingClientRect().top : 0;
  if (offset > body.clientHeight * 0.7) body.scrollTop = offset - body.clientHeight / 3;
}

export function closePanel() {
  const panel = byId('panel');
  if (panel.hidden) return;
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = true;
  if (hadFocus) (opener instanceof HTMLElement && opener.isConnected ? opener : byId('flame')).focus({ preventScroll: true });
}

/**
 * A table of source, whose lines take one stop of Tab and are walked with the arrows.
 * @param {string[]} figures the titles of the columns of numbers
 * @param {HTMLElement[]} rows
 */
export function sourceTable(figures, rows) {
  const body = element('tbody', '');
  for (const row of rows) body.append(row); // there may be more than a call can take
  const lines = rows.filter(row => row.classList.contains('line'));
  let stop = lines.find(line => line.classList.contains('target')) ?? lines[0];
  for (const line of lines) line.tabIndex = line === stop ? 0 : -1;
  body.onkeydown = e => {
    const step = Number(e.key === 'ArrowDown') - Number(e.key === 'ArrowUp');
    const next = lines[lines.findIndex(line => line === e.target) + step];
    if (!step || !next) return;
    e.preventDefault();
    stop.tabIndex = -1;
    stop = next;
    stop.tabIndex = 0;
    stop.focus();
  };
  const heads = [...figures, 'Line'].map(title => element('th', 'number', title));
  return element('table', 'source', element('thead', '', element('tr', '', ...heads, element('th', '', 'Source'))), body);
}
