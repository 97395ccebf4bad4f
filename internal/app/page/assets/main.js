// Ties the parts of the page to one event's samples.

class App {
  /**
   * @param {Page} page
   * @param {View} view
   * @param {Profile} profile
   */
  constructor(page, view, profile) {
    this.page = page;
    this.view = view;
    this.profile = profile;
    const comparison = this.comparison = page.changes ? new Comparison(page, page.changes) : null;
    this.weights = comparison ? profile.weigh(1, 2) : profile.weigh(0, Infinity);
    this.other = comparison && profile.weigh(0, 1);
    /** What shares are shares of: as in report, that includes samples that a filter rejected. */
    this.whole = page.changes?.wholes[1] ?? view.recorded;
    const hasBPF = profile.programs.some(Boolean);
    byId('bpf-only').hidden = !hasBPF;
    // A caller that differs between two runs would paint everything beneath it.
    if (!hasBPF || comparison?.worst()?.program) byId('bpf-only').setAttribute('aria-pressed', String(hasBPF));
    byId('flame-section').hidden = false;
    byId('source').hidden = true;
    this.flame = new Flame(this.tree(), {
      color: (node, palette) => comparison ? comparison.color(node, palette) : palette.ofFrame(page.frames[node.label], node.label),
      suffix: node => comparison ? comparison.suffix(node) : percent(node.period / this.whole),
      describe: node => this.describe(node),
      open: frame => this.open(frame.program ?? 0, frame.function ?? frame.name),
    });
    byId('timeline-section').hidden = Boolean(comparison) || page.duration === 0;
    this.timeline = byId('timeline-section').hidden ? null : new Timeline(page, view, profile, (from, to) => this.selectTime(from, to));
    if (comparison) this.showComparison(comparison);
    else this.showCosts();
    this.bindControls();
    this.mark();
    this.flame.zoom(this.flame.focus);
    this.timeline?.draw();
  }

  tree() {
    byId('flame-hint').textContent = `Callers are ${isPressed('invert') ? 'below' : 'above'} what they call. ` +
      `Click a frame to zoom; a BPF frame also opens its source.${this.comparison ? ' Code that is gone shows with the old widths.' : ''}`;
    return new Tree(this.profile, this.weights, this.other, { inverted: isPressed('invert'), bpfOnly: isPressed('bpf-only') });
  }

  rebuild() {
    const tree = this.tree();
    this.mark(tree);
    this.flame.show(tree);
  }

  bindControls() {
    byId('search').oninput = () => { this.mark(); this.flame.draw(); };
    byId('reset').onclick = () => this.flame.zoom(this.flame.tree.root);
    byId('close-source').onclick = () => { byId('source').hidden = true; };
    for (const id of ['invert', 'bpf-only']) {
      byId(id).onclick = () => {
        byId(id).setAttribute('aria-pressed', String(!isPressed(id)));
        this.rebuild();
      };
    }
    document.onkeydown = e => {
      if (e.target instanceof HTMLInputElement || e.target instanceof HTMLSelectElement || e.ctrlKey || e.metaKey || e.altKey) return;
      if (e.key === 'Escape') byId(byId('source').hidden ? 'reset' : 'close-source').click();
      if (e.key === 'i') byId('invert').click();
      if (e.key === 'b' && !byId('bpf-only').hidden) byId('bpf-only').click();
      if (e.key !== '/') return;
      e.preventDefault();
      byId('search').focus();
    };
  }

  redraw() {
    this.timeline?.draw();
    this.flame.layOut();
  }

