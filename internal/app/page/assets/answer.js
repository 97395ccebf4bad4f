// What a profile's page leads with: where the time went, what took most, and what the shares are of.

import { BANDS, bandNamed } from './bands.js';
import { button, element, finding, legendKey } from './dom.js';
import { commas, counted, duration, percent } from './format.js';
import { lineLink, nanosPerRun, wholeCost } from './programtable.js';
import { openFunction, openSource } from './state.js';

/** @typedef {import('./profile.js').Profile} Profile */

/**
 * Returns the label of the function with most time of its own, among the frames of a kind, or -1.
 * @param {Profile} profile
 * @param {Frame['kind']} kind
 */
function heaviestLeaf({ page, byLeaf }, kind) {
  let best = -1;
  page.frames.forEach((frame, label) => {
    if (frame.kind === kind && byLeaf.period[label] > (byLeaf.period[best] ?? 0)) best = label;
  });
  return best;
}

/**
 * @param {Profile} profile
 * @returns {Content[]}
 */
function headline(profile) {
  const { page, scope, byBand, programs } = profile;
  const band = (/** @type {string} */ id) => scope.fraction(byBand.period[bandNamed(id)]);
  const figure = (/** @type {number} */ fraction) => element('strong', '', percent(fraction));
  const bpf = band('bpf') + band('helpers') + band('hook') + programs.reduce((sum, row) => sum + row.unsampled, 0);
  const shown = scope.fraction(byBand.period.reduce((a, b) => a + b)) - band('idle');
  const what = scope.view.unit !== 'nanoseconds' ? scope.view.event : 'the time';
  const hottest = heaviestLeaf(profile, undefined);
  const worthLeading = 0.01;
  if (bpf > 0 && bpf >= worthLeading * shown) return ['BPF takes ', figure(bpf), ` of ${what}`];
  if (band('wait') > shown / 2) return ['Waiting takes ', figure(band('wait')), ` of ${what}`];
  if (band('idle') > 10 * shown) return ['The CPUs are idle for ', figure(band('idle')), ` of ${what}`];
  if (hottest < 0) return ['No sample is in the selection'];
  const { name, why, object } = page.frames[hottest];
  return [why ? `Unnamed code in ${object}` : name, ' takes ', figure(scope.fraction(profile.byLeaf.period[hottest])), ` of ${what}`];
}

/**
 * The bar is also the legend of the timeline and the flame graph.
 * @param {Profile} profile
 */
function bandBar({ scope, byBand, programs }) {
  const parts = BANDS.map((band, i) => ({ ...band, fraction: scope.fraction(byBand.period[i]) })).filter(part => part.fraction);
  const bar = element('div', 'bands', ...parts.map(({ id, fraction }) => {
    const piece = element('span', '');
    piece.style.width = `${100 * fraction}%`;
    piece.style.background = `var(--${id})`;
    return piece;
  }));
  const keys = parts.map(({ id, name, fraction }) => legendKey(id, `${name} `, element('b', '', percent(fraction))));
  const timed = programs.reduce((sum, row) => sum + row.unsampled, 0);
  if (timed) keys.push(element('span', '', 'Timed, not sampled ', element('b', '', percent(timed))));
  const unknown = programs.filter(row => row.source === 'unknown' || row.source === 'timed' && !scope.view.wholeMachine).length;
  if (unknown) keys.push(element('span', '', `Without ${counted(unknown, 'program')} that a timer cannot see`));
  return [bar, element('p', 'legend', ...keys)];
}

/** @param {Profile} profile */
function programFindings({ scope, programs, code }) {
  const row = programs[0];
  if (!row?.total) return [];
  const perRun = row.runs.count ? ` · ${commas(nanosPerRun(row))} ns a run` : '';
  const remark = row.source === 'timed' ? ', as the kernel timed it' : row.parts.hook.period > row.running.period / 2 ? ', mostly in its hook' : '';
  const found = [finding('Costliest program', button(row.program.name, () => openSource(row.number), 'link'), wholeCost(row, scope.view) + remark + perRun)];
  const hot = code.hottestLine(row.number);
  if (hot) {
    const detail = element('span', '', scope.share(hot.period), ' ', element('code', '', hot.line.text?.trim() ?? ''));
    found.push(finding('Its hottest line', lineLink(row.number, hot), detail));
  }
  return found;
}

/**
 * @param {Profile} profile
 * @param {string} title
 * @param {Frame['kind']} kind
 */
function leafFinding(profile, title, kind) {
  const label = heaviestLeaf(profile, kind);
  if (label < 0) return [];
  const { name, object } = profile.page.frames[label];
  const where = kind === 'wait' ? '' : ` in ${object}`;
  return [finding(title, button(name, () => openFunction(label), 'link'), profile.scope.share(profile.byLeaf.period[label]) + where)];
}

/**
 * Names the filters of a page, if it has any.
 * @param {string} lead
 * @param {string[]} flags
 * @returns {Content[]}
 */
export function namedFilters(lead, flags, id = 'filters') {
  const code = element('code', '', flags.join(' '));
  code.id = id;
  return flags.length > 0 ? [` ${lead} `, code, '.'] : [];
}

/** @param {Profile} profile */
function baseOfShares({ page, scope, byBand }) {
  const { whole, view } = scope;
  const shown = byBand.samples.reduce((a, b) => a + b);
  const time = view.waits ? ` (${duration(whole.period)} in all threads)` : '';
  const some = shown < whole.samples ? ` The filters leave ${commas(shown)}, which are ${scope.share(byBand.period.reduce((a, b) => a + b))}.` : '';
  return element('p', 'hint base', `Shares are of all ${counted(whole.samples, 'sample')} of ${view.event} ${scope.when()}${time}.${some}`,
    ...namedFilters('Exported with', page.filters), ...namedFilters('Selected as by', scope.flags(), 'selected'));
}

/**
 * @param {Profile} profile
 * @returns {Content[]}
 */
export function profileAnswer(profile) {
  const findings = [...programFindings(profile), ...leafFinding(profile, 'Hottest function', undefined), ...leafFinding(profile, 'Most waiting', 'wait')];
  return [element('h2', 'headline', ...headline(profile)), ...bandBar(profile), element('dl', 'findings', ...findings), baseOfShares(profile)];
}
