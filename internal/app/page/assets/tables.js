// The tables of a profile's functions, processes, owners and maps.

import { ownerRows, taskRows } from './bill.js';
import { button, hint, meter } from './dom.js';
import { amount, percent } from './format.js';
import { totalsByLabel } from './functions.js';
import { processKeys } from './scope.js';
import { go, openFunction } from './state.js';
import { named, sortableTable, usedColumns } from './table.js';

/** @typedef {import('./profile.js').Profile} Profile */

/**
 * A column of shares. The one that a table goes by has bars, and stays on a phone.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} fraction
 * @returns {Column<Row>}
 */
function shareColumn(title, fraction, style = 'number wide', help = '') {
  const cell = (/** @type {Row} */ row) => fraction(row) ? percent(fraction(row)) : '';
  return { title, help, style, value: fraction, cell: style.includes('main') ? row => meter(cell(row), fraction(row)) : cell };
}

/**
 * @param {Profile} profile
 * @returns {Table}
 */
export function functionTable({ page, scope, stacks, weights, byLeaf }) {
  /** @type {Float64Array | undefined} */
  let known;
  return {
    id: 'functions', title: 'Functions',
    build: search => {
      known ??= totalsByLabel(stacks, weights.period, page.frames.length);
      const totals = known;
      const rows = page.frames.flatMap((frame, label) => totals[label] && frame.object && search.findsFrame(frame) ? [{ frame, label }] : [])
        .sort((a, b) => byLeaf.period[b.label] - byLeaf.period[a.label] || totals[b.label] - totals[a.label]);
      const table = sortableTable([
        {
          title: 'Function', style: 'name', value: r => r.frame.name,
          cell: r => named(button(r.frame.name, () => openFunction(r.label), 'link'), r.frame.inlined ? 'inlined' : ''),
        },
        shareColumn('Self', r => scope.fraction(byLeaf.period[r.label]), 'number main', 'In its own code'),
        shareColumn('Total', r => scope.fraction(totals[r.label]), 'number', 'With all that it called'),
        { title: 'Samples', help: 'In its own code', style: 'number wide', value: r => byLeaf.samples[r.label] },
        { title: 'In', style: 'wide rest', value: ({ frame }) => frame.program ? `BPF program ${page.programs[frame.program - 1].name}` : frame.object ?? '' },
      ], rows, { first: search.query ? 10 : 6 });
      return { count: rows.length, content: [table] };
    },
  };
}

/**
 * @param {Profile} profile
 * @returns {Table}
 */
export function taskTable({ page, scope, byContext }) {
  const byThread = scope.process >= 0;
  const choose = (/** @type {{index: number, id: number}} */ { index, id }) =>
    go(byThread ? { tid: String(id) } : { pid: processKeys(scope.recording)[index], tid: '' });
  return {
    id: 'processes', title: byThread ? 'Threads' : 'Processes',
    build: search => {
      const rows = taskRows(page, scope, byContext).filter(r => search.finds([`${r.name} (${r.id})`]));
      const table = sortableTable(usedColumns(rows, [
        { title: byThread ? 'Thread' : 'Process', style: 'name', value: r => r.name, cell: r => button(`${r.name} (${r.id})`, () => choose(r), 'link') },
        shareColumn('Total', r => scope.fraction(r.period), 'number main'),
        shareColumn('BPF part', r => r.bpf / r.period, 'number', 'How much of its own time went to BPF, hooks included'),
        { title: 'Samples', style: 'number wide', value: r => r.samples },
      ]), rows);
      const remark = rows.some(r => r.bpf) ? 'BPF part is how much of its own time went to BPF programs and their hooks.' : '';
      return { count: rows.length, content: [table, hint(remark)] };
    },
  };
}

/**
 * @param {Profile} profile
 * @returns {Table}
 */
export function ownerTable({ page, scope, byContext, programs }) {
  return {
    id: 'owners', title: 'Owners',
    build: search => {
      const rows = ownerRows(page, scope, byContext, programs).filter(r => search.finds([r.name]));
      const table = sortableTable(usedColumns(rows, [
        { title: 'Owner', style: 'name', value: r => r.name },
        shareColumn('Total', r => r.total, 'number main'),
        shareColumn('Programs', r => scope.fraction(r.programs), 'number'),
        shareColumn('Hook', r => scope.fraction(r.hook)),
        shareColumn('Timed', r => r.unsampled),
        shareColumn('Process', r => scope.fraction(r.process), 'number'),
        { title: 'Its programs', style: 'wide rest', value: r => r.names.join(', ') },
      ]), rows);
      return { count: rows.length, content: [table, hint("A tool's whole cost is that of its programs, their hooks and its own process.")] };
    },
  };
}

/**
 * @param {Profile} profile
 * @returns {Table}
 */
export function mapTable({ scope, code }) {
  return {
    id: 'maps', title: 'Maps',
    build: search => {
      const rows = code.maps.filter(r => search.finds([r.map.name]));
      const table = sortableTable(usedColumns(rows, [
        { title: 'Map', style: 'name', value: r => r.map.name, cell: ({ map }) => named(map.name, map.id ? `${map.type}, id ${map.id}` : '') },
        shareColumn('Total', r => scope.fraction(r.period), 'number main', 'In operations on it'),
        shareColumn('Locks', r => r.inLock / r.period, 'number', 'How much of its own time went to locks'),
        { title: 'Samples', style: 'number wide', value: r => r.samples },
        { title: 'Memory', style: 'number', value: r => r.map.memory ?? 0, cell: ({ map }) => map.memory ? amount(map.memory, 'bytes') : '' },
        { title: 'Capacity', style: 'wide rest', value: r => r.map.capacity ?? '' },
      ]), rows);
      const remarks = [
        rows.some(r => r.inLock) && "Locks is a part of the map's own time.",
        rows.some(r => !r.map.id) && 'Where the map is unknown, the recording or the bytecode does not tell which one the call used.',
      ];
      return { count: rows.length, content: [table, hint(remarks.filter(Boolean).join(' '))] };
    },
  };
}
