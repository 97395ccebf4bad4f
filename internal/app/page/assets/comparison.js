// The page of a comparison, whose two buckets are the old and the new recording.

import { changeTable, changedSource } from './changes.js';
import { byId, legendKey, setPressed } from './dom.js';
import { amount, percent, signed } from './format.js';
import { comparisonAnswer, largestChange } from './verdict.js';

/** A frame is coloured once its change is this many standard errors: a rougher test than the tables'. */
const NOTABLE = 3;

/** @implements {Story} */
export class Comparison {
  /**
   * @param {Page} page
   * @param {Changes} changes
   * @param {import('./samples.js').Samples} stacks
   */
  constructor(page, changes, stacks) {
    this.page = page;
    this.changes = changes;
    this.stacks = stacks;
    this.sides = [stacks.weigh(0, 1), stacks.weigh(1, 2)];
    this.hasOldWidths = false;
    this.weights = this.sides[1];
    this.other = this.sides[0];
    this.lead = changes.lead;
    this.searched = changes.lead;
    this.leadTable = changes.tables.find(table => table.level === changes.lead) ?? changes.tables[0];
    // A caller that differs between two runs would paint everything beneath it.
    this.startsWithBPF = Boolean(largestChange(this.leadTable.rows, ['grew', 'shrank'])?.program);
    const what = changes.total ? 'Time' : 'Share';
    byId('legend').replaceChildren(legendKey('grew', `${what} grew`), legendKey('shrank', `${what} shrank`), legendKey('other', 'Noise'), legendKey('link', 'BPF'));
    byId('old-widths').hidden = false;
  }

  /** @param {import('./state.js').State} state */
  select(state) {
    this.hasOldWidths = state.widths === 'old';
    this.weights = this.sides[this.hasOldWidths ? 0 : 1];
    this.other = this.sides[this.hasOldWidths ? 1 : 0];
    setPressed('old-widths', this.hasOldWidths);
    return false;
  }

  draw() {
    // It has no timeline.
  }

  answer() {
    return comparisonAnswer(this.page, this.changes, this.leadTable);
  }

  tables() {
    const shown = this.changes.tables.filter(table => table.rows.length > 0 || table === this.leadTable);
    return shown.map(table => changeTable(this.changes, table));
  }

  /**
   * @param {number} program
   * @param {string} functionName
   */
  source(program, functionName) {
    return { title: this.page.programs[program - 1].name, content: changedSource(this.changes, program, functionName) };
  }

  /**
   * Returns the old and the new figure: shares, or with --same-work amounts.
   * @param {Sides} sides
   */
  measure({ period, other }) {
    const { wholes, scales, total } = this.changes;
    return (this.hasOldWidths ? [period, other] : [other, period]).map((own, side) => total ? own * scales[side] : own / wholes[side]);
  }

  /** @param {Sides} sides */
  figure(sides) {
    return this.measure(sides).map(n => this.changes.total ? amount(n, this.page.views[0].unit) : percent(n)).join(' → ');
  }

  /**
   * Returns a change as a part of the larger figure, or 0 if there are too few samples to tell.
   * @param {Sides} sides
   */
  notableChange(sides) {
    const { total, wholes, scales, drift, samples: [m, n] } = this.changes;
    const whole = total ? (wholes[0] * scales[0] + wholes[1] * scales[1]) / 2 : 1;
    const [before, after] = this.measure(sides).map(figure => figure / whole);
    const pooled = Math.min((before * m + after * n) / (m + n), 1);
    const coarseness = 1 / m + 1 / n;
    const spread = pooled * (1 - pooled);
    const ofSpeed = total ? drift * pooled / 2 : 0;
    const variance = spread * coarseness + 2 * (drift * spread) ** 2 + 2 * ofSpeed ** 2;
    return Math.abs(after - before) > NOTABLE * Math.sqrt(variance) + coarseness / 2 ? (after - before) / Math.max(before, after) : 0;
  }

  /**
   * @param {Sides} sides
   * @param {import('./tree.js').Tree} tree
   * @param {import('./palette.js').Palette} palette
   */
  color(sides, tree, palette) {
    const change = this.notableChange(sides);
    return change ? palette.blend('muted', change > 0 ? 'grew' : 'shrank', 0.4 + 0.6 * Math.min(1, 2 * Math.abs(change))) : palette.get('other');
  }

  /** @param {Sides} sides */
  change(sides) {
    const [before, after] = this.measure(sides);
    if (!this.changes.total) return `${signed(100 * (after - before))} points`;
    return before ? `${signed(100 * (after / before - 1), 1)}%` : 'new';
  }

  /** @param {Sides} sides */
  suffix(sides) {
    return this.notableChange(sides) ? this.change(sides) : '';
  }

  /** @param {Sides} sides */
  describe(sides) {
    return [`${this.figure(sides)}, ${this.change(sides)}${this.notableChange(sides) ? '' : ' (within noise)'}`];
  }
}
