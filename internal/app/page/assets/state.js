// What the reader has chosen. It lives in the address's fragment, so that Back, reloading and links all work.

const DEFAULTS = {
  event: '', time: '', pid: '', tid: '', // the selection
  search: '', regex: '', table: '',
  invert: '', bpf: '', through: '', zoom: '', widths: '', // the flame graph
  source: '', at: '', function: '', // the panel
};

/** @typedef {typeof DEFAULTS} State its values are as the address has them, which may be anything */

export const NO_PANEL = { source: '', at: '', function: '' };
export const NO_ZOOM = { through: '', zoom: '' };

/** @returns {State} */
export function currentState() {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...DEFAULTS };
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) state[key] = given.get(key) ?? '';
  return state;
}

/**
 * Makes one step that Back undoes. Successive changes of one gesture, such as typing, are one step.
 * @param {Partial<State>} change
 */
export function go(change, gesture = '') {
  const encode = (/** @type {State} */ state) => new URLSearchParams(Object.entries(state).filter(([, value]) => value)).toString();
  const fragment = encode({ ...currentState(), ...change });
  if (fragment === encode(currentState())) return;
  const continues = gesture !== '' && history.state === gesture;
  history[continues ? 'replaceState' : 'pushState'](gesture, '', `#${fragment}`);
  dispatchEvent(new Event('statechange'));
}

/** @param {() => void} listener */
export function onStateChange(listener) {
  for (const type of ['statechange', 'popstate', 'pageshow']) addEventListener(type, listener);
}

/**
 * Returns the index that a value of the state gives, or -1 unless it is one.
 * @param {string} value
 * @param {number} count
 */
export function indexIn(value, count) {
  return /^\d+$/.test(value) && Number(value) < count ? Number(value) : -1;
}

/**
 * @param {number} program
 * @param {string} [functionName]
 */
export function openSource(program, functionName) {
  go({ ...NO_PANEL, source: String(program), at: functionName ?? '' });
}

/** @param {number} label */
export function openFunction(label) {
  go({ ...NO_PANEL, function: String(label) });
}
