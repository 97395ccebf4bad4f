// The page of a profile: one event's samples, as the reader has selected them.

import { profileAnswer } from './answer.js';
import { BANDS, BPF, bandNamed, bandsOf, chargedColor, colorOf } from './bands.js';
import { programRows } from './bill.js';
import { explainCharges, inspectNode } from './charges.js';
import { CodeCosts } from './code.js';
import { counted, duration } from './format.js';
import { programTable } from './programtable.js';
import { Scope } from './scope.js';
import { Selectors } from './selectors.js';
import { programSource } from './source.js';
import { functionTable, mapTable, ownerTable, taskTable } from './tables.js';
import { Timeline, lanesOf } from './timeline.js';
import { bindTimeline } from './timelineinput.js';
import { sumBy } from './weights.js';

/** @typedef {import('./samples.js').Samples} Samples */
/** @typedef {import('./state.js').State} State */
/** @typedef {import('./tree.js').TreeNode} TreeNode */

/** @implements {Story} */
export class Profile {
  /**
   * @param {Page} page
   * @param {Recording} recording
   * @param {View} view
   * @param {[stacks: Samples, sites: Samples]} samples
   * @param {State} state
   */
  constructor(page, recording, view, [stacks, sites], state) {
    this.page = page;
    this.recording = recording;
    this.stacks = stacks;
    this.sites = sites;
    /** @type {Weights | null} */
    this.other = null;
    this.startsWithBPF = false;
    this.searched = 'functions';
    this.bands = bandsOf(page, stacks);

    // The lanes, the list of processes and the table that opens go by all samples, so that they stay put.
    this.scope = new Scope(recording, view, stacks, { ...state, time: '', pid: '' });
    this.weights = stacks.weigh(0, recording.buckets);
    this.byContext = sumBy(this.weights, stacks.contexts, page.contexts.length);
    this.byBand = sumBy(this.weights, this.bands, BANDS.length);
    this.byLeaf = sumBy(this.weights, stacks.leaves, page.frames.length);
    this.programs = programRows(page, this.scope, this.byContext);
    this.code = new CodeCosts(this.scope, sites);
    this.hasPrograms = this.programs.length > 0;
    this.hasMaps = this.code.maps.length > 0;
    this.lead = this.programs.some(row => row.running.samples || row.runs.count) ? 'programs' : 'functions';
    this.timeline = new Timeline(recording, view, lanesOf(this.programs.filter(row => row.total || row.runs.count).map(row => row.program)));
    this.timeline.fill(stacks, this.bands, null);
    bindTimeline(this.timeline);
    this.selectors = new Selectors(page, recording, this.byContext);
  }

  /** A process that shares its root with a crowd of namesakes gets its own while it is shown alone. */
  setRoots() {
    const { labels, starts, contexts, count } = this.stacks;
    const { processes, threads } = this.recording;
    const roots = this.page.contexts.map(({ thread }) => processes[threads[thread].process][this.scope.threads ? 'frame' : 'group']);
    for (let path = 0; path < count; path++) labels[starts[path]] = roots[contexts[path]];
  }

  /** @param {State} state */
  select(state) {
    const { page, recording, stacks, timeline } = this;
    const before = this.scope;
    const scope = new Scope(recording, before.view, stacks, state);
    this.scope = scope;
    const { threads } = scope;
    const admitted = threads && Uint8Array.from(page.contexts, context => threads[context.thread]);
    const hasOtherThreads = scope.process !== before.process || scope.thread !== before.thread;
    const hasOtherRoots = scope.process !== before.process && recording.processes.some(process => process.group !== process.frame);
    if (hasOtherRoots) this.setRoots();
    if (hasOtherThreads) timeline.fill(stacks, this.bands, admitted);
    if (hasOtherThreads || scope.from !== before.from || scope.to !== before.to) {
      this.weights = stacks.weigh(scope.from, scope.to, admitted);
      this.byContext = sumBy(this.weights, stacks.contexts, page.contexts.length);
      this.byBand = sumBy(this.weights, this.bands, BANDS.length);
      this.byLeaf = sumBy(this.weights, stacks.leaves, page.frames.length);
      this.programs = programRows(page, scope, this.byContext);
      this.code = new CodeCosts(scope, this.sites);
    }
    timeline.from = scope.from;
    timeline.to = scope.to;
    this.selectors.show(scope);
    return hasOtherRoots;
  }

  draw() {
    if (!this.timeline.canvas.hidden) this.timeline.draw();
  }

  answer() {
    return profileAnswer(this);
  }

  tables() {
    const hasOwners = this.hasPrograms && this.page.programs.some(program => program.owners);
    return [
      ...this.hasPrograms ? [programTable(this)] : [], ...hasOwners ? [ownerTable(this)] : [], ...this.hasMaps ? [mapTable(this)] : [],
      functionTable(this), ...this.recording.threads.length > 1 ? [taskTable(this)] : [],
    ];
  }

  /**
   * @param {number} program
   * @param {string} functionName
   * @returns {PanelContent}
   */
  source(program, functionName) {
    return programSource(this, program, functionName);
  }

  /** @param {Sides} sides */
  figure({ period }) {
    return this.scope.share(period);
  }

  /** @param {Sides} sides */
  suffix(sides) {
    return this.figure(sides);
  }

  /**
   * Neighbours are told apart by a shade that goes by their label.
   * @param {TreeNode} node
   * @param {import('./tree.js').Tree} tree
   * @param {import('./palette.js').Palette} palette
   */
  color(node, tree, palette) {
    const { label } = node;
    const frame = this.page.frames[label];
    if (!frame || frame.kind === 'process' || frame.kind === 'cut') return palette.get('other');
    const charged = this.programs.length > 0 && colorOf(frame) === 'kernel' ? chargedColor(this.bands, tree, node) : '';
    return palette.blend(charged || colorOf(frame), 'paper', (label * 7 % 5) * 0.05);
  }

  /**
   * @param {TreeNode} node
   * @param {import('./tree.js').Tree} tree
   */
  describe(node, tree) {
    const { scope } = this;
    const { samples, self, byContext } = inspectNode(tree, node, this.page.contexts.length);
    const frame = this.page.frames[node.label];
    // Only the periods of busy time are scaled for missed ticks, and a node may have idle time too.
    const isTime = scope.view.unit === 'nanoseconds' && (scope.view.scale === 1 || !this.byBand.period[bandNamed('idle')]);
    const figures = [
      scope.share(node.period), counted(samples, 'sample'), isTime && duration(node.period * (scope.view.scale ?? 1)),
      self > 0 && frame.kind !== 'wait' && `${scope.share(self)} in its own code`,
    ];
    return [figures.filter(Boolean).join(' · '), ...frame?.category === BPF ? explainCharges(this, node.label, byContext) : []];
  }
}
