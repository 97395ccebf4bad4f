// The rows of a comparison, as tables and as source, in the units of diff's text.

import { button, element, hint } from './dom.js';
import { amount, counted, signed } from './format.js';
import { sourceTable } from './panel.js';
import { openSource } from './state.js';
import { named, sortableTable } from './table.js';

/** @type {Record<string, [table: string, column: string]>} */
const LEVEL_TITLES = {
  runs: ['ns a run', 'Program or line'], function: ['Functions', 'Function'], program: ['Programs', 'Program'],
  line: ['Lines', 'Line'], object: ['Objects', 'Object'], command: ['Commands', 'Command'],
};

/**
 * A share changes by percentage points, and an amount by a part of what it was.
 * @param {ChangeRow} row
 * @param {string} unit
 */
export function changeOf(row, unit) {
  if (unit === 'percent') return signed(row.new - row.old);
  return row.old ? `${signed(100 * (row.new / row.old - 1), 1)}%` : 'new';
}

/**
 * @param {ChangeRow} row
 * @param {string} unit
 */
export function oldAndNew(row, unit) {
  return `${amount(row.old, unit)} → ${amount(row.new, unit)}`;
}

/**
 * @param {ChangeRow} row
 * @returns {Content}
 */
export function changeName({ program, function: functionName, position, name }) {
  return program ? button(position ?? name, () => openSource(program, functionName), 'link') : position ?? name;
}

/**
 * @param {ChangeRow} row
 * @param {import('./search.js').Search} search
 */
export function isFound(row, search) {
  return search.finds([row.name, row.position, row.text], row.object);
}

/**
 * @param {ChangeTable} table
 * @returns {Column<ChangeRow>[]}
 */
function changeColumns({ level, unit }) {
  // A phone leaves out the unit of a run, which the table's title has.
  const figure = (/** @type {number} */ n) => !n ? '–' : unit === 'perRun' ? [n.toFixed(1), element('span', 'unit', ' ns')] : amount(n, unit);
  const noise = (/** @type {ChangeRow} */ r) => unit === 'percent' ? `±${r.noise.toFixed(2)}` : r.old ? `±${(100 * r.noise / r.old).toFixed(1)}%` : '';
  /** @type {Column<ChangeRow>[]} */
  const columns = [
    { title: LEVEL_TITLES[level][1], style: 'name', value: r => r.position ?? r.name, cell: r => named(changeName(r), r.position && r.name) },
    { title: 'Old', style: 'number', value: r => r.old, cell: r => figure(r.old) },
    { title: 'New', style: 'number', value: r => r.new, cell: r => figure(r.new) },
    { title: 'Change', style: 'number', value: r => r.new - r.old, cell: r => element('span', r.verdict, changeOf(r, unit)) },
    { title: 'Noise', help: 'The largest change that chance could explain', style: 'number wide', value: r => r.noise, cell: r => element('span', 'noise', noise(r)) },
    { title: 'Verdict', style: 'wide', value: r => r.verdict, cell: r => element('span', r.verdict, r.verdict) },
    {
      title: { runs: 'Runs or source', line: 'Source', function: 'Object' }[level] ?? '', style: 'wide rest',
      value: r => r.text ?? r.object ?? '', cell: r => r.text ? element('code', '', r.text.trim()) : r.runs ?? r.object ?? '',
    },
  ];
  return columns.filter(column => column.title);
}

/**
 * @param {Changes} changes
 * @param {ChangeTable} table
 * @returns {Table}
 */
export function changeTable(changes, table) {
  const { level, unit, hidden, omitted } = table;
  const remarks = [
    unit === 'percent' && 'Change and Noise are in percentage points.',
    unit === 'perRun' && 'These are nanoseconds a run, as the kernel timed them.',
    'Chance could explain a grey change.',
    hidden && `Not shown: ${counted(hidden, 'row')} under ${changes.percentLimit}% and within noise (--percent-limit).`,
    omitted && `Left out to keep the page small: ${counted(omitted, 'light row')} within noise.`,
  ];
  return {
    id: level, title: LEVEL_TITLES[level][0],
    build: search => {
      const rows = search.query ? table.rows.filter(row => isFound(row, search)) : notableRows(table);
      const made = sortableTable(changeColumns(table), rows, { first: 8, styleOf: row => level === 'runs' && !row.runs ? 'part' : '' });
      return { count: rows.length, content: [made, hint(remarks.filter(Boolean).join(' '))] };
    },
  };
}

/**
 * Of the parts of a run, the table has those that changed or are a good part of it. The source has them all.
 * @param {ChangeTable} table
 */
function notableRows({ level, rows }) {
  const heavy = 0.05;
  let whole = rows[0];
  return rows.filter(row => {
    if (row.runs) whole = row;
    return level !== 'runs' || row.verdict !== 'noise' || Math.max(row.old / whole.old, row.new / whole.new) >= heavy;
  });
}

/**
 * Returns the sampled lines of a program, old against new: in nanoseconds a run where that is known.
 * @param {Changes} changes
 * @param {number} program
 * @param {string} functionName
 * @returns {Content[]}
 */
export function changedSource(changes, program, functionName) {
  const linesOf = (/** @type {ChangeTable} */ { rows }) => rows.filter(row => row.program === program && !row.runs);
  const table = changes.tables.find(t => t.level === 'runs' && linesOf(t).some(row => row.number) || t.level === 'line');
  const lines = table ? linesOf(table) : [];
  if (!table || lines.length === 0) return [element('p', '', 'This page has no lines of this program.')];
  const { unit } = table;
  const target = lines.find(row => row.function === functionName) ?? lines[0];
  lines.sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.number ?? 0) - (b.number ?? 0));
  const plain = (/** @type {string} */ className, /** @type {string} */ text) =>
    element('tr', className, ...['', '', '', '', text].map(cell => element('td', '', cell)));
  const rows = lines.flatMap((line, i) => [
    ...line.file && line.file !== lines[i - 1]?.file ? [plain('function', line.file)] : [],
    ...line.oldText ? [plain('removed', `${line.oldText}  (before)`)] : [],
    element('tr', line === target ? 'line target' : 'line', ...[line.old, line.new].map(n => element('td', 'number', n ? amount(n, unit) : '')),
      element('td', `number ${line.verdict}`, changeOf(line, unit)), element('td', 'number place', String(line.number ?? '')),
      element('td', '', line.number ? line.text ?? '' : `(${line.name}, without a source line)`)),
  ]);
  const units = { percent: 'as shares of each recording', perRun: 'in nanoseconds a run' }[unit] ?? 'in all';
  return [hint(`These lines have samples. Each includes the helpers that it calls, ${units}. Grey changes are within noise.`), sourceTable(['Old', 'New', 'Change'], rows)];
}
