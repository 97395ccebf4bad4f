// What programs, their owners and processes cost in the selection. These are the sums of package ledger,
// which has already decided whom each stack is charged to and which programs a timer cannot see.

import { isRunning } from './bands.js';
import { addWeight, noWeight, weightAt } from './weights.js';

/** @typedef {import('./scope.js').Scope} Scope */

/**
 * @typedef {object} ProgramRow
 * @property {number} number
 * @property {Program} program
 * @property {Record<Part, Weight>} parts
 * @property {Weight} running its own code, its helpers and its hook
 * @property {{count: number, time: number}} runs
 * @property {'sampled' | 'timed' | 'unknown'} source
 * @property {number} timed its run time, as a fraction of all CPUs
 * @property {number} unsampled what that adds to its samples, where both are of one whole
 * @property {number} total as a fraction of the whole
 */

/** A loader's trial programs leave fewer samples than this. */
const NOTICEABLE_LOAD = 4;

/**
 * @param {ProgramRow} row
 * @param {Scope} scope
 */
function addTimedCost(row, scope) {
  const { parts, program, running } = row;
  const capacity = scope.cut(scope.recording.capacity).time;
  row.runs = scope.cut(program.runs);
  row.timed = capacity ? row.runs.time / capacity : 0;
  if (row.source === 'timed' && scope.whyNoRuns()) row.source = 'unknown';
  if (row.source === 'timed' && scope.view.wholeMachine) {
    const sampledRuns = program.hookHoldsRuns ? running.period : parts.self.period + parts.helpers.period;
    row.unsampled = Math.max(0, row.timed - scope.fraction(sampledRuns));
  }
  row.total = scope.fraction(running.period) + row.unsampled;
}

/**
 * Returns the programs that ran, may have run or were loaded, costliest first.
 * @param {Page} page
 * @param {Scope} scope
 * @param {Weights} byContext
 */
export function programRows(page, scope, byContext) {
  /** @type {ProgramRow[]} */
  const rows = page.programs.map((program, i) => ({
    number: i + 1, program, source: scope.view.sources?.[i + 1] ?? 'sampled',
    parts: { self: noWeight(), helpers: noWeight(), hook: noWeight(), load: noWeight() }, running: noWeight(),
    runs: { count: 0, time: 0 }, timed: 0, unsampled: 0, total: 0,
  }));
  page.contexts.forEach((context, i) => {
    if (!context.program || !context.part) return;
    addWeight(rows[context.program - 1].parts[context.part], weightAt(byContext, i));
    if (isRunning(context)) addWeight(rows[context.program - 1].running, weightAt(byContext, i));
  });
  for (const row of rows) addTimedCost(row, scope);
  const [start, end] = scope.times();
  const mayHaveRun = (/** @type {ProgramRow} */ row) => row.source === 'unknown' && row.program.lives?.some(([from, to]) => from < end && to >= start);
  return rows.filter(row => row.running.samples || row.parts.load.samples >= NOTICEABLE_LOAD || row.runs.count || mayHaveRun(row))
    .sort((a, b) => b.total - a.total || b.runs.time - a.runs.time || b.parts.load.period - a.parts.load.period);
}

/**
 * Returns the whole cost of each process that owns a program, costliest first.
 * @param {Page} page
 * @param {Scope} scope
 * @param {Weights} byContext
 * @param {ProgramRow[]} programs
 */
export function ownerRows(page, scope, byContext, programs) {
  const { owners, processes, threads } = scope.recording;
  const newRow = (/** @type {string} */ name) => ({ name, programs: 0, hook: 0, process: 0, unsampled: 0, total: 0, names: /** @type {string[]} */ ([]) });
  /** @type {Map<number, ReturnType<newRow>>} */
  const byPID = new Map();
  const rowOf = (/** @type {number} */ owner) => {
    const { pid, name } = owners[owner - 1];
    const row = byPID.get(pid) ?? newRow(name);
    byPID.set(pid, row);
    return row;
  };
  for (const { program, unsampled } of programs) {
    for (const owner of program.owners ?? []) rowOf(owner).names.push(program.name);
    if (program.owners) rowOf(program.owners[0]).unsampled += unsampled;
  }
  page.contexts.forEach((context, i) => {
    if (context.owner && isRunning(context)) rowOf(context.owner)[context.part === 'hook' ? 'hook' : 'programs'] += byContext.period[i];
  });
  page.contexts.forEach((context, i) => {
    const { pid } = processes[threads[context.thread].process];
    const row = byPID.get(pid);
    if (row && pid > 0 && !isRunning(context)) row.process += byContext.period[i];
  });
  const rows = [...byPID.values()];
  for (const row of rows) row.total = scope.fraction(row.programs + row.hook + row.process) + row.unsampled;
  return rows.filter(row => row.total > 0).sort((a, b) => b.total - a.total);
}

/**
 * Returns each process, or within one each thread, with the part of its time that is BPF. The heaviest is first.
 * @param {Page} page
 * @param {Scope} scope
 * @param {Weights} byContext
 */
export function taskRows(page, scope, byContext) {
  const { processes, threads } = scope.recording;
  const byThread = scope.process >= 0;
  const rows = (byThread ? threads : processes).map((task, index) => ({ index, name: task.name, id: 'tid' in task ? task.tid : task.pid, bpf: 0, ...noWeight() }));
  page.contexts.forEach((context, i) => {
    const row = rows[byThread ? context.thread : threads[context.thread].process];
    addWeight(row, weightAt(byContext, i));
    if (isRunning(context)) row.bpf += byContext.period[i];
  });
  return rows.filter(row => row.period).sort((a, b) => b.period - a.period);
}
