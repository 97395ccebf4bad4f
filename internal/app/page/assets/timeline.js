// CPU use over time, above a lane for each program's lifetime. Dragging selects a stretch.

const CHART = 72, AXIS = 20, LANE = 16, MOST_LANES = 8;
/** BPF is at the bottom, where its height is easiest to read. */
const STACKING = [BPF, 2, 1, 0];

/** @typedef {{name: string, lives: [number, number][]}} Lane */

class Timeline {
  /**
   * @param {Page} page
   * @param {View} view
   * @param {Profile} profile
   * @param {(from: number, to: number) => void} onSelect gets a range of buckets
   */
  constructor(page, view, profile, onSelect) {
    this.view = view;
    this.duration = page.duration;
    this.onSelect = onSelect;
    /** For each bucket, the period by category, without idle time. */
    this.columns = profile.buckets.map(({ paths, period }) => {
      const column = CATEGORIES.map(() => 0);
      paths.forEach((path, i) => { if (!profile.leaves[path].idle) column[profile.categoryOf(path)] += period[i]; });
      return column;
    });
    this.lanes = Timeline.lanesOf(page.programs, profile);
    this.from = 0;
    this.to = this.columns.length;
    this.left = 0;
    /** @type {{bucket: number, x: number} | null} where a drag began */
    this.anchor = null;
    const canvas = this.canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
    canvas.onpointerdown = e => {
      canvas.setPointerCapture(e.pointerId);
      this.anchor = { bucket: this.bucketAt(e), x: e.offsetX };
    };
    canvas.onpointermove = e => this.move(e);
    canvas.onpointerup = e => {
      if (this.anchor && Math.abs(e.offsetX - this.anchor.x) < 3) this.select(0, this.columns.length);
      else if (this.anchor) this.select(this.from, this.to);
    };
    canvas.onpointercancel = () => this.select(this.from, this.to);
    canvas.onpointerleave = () => showTooltip([]);
    byId('clear-range').onclick = () => this.select(0, this.columns.length);
    this.describeRange();
  }

  /**
   * The heaviest programs get a lane each, and the others share one.
   * @param {Program[]} programs
   * @param {Profile} profile
   * @returns {Lane[]}
   */
  static lanesOf(programs, profile) {
    const costs = profile.programCosts(profile.weigh(0, Infinity), programs.length);
    const lanes = programs.map(({ name, lives = [] }, i) => ({ name, lives, cost: costs[i].self + costs[i].helpers }))
      .filter(lane => lane.lives.length > 0).sort((a, b) => b.cost - a.cost);
    if (lanes.length <= MOST_LANES) return lanes;
    const others = lanes.splice(MOST_LANES - 1);
    return [...lanes, { name: counted(others.length, 'other'), lives: others.flatMap(lane => lane.lives) }];
  }

  /** @param {MouseEvent} e */
  bucketAt(e) {
    const fraction = (e.offsetX - this.left) / (this.canvas.clientWidth - this.left);
    return Math.max(0, Math.min(this.columns.length - 1, Math.floor(fraction * this.columns.length)));
  }

  /** @param {number} bucket */
  timeOf(bucket) {
    return this.duration * bucket / this.columns.length;
  }

  /** @param {number} period in one bucket */
  rate(period) {
    const perNanosecond = period / this.timeOf(1);
    if (this.view.isClock) return `${Number(perNanosecond.toPrecision(2))} CPU`;
    return `${(perNanosecond * 1e9).toLocaleString('en', { notation: 'compact' })}/s`;
  }

