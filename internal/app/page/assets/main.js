// Reads the page's data, and shows the event that the address names.

import { App } from './app.js';
import { Comparison } from './comparison.js';
import { bindControls } from './controls.js';
import { byId, element, field, fillSelect, noteList } from './dom.js';
import { counted } from './format.js';
import { Profile } from './profile.js';
import { Samples } from './samples.js';
import { currentState, indexIn, onStateChange } from './state.js';

/** @param {Page} page */
function showHeader({ facts, notes, views, recording }) {
  byId('facts').append(...(facts ?? []).map(([label, value]) => element('div', '', element('dt', '', label), element('dd', '', value))));
  byId('notes').hidden = notes.length === 0;
  byId('notes').append(element('summary', '', `${counted(notes.length, 'note')}: `, element('span', '', notes[0] ?? '')), noteList(notes));
  fillSelect('event', views.map((view, i) => [i ? String(i) : '', view.event]));
  byId('timeline-section').hidden = !recording;
  byId('timeline').hidden = !recording?.duration;
  byId('range').hidden = !recording?.duration;
}

/**
 * @param {Page} page
 * @param {View} view
 * @returns {Promise<() => Story>}
 */
async function decodeView(page, view) {
  const { recording, changes } = page;
  const stacks = await Samples.decode(view.stacks, page.frames.length);
  if (!recording) return () => new Comparison(page, /** @type {Changes} */ (changes), stacks);
  const sites = await Samples.decode(view.sites ?? '', Math.max(recording.spots.length, recording.calls.length));
  return () => new Profile(page, recording, view, [stacks, sites], currentState());
}

/** @param {unknown} error */
function showFailure(error) {
  byId('answer').textContent = `This browser cannot show the profile: ${error}`;
  throw error;
}

async function start() {
  /** @type {Page} */
  const page = JSON.parse(byId('data').textContent ?? '');
  /** @type {App | undefined} */
  let app;
  let shownEvent = -1;
  const wantedEvent = () => Math.max(0, indexIn(currentState().event, page.views.length));
  const show = async () => {
    const event = wantedEvent();
    field('event').value = event ? String(event) : '';
    if (event !== shownEvent) {
      const makeStory = await decodeView(page, page.views[event]);
      if (event !== wantedEvent() || event === shownEvent) return; // a later step has overtaken this one
      byId('content').hidden = false;
      app = new App(page, makeStory());
      shownEvent = event;
    }
    app?.show(currentState());
    Object.assign(globalThis, { app }); // for the console, and for tests
  };
  showHeader(page);
  bindControls(() => app);
  await show();
  performance.mark('shown');
  onStateChange(() => show().catch(showFailure));
  await show(); // the address may have changed meanwhile
  new ResizeObserver(() => requestAnimationFrame(() => app?.measure() && app.redraw())).observe(byId('flame-section'));
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => app?.redraw());
}

start().catch(showFailure);