  /** Marks the frames that the search finds, as plain text or as a regular expression. */
  mark(tree = this.flame.tree) {
    const query = /** @type {HTMLInputElement} */ (byId('search')).value.trim(), plain = query.toLowerCase();
    this.flame.marked = null;
    byId('matches').textContent = '';
    if (!query) return;
    const bySymbol = plain.includes('bpf_prog_'); // otherwise a short word would match tags
    const search = (/** @type {(name: string) => boolean} */ test) => Uint8Array.from(this.page.frames,
      frame => Number(test(bySymbol && frame.symbol || frame.name) || frame.object === query));
    let marked = search(name => name.toLowerCase().includes(plain));
    try {
      const pattern = new RegExp(query, 'i');
      if (!marked.includes(1)) marked = search(name => pattern.test(name));
    } catch {
      // It is no expression, or not yet.
    }
    this.flame.marked = marked;
    const period = tree.periodThrough(marked);
    byId('matches').textContent = period ? `${percent(period / this.whole)} match` : 'No match';
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  selectTime(from, to) {
    this.weights = this.profile.weigh(from, to);
    this.whole = to - from === this.profile.buckets.length ? this.view.recorded : this.weights.totalPeriod;
    this.showCosts();
    this.rebuild();
  }

  /**
   * @param {number} program
   * @param {string} [functionName]
   */
  open(program, functionName) {
    if (this.comparison) this.comparison.open(program, functionName);
    else showSource(this.page.programs[program - 1], this.view.listings.filter(listing => listing.program === program), functionName);
  }

  /**
   * @param {TreeNode} node
   * @returns {Content[]}
   */
  describe(node) {
    const frame = this.flame.frameOf(node), { tree } = this.flame;
    const program = frame?.program ? `BPF program ${this.page.programs[frame.program - 1].name}` : '';
    const where = frame ? [program || (frame.object ?? 'thread name'), frame.symbol, frame.inlined && 'inlined'].filter(Boolean).join(' · ') : '';
    const heading = [element('strong', '', this.flame.nameOf(node)), element('span', 'hint', where)];
    if (this.comparison) return [...heading, ...this.comparison.describe(node)];
    const time = this.view.isClock ? `, ${duration(node.period)}` : '', self = tree.selfOf(node);
    const lines = [`${percent(node.period / this.whole)}, ${counted(tree.samplesOf(node), 'sample')}${time}`];
    return [...heading, ...lines, ...self ? [`${percent(self / this.whole)} in its own code`] : []];
  }

  showCosts() {
    const { page, view, weights, whole } = this, costs = this.profile.programCosts(weights, page.programs.length);
    byId('legend').replaceChildren(...[1, 2, BPF].map(c => legendKey(CATEGORIES[c], CATEGORY_NAMES[c])));
    byId('tables').replaceChildren(...programsTable(page, view, costs, whole, (program, name) => this.open(program, name)));
    const inBPF = costs.reduce((sum, cost) => sum + cost.self + cost.helpers, 0);
    const filtered = weights.totalPeriod < whole ? `, the ${percent(weights.totalPeriod / whole)} that pass the filters` : '';
    const summary = byId('summary'), listing = view.listings[0], hottest = hottestLine(listing);
    summary.replaceChildren(`${counted(weights.totalSamples, 'sample')} of ${view.event}${filtered}. `, element('strong', '', `BPF: ${percent(inBPF / whole)}`), '.');
    if (!hottest || this.timeline && this.timeline.to - this.timeline.from < this.profile.buckets.length) return;
    summary.append(` Hottest line of ${page.programs[listing.program - 1].name}: `,
      button(hottest.place, () => this.open(listing.program, hottest.function), 'link'), ' ', element('code', '', hottest.line.text ?? ''));
  }

  /** @param {Comparison} comparison */
  showComparison(comparison) {
    byId('summary').replaceChildren(...comparison.summary());
    byId('tables').replaceChildren(...comparison.tables());
    byId('legend').replaceChildren(legendKey('grew', 'Grew'), legendKey('shrank', 'Shrank'), legendKey('other', 'Within noise'), legendKey('link', 'BPF'));
    byId('widths').hidden = false;
    fillChoice(byId('widths'), ['Old widths', 'New widths'], comparison.side, side => {
      comparison.side = side;
      this.weights = this.profile.weigh(side, side + 1);
      this.other = this.profile.weigh(1 - side, 2 - side);
      this.whole = comparison.changes.wholes[side];
      this.rebuild();
    });
  }
}

/** @type {App | undefined} */
let app;

async function start() {
  /** @type {Page} */
  const page = JSON.parse(byId('data').textContent ?? '');
  byId('facts').append(...(page.facts ?? []).map(([label, value]) => element('div', '', element('dt', '', label), element('dd', '', value))));
  byId('notes').append(...noteItems(page.notes));
  const events = /** @type {HTMLSelectElement} */ (byId('event'));
  events.append(...page.views.map(view => element('option', '', view.event)));
  events.hidden = page.views.length < 2;
  const show = async () => {
    const view = page.views[events.selectedIndex];
    app = new App(page, view, await Profile.decode(view, page.frames));
  };
  events.onchange = show;
  await show();
  let width = byId('flame-section').clientWidth;
  new ResizeObserver(() => {
    if (width === byId('flame-section').clientWidth) return;
    width = byId('flame-section').clientWidth;
    requestAnimationFrame(() => app?.redraw());
  }).observe(byId('flame-section'));
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => app?.redraw());
}

start().catch(error => { byId('summary').textContent = `This browser cannot show the profile: ${error}`; });
