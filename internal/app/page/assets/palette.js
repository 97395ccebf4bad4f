// The style sheet's colours, for the canvases.

class Palette {
  constructor() {
    this.style = getComputedStyle(document.documentElement);
    /** @type {Map<string, string>} */
    this.known = new Map();
  }

  /** @param {string} name of a custom property whose value is #rgb or #rrggbb */
  get(name) {
    if (!this.known.has(name)) this.known.set(name, this.style.getPropertyValue(`--${name}`).trim());
    return /** @type {string} */ (this.known.get(name));
  }

  /**
   * @param {string} from
   * @param {string} to
   * @param {number} amount from 0 to 1
   */
  blend(from, to, amount) {
    const channels = (/** @type {string} */ name) => {
      const hex = this.get(name).slice(1), digits = hex.length / 3;
      return [0, 1, 2].map(i => parseInt(hex.substring(i * digits, (i + 1) * digits).repeat(3 - digits), 16));
    };
    const steps = Math.round(amount * 50), key = `${from} ${to} ${steps}`;
    if (!this.known.has(key)) {
      const target = channels(to);
      this.known.set(key, `rgb(${channels(from).map((c, i) => Math.round(c + (target[i] - c) * steps / 50))})`);
    }
    return /** @type {string} */ (this.known.get(key));
  }

  /**
   * Returns the colour of a frame's category, shaded by its label to tell neighbours apart.
   * @param {Frame | undefined} frame
   * @param {number} label
   */
  ofFrame(frame, label) {
    if (!frame || frame.idle) return this.get('other');
    return this.blend(CATEGORIES[frame.category], 'paper', (label * 7 % 5) * 0.06);
  }
}

/**
 * @param {string} color the name of a custom property
 * @param {string} label
 */
function legendKey(color, label) {
  const key = element('span', 'key', label);
  key.style.setProperty('--key', `var(--${color})`);
  return key;
}
