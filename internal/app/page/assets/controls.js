// The buttons, selectors and keys. Each only changes the state in the address.

import { byId, field } from './dom.js';
import { NO_PANEL, NO_ZOOM, currentState, go } from './state.js';

/** @typedef {import('./app.js').App} App */

/**
 * Returns the change that keeps the function in focus in a graph of another shape. The
 * path to it means nothing there, so the graph starts at the function, with all its calls.
 * @param {App | undefined} app
 * @param {boolean} keepsBPFFrames whether the graph will have the frames that only "BPF only" makes
 */
function keptFocus(app, keepsBPFFrames) {
  const label = app?.flame?.focus.label ?? -1;
  const kind = app?.page.frames[label]?.kind;
  if (label < 0) return { zoom: currentState().through };
  if ((kind === 'program' || kind === 'hook') && !keepsBPFFrames) return NO_ZOOM;
  return { through: String(label), zoom: String(label) };
}

/** @param {KeyboardEvent} e */
function pressShortcut(e) {
  if (e.ctrlKey || e.metaKey || e.altKey) return;
  if (e.target instanceof HTMLInputElement || e.target instanceof HTMLSelectElement) return;
  const undone = e.target === byId('timeline') ? ['clear', 'close-panel', 'reset'] : ['close-panel', 'reset', 'clear'];
  /** @type {Record<string, string[]>} */
  const buttons = { Escape: undone, i: ['invert'], b: ['bpf-only'] };
  if (Object.hasOwn(buttons, e.key)) buttons[e.key].map(byId).find(candidate => candidate.offsetParent)?.click();
  if (e.key !== '/') return;
  e.preventDefault();
  byId('search').focus();
}

/** @param {() => App | undefined} current */
export function bindControls(current) {
  const isPressed = (/** @type {string} */ id) => byId(id).getAttribute('aria-pressed') === 'true';
  /** For a button that hides itself, and must hand the focus on. */
  const onLastClick = (/** @type {string} */ id, /** @type {string} */ heir, /** @type {Parameters<typeof go>[0]} */ change) => {
    byId(id).onclick = () => {
      if (document.activeElement === byId(id)) byId(heir).focus({ preventScroll: true });
      go(change);
    };
  };
  field('event').onchange = () => go({ event: field('event').value });
  field('process').onchange = () => go({ pid: field('process').value, tid: '', ...NO_ZOOM });
  field('thread').onchange = () => go({ tid: field('thread').value });
  field('search').oninput = () => go({ search: field('search').value, table: '' }, 'typing');
  onLastClick('clear', 'timeline', { time: '', pid: '', tid: '' });
  onLastClick('reset', 'flame', NO_ZOOM);
  byId('regex').onclick = () => go({ regex: isPressed('regex') ? '' : '1' });
  byId('old-widths').onclick = () => go({ widths: isPressed('old-widths') ? '' : 'old' });
  byId('close-panel').onclick = () => go(NO_PANEL);
  byId('invert').onclick = () => go({ invert: isPressed('invert') ? '' : '1', ...keptFocus(current(), true) });
  byId('bpf-only').onclick = () => go({ bpf: isPressed('bpf-only') ? '0' : '1', ...keptFocus(current(), !isPressed('bpf-only')) });
  document.onkeydown = pressShortcut;
}
