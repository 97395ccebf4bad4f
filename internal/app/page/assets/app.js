// Makes the page show the state in its address, redoing only what a change of that touches.

import { isRunning } from './bands.js';
import { functionPanel } from './callers.js';
import { byId, field, setPressed } from './dom.js';
import { Flame } from './flame.js';
import { bindFlame, showFrame } from './flameinput.js';
import { closePanel, showPanel } from './panel.js';
import { shapePaths } from './paths.js';
import { showResults } from './results.js';
import { Search } from './search.js';
import { indexIn } from './state.js';
import { Tree } from './tree.js';

/** @typedef {import('./state.js').State} State */

export class App {
  /**
   * @param {Page} page
   * @param {Story} story of one event
   */
  constructor(page, story) {
    this.page = page;
    this.story = story;
    this.hasBPF = page.contexts.some(isRunning);
    /** @type {State | undefined} what is shown */
    this.state = undefined;
    /** @type {Table[]} */
    this.tables = [];
    /** @type {Flame | undefined} */
    this.flame = undefined;
    /** @type {Uint8Array | null} */
    this.marked = null;
    this.width = 0;
    byId('bpf-only').hidden = !this.hasBPF;
  }

  /** @param {State} state */
  show(state) {
    const { story, state: before } = this;
    const changed = (/** @type {(keyof State)[]} */ ...keys) => keys.some(key => state[key] !== before?.[key]);
    this.state = state;
    const isReweighed = changed('time', 'pid', 'tid', 'widths');
    const isRelabelled = isReweighed && story.select(state);
    if (isReweighed) {
      this.tables = story.tables();
      byId('answer').replaceChildren(...story.answer());
    }
    if (isReweighed || changed('search', 'regex', 'table')) this.showSearch(state);
    if (isReweighed || changed('source', 'at', 'function')) this.showPanel(state, changed('source', 'at', 'function'));
    const isResized = this.measure();
    if (isReweighed || isResized) story.draw();
    const isRegrown = isRelabelled || changed('invert', 'bpf', 'through');
    const flame = isRegrown || !this.flame ? this.growFlame(state) : this.flame;
    flame.marked = this.marked;
    if (isReweighed && !isRegrown) flame.tree.reweigh(story.weights, story.other);
    if (isRegrown || isReweighed || changed('zoom')) this.zoom(flame, state);
    else if (isResized) flame.layOut();
    else flame.draw();
  }

  /** Says whether the canvases have another width than they were drawn at. */
  measure() {
    const before = this.width;
    this.width = byId('flame-section').clientWidth;
    return this.width !== before;
  }

  redraw() {
    this.story.draw();
    this.flame?.layOut();
  }

  /** @param {State} state */
  showSearch(state) {
    const search = new Search(state.search, state.regex === '1');
    if (field('search').value !== state.search) field('search').value = state.search;
    setPressed('regex', state.regex === '1');
    this.marked = search.query ? Uint8Array.from(this.page.frames, frame => Number(search.findsFrame(frame))) : null;
    showResults(this.story, this.tables, state.table, search, this.marked);
  }

  /**
   * @param {State} state
   * @param {boolean} isNew
   */
  showPanel(state, isNew) {
    const { page, story } = this;
    const program = indexIn(state.source, page.programs.length + 1);
    const label = indexIn(state.function, page.frames.length);
    if (program > 0) showPanel(story.source(program, state.at), isNew);
    else if (label >= 0) showPanel(functionPanel(page, story, label), isNew);
    else closePanel();
  }

  /** @param {State} state */
  growFlame(state) {
    const { page, story } = this;
    const shape = {
      inverted: state.invert === '1', through: indexIn(state.through, page.frames.length),
      bpfOnly: this.hasBPF && (state.bpf ? state.bpf === '1' : story.startsWithBPF),
    };
    setPressed('invert', shape.inverted);
    setPressed('bpf-only', shape.bpfOnly);
    byId('flame-hint').textContent = `Callers are ${shape.inverted ? 'below' : 'above'} what they call. Choose a frame to zoom.`;
    this.flame = new Flame(page.frames, story, new Tree(story, shapePaths(page, story.stacks, shape), shape, page.frames.length));
    bindFlame(this.flame);
    return this.flame;
  }

  /**
   * @param {Flame} flame
   * @param {State} state
   */
  zoom(flame, state) {
    const labels = state.zoom.split('.').map(label => indexIn(label, this.page.frames.length));
    flame.zoom(flame.tree.find(labels));
    showFrame(flame, flame.focus);
    byId('reset').hidden = !state.zoom && !state.through;
  }
}