  /** @param {PointerEvent} e */
  move(e) {
    const bucket = this.bucketAt(e), lane = this.lanes[Math.floor((e.offsetY - CHART - AXIS) / LANE)];
    if (this.anchor) {
      this.from = Math.min(bucket, this.anchor.bucket);
      this.to = Math.max(bucket, this.anchor.bucket) + 1;
      this.describeRange();
      this.draw();
      return showTooltip([]);
    }
    const column = this.columns[bucket];
    const lines = STACKING.filter(c => column[c]).map(c => legendKey(CATEGORIES[c], `${CATEGORY_NAMES[c]} ${this.rate(column[c])}`));
    const life = lane?.lives.find(([start, end]) => start <= this.timeOf(bucket + 1) && end >= this.timeOf(bucket));
    if (!lane) return showTooltip([duration(this.timeOf(bucket)), ...lines], e.clientX, e.clientY);
    const state = life ? `loaded from ${duration(life[0], 5)} to ${duration(life[1], 5)}` : 'not loaded';
    showTooltip([element('strong', '', lane.name), state], e.clientX, e.clientY);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  select(from, to) {
    [this.from, this.to, this.anchor] = [from, to, null];
    this.describeRange();
    this.draw();
    this.onSelect(from, to);
  }

  describeRange() {
    const all = this.to - this.from === this.columns.length;
    byId('clear-range').hidden = all;
    byId('range').textContent = all ? 'Drag to select a stretch of time.' : `${duration(this.timeOf(this.from), 4)} to ${duration(this.timeOf(this.to), 4)}`;
  }

  draw() {
    const height = CHART + AXIS + this.lanes.length * LANE, palette = new Palette();
    const context = prepareCanvas(this.canvas, height), right = this.canvas.clientWidth;
    const names = this.lanes.map(lane => context.measureText(lane.name).width + 12);
    const left = this.left = Math.round(Math.min(Math.max(64, ...names), right / 4));
    const xOf = (/** @type {number} */ time) => left + (right - left) * time / this.duration;
    const edge = (/** @type {number} */ bucket) => Math.round(xOf(this.timeOf(bucket)));
    const peak = Math.max(1, ...this.columns.map(column => column.reduce((a, b) => a + b)));

    context.fillStyle = palette.get('panel');
    context.fillRect(left, 0, right - left, CHART);
    this.columns.forEach((column, i) => {
      let y = CHART;
      for (const category of STACKING) {
        const tall = CHART * column[category] / peak;
        context.fillStyle = palette.get(CATEGORIES[category]);
        context.fillRect(edge(i), y -= tall, edge(i + 1) - edge(i), tall);
      }
    });
    context.textAlign = 'right';
    context.fillStyle = palette.get('faint');
    context.fillText(this.rate(peak), left - 8, 7);
    context.fillText('0', left - 8, CHART - 6);

    this.lanes.forEach((lane, i) => {
      const y = CHART + AXIS + i * LANE;
      context.fillStyle = palette.get('ink');
      context.fillText(fitted(context, lane.name, left - 10), left - 8, y + LANE / 2);
      context.fillStyle = palette.get('panel');
      context.fillRect(left, y + 4, right - left, LANE - 8);
      context.fillStyle = palette.get('bpf');
      for (const [start, end] of lane.lives) context.fillRect(Math.min(xOf(start), right - 2), y + 4, Math.max(2, xOf(end) - xOf(start)), LANE - 8);
    });

    const roughStep = this.duration * 90 / Math.max(right - left, 90), power = 10 ** Math.floor(Math.log10(roughStep));
    const step = power * ([1, 2, 5].find(m => m * power >= roughStep) ?? 10);
    context.textAlign = 'left';
    context.fillStyle = palette.get('faint');
    for (let time = 0; xOf(time) < right - 44 && time < this.duration; time += step) {
      context.fillRect(Math.round(xOf(time)), CHART, 1, 5);
      context.fillText(duration(time), xOf(time) + 4, CHART + AXIS / 2);
    }

    context.globalAlpha = 0.7;
    context.fillStyle = palette.get('paper');
    context.fillRect(left, 0, edge(this.from) - left, height);
    context.fillRect(edge(this.to), 0, right - edge(this.to), height);
  }
}
