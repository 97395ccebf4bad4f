// Wording figures, as package unit does.

/** @param {number} fraction */
export function percent(fraction) {
  if (fraction > 0 && fraction < 0.00005) return '<0.01%';
  return `${(100 * (fraction || 0)).toFixed(2)}%`;
}

/** @param {number} n */
export function signed(n, digits = 2) {
  return (n < 0 ? '−' : '+') + Math.abs(n).toFixed(digits);
}

/** @param {number} n */
export function commas(n) {
  return String(Math.round(n)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function counted(n, noun, plural = `${noun}s`) {
  return `${commas(n)} ${n === 1 ? noun : plural}`;
}

/**
 * @param {number} n
 * @param {number} step
 * @param {string[]} suffixes
 */
function scaled(n, step, suffixes, digits = 3) {
  let power = 0;
  while (power < suffixes.length - 1 && Math.abs(n) >= (step - 0.5) * step ** power) power++;
  return `${Number((n / step ** power).toPrecision(digits))}${suffixes[power]}`;
}

/** @param {number} ns */
export function duration(ns, digits = 3) {
  return ns === 0 ? '0 s' : scaled(ns, 1000, [' ns', ' µs', ' ms', ' s'], digits);
}

/**
 * @param {number} n
 * @param {string} unit that of an event, or of a table of changes
 */
export function amount(n, unit) {
  switch (unit) {
    case 'percent': return percent(n / 100);
    case 'perRun': return `${n.toFixed(1)} ns`;
    case 'nanoseconds': return duration(n);
    case 'bytes': return scaled(n, 1024, [' B', ' KiB', ' MiB', ' GiB', ' TiB']);
    default: return scaled(n, 1000, ['', 'k', 'M', 'G', 'T']);
  }
}

/** @param {string} clause */
export function sentence(clause) {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1)}.`;
}
