// Draws where the time went as the recording goes on, above a lane for the life of each program that came or went.

import { BANDS, bandNamed } from './bands.js';
import { byId } from './dom.js';
import { amount, counted, duration } from './format.js';
import { Palette, fitted, prepareCanvas } from './palette.js';

export const CHART = 56;
export const AXIS = 20;
export const LANE = 15;
const MOST_LANES = 5;

/** @typedef {{name: string, lives: [number, number][]}} Lane */

/**
 * The costliest programs get a lane each, and the others share one.
 * @param {Program[]} programs costliest first
 * @returns {Lane[]}
 */
export function lanesOf(programs) {
  const lanes = programs.filter(p => p.transient).map(({ name, lives = [] }) => ({ name, lives }));
  if (lanes.length <= MOST_LANES) return lanes;
  const others = lanes.splice(MOST_LANES - 1);
  return [...lanes, { name: counted(others.length, 'other'), lives: others.flatMap(lane => lane.lives) }];
}

export class Timeline {
  /**
   * @param {Recording} recording
   * @param {View} view
   * @param {Lane[]} lanes
   */
  constructor(recording, view, lanes) {
    this.recording = recording;
    this.view = view;
    this.lanes = lanes;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
    /** @type {Float64Array[]} for each bucket, the period a nanosecond by band, without idle time */
    this.columns = [];
    this.from = 0;
    this.to = recording.buckets;
    this.left = 0;
  }

  /**
   * @param {import('./samples.js').Samples} stacks
   * @param {Int32Array} bands by path
   * @param {Uint8Array | null} admitted the contexts that count, or all
   */
  fill({ buckets, contexts }, bands, admitted) {
    const { view, recording } = this;
    // A bucket is a few ticks long, so by chance it may have more than there are CPUs to take them.
    const limit = view.unit === 'nanoseconds' && !view.waits && recording.cpus || Infinity;
    this.columns = buckets.map(({ paths, period }) => {
      const sums = new Float64Array(BANDS.length);
      for (let i = 0; i < paths.length; i++) {
        if (!admitted || admitted[contexts[paths[i]]]) sums[bands[paths[i]]] += period[i];
      }
      sums[bandNamed('idle')] = 0;
      const factor = Math.min((view.scale ?? 1) / recording.width, limit / sums.reduce((a, b) => a + b));
      return sums.map(sum => sum * factor);
    });
  }

  /** @param {number} perNanosecond */
  rate(perNanosecond) {
    if (this.view.unit !== 'nanoseconds') return `${amount(perNanosecond * 1e9, this.view.unit)}/s`;
    const n = Number(perNanosecond.toPrecision(2));
    return `${n} ${this.view.waits ? 'thread' : 'CPU'}${n === 1 ? '' : 's'}`;
  }

  /** @param {number} time */
  xOf(time) {
    const { width, buckets } = this.recording;
    return this.left + (this.canvas.clientWidth - this.left) * time / (width * buckets);
  }

  draw() {
    const palette = new Palette();
    const height = CHART + AXIS + this.lanes.length * LANE;
    const context = prepareCanvas(this.canvas, height);
    const right = this.canvas.clientWidth;
    const peak = Math.max(...this.columns.map(column => column.reduce((a, b) => a + b)));
    const widest = Math.max(...[this.rate(peak), ...this.lanes.map(lane => lane.name)].map(name => context.measureText(name).width));
    this.left = Math.round(Math.min(Math.max(72, widest + 12), right / 4));
    const [left, span] = [this.left, right - this.left];
    const edge = (/** @type {number} */ bucket) => Math.round(left + span * bucket / this.columns.length);

    context.fillStyle = palette.get('panel');
    context.fillRect(left, 0, span, CHART);
    this.columns.forEach((column, i) => {
      let y = CHART;
      column.forEach((rate, band) => {
        if (!rate) return;
        y -= CHART * rate / peak;
        context.fillStyle = palette.get(BANDS[band].id);
        context.fillRect(edge(i), y, edge(i + 1) - edge(i), CHART * rate / peak);
      });
    });
    context.textAlign = 'right';
    context.fillStyle = palette.get('faint');
    context.fillText(this.rate(peak), left - 8, 7);
    context.fillText('0', left - 8, CHART - 6);
    this.drawLanes(context, palette, right);
    this.drawAxis(context, palette, right);

    if (this.to - this.from === this.columns.length) return;
    context.strokeStyle = palette.get('link');
    context.strokeRect(edge(this.from) + 0.5, 0.5, Math.max(1, edge(this.to) - edge(this.from) - 1), CHART - 1);
    context.globalAlpha = 0.65;
    context.fillStyle = palette.get('paper');
    context.fillRect(left, 0, edge(this.from) - left, height);
    context.fillRect(edge(this.to), 0, right - edge(this.to), height);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {number} right
   */
  drawLanes(context, palette, right) {
    const thickness = 5;
    this.lanes.forEach((lane, i) => {
      const middle = CHART + AXIS + (i + 0.5) * LANE;
      context.fillStyle = palette.get('faint');
      context.fillText(fitted(context, lane.name, this.left - 10), this.left - 8, middle);
      context.fillStyle = palette.get('panel');
      context.fillRect(this.left, middle - thickness / 2, right - this.left, thickness);
      context.fillStyle = palette.get('bpf');
      for (const [start, end] of lane.lives) {
        context.fillRect(Math.min(this.xOf(start), right - 2), middle - thickness / 2, Math.max(2, this.xOf(end) - this.xOf(start)), thickness);
      }
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {number} right
   */
  drawAxis(context, palette, right) {
    const spacing = 90;
    const length = this.recording.duration;
    const roughStep = length * spacing / Math.max(right - this.left, spacing);
    const power = 10 ** Math.floor(Math.log10(roughStep));
    const step = power * ([1, 2, 5].find(m => m * power >= roughStep) ?? 10);
    context.textAlign = 'left';
    context.fillStyle = palette.get('faint');
    for (let time = 0; time < length && this.xOf(time) < right - spacing / 2; time += step) {
      context.fillRect(Math.round(this.xOf(time)), CHART, 1, 5);
      context.fillText(duration(time), this.xOf(time) + 4, CHART + AXIS / 2);
    }
  }
}
