// The part of a recording that the reader has selected, and the whole that its shares are of.

import { duration, percent } from './format.js';
import { indexIn } from './state.js';
import { addWeight, noWeight } from './weights.js';

/**
 * Returns what stands for each process in the address: its pid, and more where that was used again.
 * @param {Recording} recording
 */
export function processKeys(recording) {
  /** @type {Map<number, number>} */
  const uses = new Map();
  return recording.processes.map(({ pid }) => {
    const earlier = uses.get(pid) ?? 0;
    uses.set(pid, earlier + 1);
    return earlier ? `${pid}.${earlier}` : String(pid);
  });
}

export class Scope {
  /**
   * @param {Recording} recording
   * @param {View} view
   * @param {import('./samples.js').Samples} stacks
   * @param {import('./state.js').State} state
   */
  constructor(recording, view, stacks, state) {
    this.recording = recording;
    this.view = view;
    const [from, to = -1] = state.time.split('-').map(edge => indexIn(edge, recording.buckets + 1));
    const isValid = from >= 0 && from < to;
    this.from = isValid ? from : 0;
    this.to = isValid ? to : recording.buckets;
    this.isStretch = this.to - this.from < recording.buckets;

    this.process = state.pid ? processKeys(recording).indexOf(state.pid) : -1;
    this.thread = recording.threads.findIndex(t => t.process === this.process && String(t.tid) === state.tid);
    /** Which threads count, or null for all. */
    this.threads = this.process < 0 ? null
      : Uint8Array.from(recording.threads, (t, i) => Number(this.thread < 0 ? t.process === this.process : i === this.thread));

    /** As in report, only time changes the whole: it has the samples of all threads, and those that a filter rejected. */
    this.whole = noWeight();
    for (const { total } of stacks.buckets.slice(this.from, this.to)) addWeight(this.whole, total);
    for (const [samples, period] of view.rejected?.slice(this.from, this.to) ?? []) addWeight(this.whole, { samples, period });
  }

  /** @param {number} period */
  fraction(period) {
    return period / (this.whole.period || 1);
  }

  /** @param {number} period */
  share(period) {
    return percent(this.fraction(period));
  }

  /** Returns the start and the end of the stretch, on the profile's clock. */
  times() {
    return [this.from * this.recording.width, this.to * this.recording.width];
  }

  /** Words the stretch for the end of a sentence. */
  when() {
    const [start, end] = this.times();
    return this.isStretch ? `from ${duration(start, 4)} to ${duration(end, 4)}` : 'in the whole recording';
  }

  /** Returns the flags with which report selects the same. */
  flags() {
    const { start, processes, threads } = this.recording;
    const flags = [];
    if (this.isStretch && start) {
      const seconds = (/** @type {number} */ ns) => String(BigInt(start) + BigInt(ns)).padStart(10, '0').replace(/\d{9}$/, '.$&');
      const [from, to] = this.times();
      flags.push(`--time ${seconds(from)},${seconds(to - 1)}`);
    }
    if (this.thread >= 0) flags.push(`--tid ${threads[this.thread].tid}`);
    else if (this.process >= 0) flags.push(`--pid ${processes[this.process].pid}`);
    return flags;
  }

  /** Says why the kernel's run statistics cannot follow the selection, or is '' if they can. */
  whyNoRuns() {
    if (this.threads) return 'The kernel counts runs for the whole machine, so they are left out for one process.';
    return this.isStretch && this.recording.untimedRuns ? 'The run statistics of this recording have no times, so they are left out for a stretch.' : '';
  }

  /**
   * Cuts the stretch from some run statistics.
   * @param {Runs | undefined} runs
   */
  cut(runs) {
    const sum = { count: 0, time: 0 };
    if (!runs || this.whyNoRuns()) return sum;
    if (!this.isStretch) return runs;
    const [start, end] = this.times();
    for (const [from, to, count, time] of runs.steps ?? []) {
      const part = Math.max(0, Math.min(to, end) - Math.max(from, start)) / (to - from);
      sum.count += part * count;
      sum.time += part * time;
    }
    return { count: Math.round(sum.count), time: sum.time };
  }
}
