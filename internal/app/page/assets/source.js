// A BPF program's facts and annotated source, for the panel.

import { noCost } from './code.js';
import { element, hint, meter, noteList } from './dom.js';
import { commas, counted, percent, sentence } from './format.js';
import { sourceTable } from './panel.js';
import { nanosPerRun, wholeCost } from './programtable.js';

/** @typedef {import('./code.js').Cost} Cost */
/** @typedef {import('./profile.js').Profile} Profile */
/** @typedef {{costs: Map<object, Cost>, whole: Weight}} Annotation */

const MOST_CALLEES = 6;

/**
 * @param {string} className
 * @param {{total: number, self: number} | undefined} cost
 * @param {Weight} whole
 * @param {string} place
 * @param {...Content} text
 */
function costRow(className, cost, whole, place, ...text) {
  const total = (cost?.total ?? 0) / (whole.period || 1);
  const share = total ? percent(total) : '';
  const hasBar = className.startsWith('line') || className.startsWith('instruction');
  return element('tr', className, element('td', 'number', hasBar ? meter(share, total) : share),
    element('td', 'number', cost?.self ? percent(cost.self / whole.period) : ''), element('td', 'number place', place), element('td', '', ...text));
}

/**
 * @param {ListingLine} line
 * @param {Annotation} annotation
 */
function calleeRows(line, { costs, whole }) {
  const callees = [...(costs.get(line) ?? noCost()).callees].sort((a, b) => b[1] - a[1]);
  if (callees.length > MOST_CALLEES) {
    const others = callees.splice(MOST_CALLEES - 1);
    callees.push([`(${others.length} others)`, others.reduce((sum, [, period]) => sum + period, 0)]);
  }
  const indent = /^ */.exec(line.text ?? '');
  return callees.map(([name, total]) => costRow('callee', { total, self: 0 }, whole, '', `${indent}  ↳ ${name}`));
}

/**
 * @param {HTMLElement} row
 * @param {Instruction[]} code
 * @param {Annotation} annotation
 */
function makeExpandable(row, code, { costs, whole }) {
  /** @type {HTMLElement[]} */
  let shown = [];
  const instructionRow = (/** @type {Instruction} */ instruction) => {
    const { bytecode, at, text, comment } = instruction;
    return costRow(bytecode ? 'instruction bytecode' : 'instruction', costs.get(instruction), whole, '',
      bytecode ? `  ${at}: ${text}` : `    ${at.toString(16).padStart(4)}  ${text}`, element('span', 'comment', comment ? `  ; ${comment}` : ''));
  };
  row.setAttribute('aria-expanded', 'false');
  row.onkeydown = e => {
    if (e.key === 'Enter') row.click();
  };
  row.onclick = () => {
    if (getSelection()?.type === 'Range' && getSelection()?.containsNode(row, true)) return; // the text is being copied
    for (const old of shown) old.remove();
    shown = shown.length > 0 ? [] : code.map(instructionRow);
    const fragment = document.createDocumentFragment();
    for (const added of shown) fragment.append(added);
    row.after(fragment);
    row.setAttribute('aria-expanded', String(shown.length > 0));
  };
}

/**
 * @param {ListingFunction} f
 * @param {Annotation} annotation
 * @param {ListingLine | undefined} target the line to scroll to
 */
function functionRows(f, annotation, target) {
  const { costs, whole } = annotation;
  const rows = [costRow('function', costs.get(f), whole, '', f.signature ?? f.name)];
  let heading = '';
  for (const line of f.lines) {
    const own = line.inlined ? `${line.file} · ${line.inlined}, inlined` : line.file;
    if (own && own !== heading) rows.push(costRow('file', undefined, whole, '', own));
    heading = own ?? heading;
    const text = line.number ? line.text ?? '' : '(code without a source line)';
    const row = costRow(costs.has(line) ? 'line' : 'line cold', costs.get(line), whole, String(line.number ?? ''), text);
    row.classList.toggle('target', line === target);
    rows.push(row, ...calleeRows(line, annotation));
    if (line.code) makeExpandable(row, line.code, annotation);
    if (costs.has(line) && f.lines.length === 1 && !line.number) queueMicrotask(() => row.click());
  }
  return rows;
}

/**
 * Has all of a program's row, which a phone's table does not, and what the table has no room for.
 * @param {Profile} profile
 * @param {number} number
 */
function programFacts({ page, scope, programs }, number) {
  const program = page.programs[number - 1];
  const { type, tag, ids, loads = 0, attach = [], owners, chain, verifiedInsns } = program;
  const row = programs.find(r => r.number === number);
  const parts = Object.entries(row?.parts ?? {}).filter(([, weight]) => weight.period).map(([part, { period }]) => `${part} ${scope.share(period)}`);
  const cost = row ? [`Total ${wholeCost(row, scope.view)}`, ...parts] : ['No samples in the selection'];
  const runs = row?.runs.count ? `${counted(row.runs.count, 'run')}, of ${commas(nanosPerRun(row))} ns each` : '';
  const facts = [
    type, ...attach, ids && `id ${ids.join(', ')}${loads > ids.length ? ', …' : ''}`, loads > 1 && `${commas(loads)} loads in all`, tag && `tag ${tag}`,
    owners && `owned by ${owners.map(owner => scope.recording.owners[owner - 1].name).join(', ')}`,
    verifiedInsns && `${commas(verifiedInsns)} instructions verified`,
  ];
  return [element('p', '', cost.join(' · ')), element('p', '', runs), hint(facts.filter(Boolean).join(' · ')), hint(chain ? sentence(`it ${chain}`) : '')];
}

/**
 * @param {Profile} profile
 * @param {number} number
 * @param {string} functionName the function to show first, if any
 * @returns {PanelContent}
 */
export function programSource(profile, number, functionName) {
  const { page, scope, code } = profile;
  const program = page.programs[number - 1];
  const { spots, listings } = scope.recording;
  // There are several where loads with one tag differ in their lines.
  const own = listings.filter((_, i) => spots.some(spot => spot.program === number && spot.listing === i + 1));
  const content = programFacts(profile, number);
  if (program.standIn) content.push(element('p', '', 'This row stands for a cost that has no known program, so it has no source.'));
  else if (own.length === 0) content.push(element('p', '', 'This page does not have the code of this program: it has few samples of its own, or none. bpfprof annotate shows it.'));
  const annotation = code.annotate(number);
  const target = (code.hottestLine(number, functionName) ?? code.hottestLine(number))?.line;
  for (const listing of own) {
    const rows = listing.functions.flatMap(f => functionRows(f, annotation, target));
    content.push(noteList(listing.notes));
    if (rows.length === 0) continue;
    const base = `Below, shares are of the ${counted(annotation.whole.samples, 'sample')} in this program and what it called, ${scope.when()}.`;
    content.push(element('p', 'hint base', `${base} Choose a line for its instructions.`), sourceTable(['Total', 'Self'], rows));
  }
  return { title: program.name, content };
}
