// Drawing on canvases, in the style sheet's colours.

export class Palette {
  constructor() {
    this.style = getComputedStyle(document.documentElement);
    /** @type {Map<string, string>} */
    this.known = new Map();
  }

  /** @param {string} name of a custom property whose value is #rrggbb */
  get(name) {
    const color = this.known.get(name) ?? this.style.getPropertyValue(`--${name}`).trim();
    this.known.set(name, color);
    return color;
  }

  /**
   * @param {string} from
   * @param {string} to
   * @param {number} part from 0 to 1
   */
  blend(from, to, part) {
    const steps = 50;
    const step = Math.round(part * steps);
    const key = `${from} ${to} ${step}`;
    if (!this.known.has(key)) {
      const channel = (/** @type {string} */ name, /** @type {number} */ at) => parseInt(this.get(name).substring(at, at + 2), 16);
      const mixed = [1, 3, 5].map(at => Math.round(channel(from, at) + (channel(to, at) - channel(from, at)) * step / steps));
      this.known.set(key, `rgb(${mixed})`);
    }
    return this.get(key);
  }
}

/**
 * Sizes a canvas in CSS pixels, clears it, and returns its context.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function prepareCanvas(canvas, height) {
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
export function fitted(context, text, width) {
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
