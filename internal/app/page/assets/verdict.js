// What a comparison's page leads with: whether anything changed, and what grew and shrank most.

import { namedFilters } from './answer.js';
import { changeName, changeOf, oldAndNew } from './changes.js';
import { element, finding, noteList } from './dom.js';
import { commas, counted } from './format.js';

/**
 * Returns the row with a verdict that changed most.
 * @param {ChangeRow[]} rows
 * @param {ChangeRow['verdict'][]} verdicts
 */
export function largestChange(rows, verdicts) {
  const size = (/** @type {ChangeRow} */ row) => Math.abs(row.new - row.old);
  return rows.filter(row => verdicts.includes(row.verdict)).sort((a, b) => size(b) - size(a)).at(0);
}

/**
 * Absolute costs come first, since a share also moves when something else does.
 * @param {Changes} changes
 * @param {ChangeTable} lead
 * @param {string} eventUnit
 * @returns {Content[]}
 */
function verdictHeadline({ tables, total }, lead, eventUnit) {
  const stated = (/** @type {ChangeRow} */ row, /** @type {string} */ unit) => element('strong', row.verdict, oldAndNew(row, unit));
  const speed = (/** @type {ChangeRow} */ row) => row.verdict === 'grew' ? 'slower' : 'faster';
  const timed = tables.find(table => table.level === 'runs')?.rows.filter(row => row.runs) ?? [];
  const program = timed.find(row => row.verdict !== 'noise');
  if (program) return [`${program.name} is ${speed(program)}: `, stated(program, 'perRun'), ` a run (${changeOf(program, 'perRun')})`];
  if (total && total.verdict !== 'noise') return [`The job is ${speed(total)}: `, stated(total, eventUnit), ` (${changeOf(total, eventUnit)})`];
  const row = largestChange(lead.rows, ['grew', 'shrank']);
  if (row) return [`${row.position ?? row.name} ${row.verdict}: `, stated(row, lead.unit)];
  const elsewhere = tables.some(table => table.rows.some(r => r.verdict !== 'noise'));
  return [elsewhere ? `No ${lead.level} changed by more than noise` : 'Nothing changed by more than noise'];
}

/**
 * @param {string} title
 * @param {ChangeRow | undefined} row
 * @param {string} unit
 */
function changeFinding(title, row, unit) {
  if (!row) return finding(title, element('span', 'noise', 'Nothing beyond noise'));
  const suffix = { percent: ' points', perRun: ' a run' }[unit] ?? '';
  const figures = element('span', '', `${oldAndNew(row, unit)}, `, element('span', row.verdict, changeOf(row, unit)), suffix);
  return finding(title, changeName(row), figures, ...row.text ? [element('code', '', row.text.trim())] : []);
}

/**
 * @param {Page} page
 * @param {Changes} changes
 * @param {ChangeTable} lead
 * @returns {Content[]}
 */
export function comparisonAnswer(page, changes, lead) {
  const { event, unit } = page.views[0];
  // A line says more than the program that it is a part of.
  const largest = (/** @type {'grew' | 'shrank'} */ verdict) => largestChange(lead.rows.filter(row => !row.runs), [verdict]) ?? largestChange(lead.rows, [verdict]);
  const findings = [changeFinding('Grew most', largest('grew'), lead.unit), changeFinding('Shrank most', largest('shrank'), lead.unit)];
  if (!largest('grew') && largest('shrank')) findings.reverse();
  if (changes.total) findings.push(finding('In all', oldAndNew(changes.total, unit), `${changeOf(changes.total, unit)}: ${changes.total.verdict}`));
  const counts = `${commas(changes.samples[0])} old and ${counted(changes.samples[1], 'new sample')} of ${event}`;
  const base = changes.total ? `Amounts are of one job, from ${counts}.` : `Shares are of ${changes.relative ? `the ${counts} that pass the filters` : `all ${counts}`}.`;
  const flags = [...page.filters, ...changes.percentLimit ? [`--percent-limit ${changes.percentLimit}`] : []];
  return [
    element('h2', 'headline', ...verdictHeadline(changes, lead, unit)), element('dl', 'findings', ...findings),
    noteList(changes.failures.map(failure => `The gate failed: ${failure}`)),
    element('p', 'hint base', base, ...namedFilters('Compared with', flags)),
  ];
}
