// Making elements and wording numbers. Names only ever become text nodes.

/** @typedef {Node | string} Content */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...Content} children
 */
function element(tag, className, ...children) {
  const e = document.createElement(tag);
  if (className) e.className = className;
  e.append(...children);
  return e;
}

/**
 * @param {string} label
 * @param {() => void} action
 */
function button(label, action, className = '') {
  const b = element('button', className, label);
  b.onclick = action;
  return b;
}

/** @param {string} id of a button that stays pressed */
function isPressed(id) {
  return byId(id).getAttribute('aria-pressed') === 'true';
}

/**
 * Fills a container with buttons of which one is pressed.
 * @param {HTMLElement} container
 * @param {string[]} labels
 * @param {number} chosen
 * @param {(index: number) => void} choose
 */
function fillChoice(container, labels, chosen, choose) {
  const press = (/** @type {number} */ index) => buttons.forEach((b, i) => b.setAttribute('aria-pressed', String(i === index)));
  const buttons = labels.map((label, i) => button(label, () => { press(i); choose(i); }));
  press(chosen);
  container.replaceChildren(...buttons);
  return container;
}

/**
 * A table cell with a share and a bar of that length.
 * @param {number} fraction
 */
function shareCell(fraction) {
  const cell = element('td', 'number share', fraction ? percent(fraction) : '');
  cell.style.setProperty('--share', `${100 * fraction}%`);
  return cell;
}

/** @param {number} fraction */
function percent(fraction) {
  if (fraction > 0 && fraction < 0.00005) return '<0.01%';
  return `${(100 * (fraction || 0)).toFixed(2)}%`;
}

/** @param {number} n */
function signed(n, digits = 2) {
  return (n < 0 ? '−' : '+') + Math.abs(n).toFixed(digits);
}

/**
 * @param {number} n
 * @param {string} noun
 */
function counted(n, noun) {
  return `${n.toLocaleString('en')} ${noun}${n === 1 ? '' : 's'}`;
}

/** @param {number} ns */
function duration(ns, digits = 3) {
  const [unit, size] = ns >= 1e9 || ns === 0 ? ['s', 1e9] : ns >= 1e6 ? ['ms', 1e6] : ns >= 1e3 ? ['µs', 1e3] : ['ns', 1];
  return `${Number((ns / size).toPrecision(digits))} ${unit}`;
}

/**
 * Sizes a canvas in CSS pixels, which clears it, and returns its context.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
function prepareCanvas(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = 'middle';
  return context;
}

/**
 * Cuts text to a width.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
function fitted(context, text, width) {
  const narrowestLetter = 3;
  let length = Math.min(text.length, Math.floor(width / narrowestLetter));
  while (length > 1) {
    const cut = length < text.length ? `${text.slice(0, length)}…` : text;
    const excess = context.measureText(cut).width / width;
    if (excess <= 1) return cut;
    length = Math.min(length - 1, Math.floor(length / excess));
  }
  return length === text.length ? text : '';
}

/**
 * Shows lines of text beside a point of the window, or with none hides them.
 * @param {Content[]} lines
 */
function showTooltip(lines, x = 0, y = 0) {
  const tip = byId('tooltip');
  tip.hidden = lines.length === 0;
  tip.replaceChildren(...lines.map(line => element('div', '', line)));
  tip.style.left = '0';
  const gap = 14, below = y + gap + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(x + gap, document.documentElement.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${below ? y + gap : Math.max(4, y - gap - tip.offsetHeight)}px`;
}
