// Making elements. Names only ever become text nodes.

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...Content} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
export function button(label, action, className = '') {
  const made = element('button', className, label);
  made.onclick = action;
  return made;
}

/**
 * @param {string} id of a button that stays pressed
 * @param {boolean} isPressed
 */
export function setPressed(id, isPressed) {
  byId(id).setAttribute('aria-pressed', String(isPressed));
}

/**
 * Fills a selector, and hides it if it offers no choice.
 * @param {string} id
 * @param {[value: string, label: string][]} options
 */
export function fillSelect(id, options, fewest = 2) {
  const list = document.createDocumentFragment();
  for (const [value, label] of options) list.append(new Option(label, value));
  byId(id).replaceChildren(list);
  byId(id).hidden = options.length < fewest;
}

/** @param {string} id of an input or a selector */
export function field(id) {
  return /** @type {HTMLInputElement | HTMLSelectElement} */ (byId(id));
}

/** @param {string} text */
export function hint(text) {
  return element('p', 'hint', text);
}

/** @param {string[]} notes */
export function noteList(notes) {
  return element('ul', 'notes', ...notes.map(note => element('li', '', note)));
}

/**
 * A figure over a bar of that length.
 * @param {string} text
 * @param {number} fraction
 */
export function meter(text, fraction) {
  const made = element('span', 'meter', text);
  made.style.setProperty('--share', `${100 * Math.min(fraction, 1)}%`);
  return made;
}

/**
 * @param {string} color the name of a custom property
 * @param {...Content} label
 */
export function legendKey(color, ...label) {
  const key = element('span', 'key', ...label);
  key.style.setProperty('--key', `var(--${color})`);
  return key;
}

/**
 * One of the statements under the headline.
 * @param {string} label
 * @param {Content} subject
 * @param {...Content} details
 */
export function finding(label, subject, ...details) {
  return element('div', '', element('dt', '', label), element('dd', 'subject', subject), ...details.map(detail => element('dd', '', detail)));
}

/** Says whether the panel lies over the page, as the style sheet has it, and not beside it. */
export function isNarrow() {
  return matchMedia('(max-width: 900px)').matches;
}

/**
 * Shows lines beside a point of the window, or with none hides them.
 * @param {Content[]} lines
 */
export function showTooltip(lines, x = 0, y = 0) {
  const tip = byId('tooltip');
  tip.hidden = lines.length === 0;
  if (tip.hidden) return;
  tip.replaceChildren(...lines.map(line => element('div', '', line)));
  tip.style.left = '0';
  const gap = 14;
  const fitsBelow = y + gap + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(x + gap, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${fitsBelow ? y + gap : Math.max(4, y - gap - tip.offsetHeight)}px`;
}
