// The table of programs, which is that of report --sort prog.

import { button, element, hint, meter } from './dom.js';
import { commas, counted, percent } from './format.js';
import { openSource } from './state.js';
import { named, sortableTable, usedColumns } from './table.js';

/** @typedef {import('./bill.js').ProgramRow} ProgramRow */
/** @typedef {import('./profile.js').Profile} Profile */

/**
 * Words a program's whole cost. One that a timer cannot see never reads as free.
 * @param {ProgramRow} row
 * @param {View} view
 */
export function wholeCost(row, view) {
  return row.source === 'sampled' || row.source === 'timed' && view.wholeMachine ? percent(row.total) : row.source;
}

/** @param {ProgramRow} row */
export function nanosPerRun({ runs }) {
  return runs.count ? Math.round(runs.time / runs.count) : 0;
}

/**
 * @param {number} program
 * @param {import('./code.js').HotLine} hot
 */
export function lineLink(program, hot) {
  return button(`${hot.line.file}:${hot.line.number}`, () => openSource(program, hot.function), 'link');
}

/**
 * @param {Profile} profile
 * @returns {Column<ProgramRow>[]}
 */
function programColumns({ scope, code }) {
  /** @type {(title: string, part: Part, help: string) => Column<ProgramRow>} */
  const partColumn = (title, part, help) => ({
    title, help, style: 'number wide', value: r => r.parts[part].period, cell: r => r.parts[part].period ? scope.share(r.parts[part].period) : '',
  });
  const countOf = (/** @type {number} */ n) => n ? commas(n) : '';
  return [
    {
      title: 'Program', style: 'name', value: r => r.program.name,
      cell: ({ program, number }) => {
        const where = program.attach?.[0] ?? program.type ?? '';
        return named(button(program.name, () => openSource(number), 'link'), program.name.includes(`(${where}`) ? '' : where);
      },
    },
    { title: 'Total', help: 'Self, helpers and hook', style: 'number', value: r => r.total, cell: r => meter(wholeCost(r, scope.view), r.total) },
    partColumn('Self', 'self', "In the program's own code"),
    partColumn('Helpers', 'helpers', 'In the kernel code that it called'),
    partColumn('Hook', 'hook', "On the kernel's way to the program and back"),
    {
      title: 'Timed', help: "The kernel's run time, as a share of all CPUs", style: 'number',
      value: r => r.source === 'timed' ? r.timed : 0, cell: r => r.source === 'timed' ? percent(r.timed) : '',
    },
    partColumn('Load', 'load', 'In the verifier and the JIT compiler, which Total leaves out'),
    { title: 'Samples', style: 'number wide', value: r => r.running.samples },
    { title: 'Runs', style: 'number wide', value: r => r.runs.count, cell: r => countOf(r.runs.count) },
    { title: 'ns/run', style: 'number', value: nanosPerRun, cell: r => countOf(nanosPerRun(r)) },
    {
      title: 'Hottest line', style: 'wide rest', value: r => code.hottestLine(r.number)?.period ?? 0,
      cell: ({ number }) => {
        const hot = code.hottestLine(number);
        return hot ? [lineLink(number, hot), ' ', element('code', '', hot.line.text?.trim() ?? '')] : '';
      },
    },
  ];
}

/**
 * Says what some of the rows need said.
 * @param {Profile} profile
 * @param {ProgramRow[]} rows
 */
function programRemarks({ scope }, rows) {
  const mostChains = 3;
  const unknown = rows.filter(r => r.source === 'unknown').length;
  const remarks = [
    rows.some(r => r.program.runs) && scope.whyNoRuns(),
    rows.some(r => r.source === 'timed') && "Timed is the kernel's run time, as a share of all CPUs, of a program that a timer cannot sample.",
    unknown > 0 && `A timer cannot sample ${counted(unknown, 'program')} here, whose cost is unknown.`,
    rows.length > 0 && !scope.view.hasStacks && 'There are no call stacks, so time in helpers is not counted; record with -g.',
    ...rows.filter(r => r.program.chain).slice(0, mostChains).map(r => `${r.program.name} ${r.program.chain}.`),
  ];
  return remarks.filter(Boolean).join(' ');
}

/**
 * @param {Profile} profile
 * @returns {Table}
 */
export function programTable(profile) {
  return {
    id: 'programs', title: 'Programs',
    build: search => {
      const rows = profile.programs.filter(({ program }) => search.finds([program.name, ...program.attach ?? []]));
      const table = sortableTable(usedColumns(rows, programColumns(profile)), rows);
      return { count: rows.length, content: [table, hint(programRemarks(profile, rows))] };
    },
  };
}
