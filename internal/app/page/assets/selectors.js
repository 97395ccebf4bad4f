// The selectors of a process and a thread, and the other controls that show the selection.

import { byId, field, fillSelect } from './dom.js';
import { processKeys } from './scope.js';

export class Selectors {
  /**
   * @param {Page} page
   * @param {Recording} recording
   * @param {Weights} byContext of all samples
   */
  constructor(page, recording, byContext) {
    const keys = processKeys(recording);
    const threads = recording.threads.map(thread => ({ ...thread, period: 0 }));
    const processes = recording.processes.map((process, i) => ({ ...process, key: keys[i], period: 0 }));
    page.contexts.forEach(({ thread }, i) => {
      threads[thread].period += byContext.period[i];
      processes[threads[thread].process].period += byContext.period[i];
    });
    this.keys = keys;
    this.threads = threads.sort((a, b) => b.period - a.period);
    /** The process whose threads are listed. */
    this.listed = NaN;
    /** @type {[string, string][]} */
    const options = processes.sort((a, b) => b.period - a.period).map(({ key, name, pid }) => [key, `${name} (${pid})`]);
    fillSelect('process', [['', 'All processes'], ...options], threads.length > 1 ? 2 : 3);
  }

  /** @param {import('./scope.js').Scope} scope */
  show(scope) {
    if (scope.process !== this.listed) {
      /** @type {[string, string][]} */
      const options = this.threads.filter(thread => thread.process === scope.process).map(({ tid, name }) => [String(tid), `${name} (${tid})`]);
      fillSelect('thread', [['', 'All threads'], ...options], 3);
      this.listed = scope.process;
    }
    field('process').value = this.keys[scope.process] ?? '';
    field('thread').value = String(scope.recording.threads[scope.thread]?.tid ?? '');
    byId('clear').hidden = !scope.isStretch && !scope.threads;
    byId('range').textContent = scope.isStretch ? scope.when() : 'Drag to select a stretch.';
  }
}
