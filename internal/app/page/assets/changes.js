// What the page of a comparison has instead of a timeline, programs and source.

/** A frame is coloured once its change is this many standard errors: a rougher test than the tables'. */
const NOTABLE = 3;

class Comparison {
  /**
   * @param {Page} page
   * @param {Changes} changes
   */
  constructor(page, changes) {
    this.page = page;
    this.changes = changes;
    /** Whose widths the flame graph has: 0 for old, 1 for new. */
    this.side = 1;
  }

  /**
   * Returns a node's old and new share.
   * @param {TreeNode} node
   */
  shares({ period, other }) {
    const { wholes } = this.changes;
    return this.side ? [other / wholes[0], period / wholes[1]] : [period / wholes[0], other / wholes[1]];
  }

  /**
   * Returns the change of a node's share, or 0 if it has too few samples to tell.
   * @param {TreeNode} node
   */
  notableChange(node) {
    const [before, after] = this.shares(node), [m, n] = this.changes.samples;
    const pooled = Math.min((before * m + after * n) / (m + n), 1), coarse = 1 / m + 1 / n;
    const spread = pooled * (1 - pooled), variance = spread * coarse + 2 * (this.changes.drift * spread) ** 2;
    return Math.abs(after - before) > NOTABLE * Math.sqrt(variance) + coarse / 2 ? after - before : 0;
  }

  /**
   * @param {TreeNode} node
   * @param {Palette} palette
   */
  color(node, palette) {
    const change = this.notableChange(node);
    if (!change) return palette.get('other');
    const relative = Math.abs(change) / Math.max(...this.shares(node));
    return palette.blend('muted', change > 0 ? 'grew' : 'shrank', 0.4 + 0.6 * Math.min(1, 2 * relative));
  }

  /** @param {TreeNode} node */
  suffix(node) {
    const change = this.notableChange(node);
    return change ? signed(100 * change) : '';
  }

  /** @param {TreeNode} node */
  describe(node) {
    const [before, after] = this.shares(node);
    return [`${percent(before)} → ${percent(after)}, ${signed(100 * (after - before))} points${this.notableChange(node) ? '' : ' (within noise)'}`];
  }

  /** @param {string} level */
  rowsBy(level) {
    return this.changes.tables.find(table => table.level === level)?.rows ?? [];
  }

  /** Returns the row that grew most, at the finest level that has one. */
  worst() {
    return ['line', 'function', 'program'].flatMap(level => this.rowsBy(level)).find(row => row.verdict === 'grew');
  }

  /** @returns {Content[]} */
  summary() {
    const [before, after] = this.changes.samples, worst = this.worst();
    const counts = `${before.toLocaleString('en')} and ${counted(after, 'sample')} of ${this.page.views[0].event}. `;
    if (!worst) return [counts, 'Nothing grew by more than noise.'];
    return [counts, 'Grew most: ', this.nameOf(worst, worst.position ?? worst.name), ', ',
      element('span', 'grew', `${percent(worst.old / 100)} → ${percent(worst.new / 100)}`), ' ', element('code', '', worst.text ?? '')];
  }

  /**
   * @param {ChangeRow} row
   * @param {string} label
   */
  nameOf({ program, function: name }, label) {
    return program ? button(label, () => this.open(program, name), 'link') : label;
  }

  /** @returns {Content[]} */
  tables() {
    const { tables, runs, level } = this.changes, holder = element('div', '');
    const show = (/** @type {number} */ i) => {
      holder.replaceChildren(sortableTable(this.columns(tables[i].level), tables[i].rows));
      if (tables[i].omitted) holder.append(element('p', 'hint', `Left out: ${counted(tables[i].omitted, 'small row')} within noise.`));
    };
    const first = tables.findIndex(table => table.level === level);
    show(first);
    const choice = fillChoice(element('span', 'choice'), tables.map(table => `By ${table.level}`), first, show);
    const content = [element('div', 'bar', element('h2', '', 'Changes'), choice, element('span', 'hint', 'Change and Noise are in percentage points.')), holder];
    if (runs.length === 0) return content;
    return [...content, element('section', '', element('div', 'bar', element('h2', '', 'Nanoseconds a run')), sortableTable([
      { title: 'Old', numeric: true, value: r => Number(r.old.toFixed(1)) },
      { title: 'New', numeric: true, value: r => Number(r.new.toFixed(1)) },
      { title: 'Change', numeric: true, value: r => r.new / r.old, cell: r => element('td', 'number', `${signed(100 * (r.new / r.old - 1), 1)}%`) },
      { title: 'Program', value: r => r.name },
    ], runs))];
  }

  /** @param {string} level */
  columns(level) {
    /** @type {Column<ChangeRow>[]} */
    const columns = [
      { title: 'Old', numeric: true, value: r => r.old, cell: r => element('td', 'number', percent(r.old / 100)) },
      { title: 'New', numeric: true, value: r => r.new, cell: r => element('td', 'number', percent(r.new / 100)) },
      { title: 'Change', numeric: true, value: r => r.new - r.old, cell: r => element('td', `number ${r.verdict}`, signed(r.new - r.old)) },
      { title: 'Noise', numeric: true, value: r => r.noise, cell: r => element('td', 'number noise', `±${r.noise.toFixed(2)}`) },
      { title: 'Verdict', value: r => r.verdict, cell: r => element('td', r.verdict, r.verdict) },
      { title: level === 'program' ? 'Program' : 'Function', value: r => r.name, cell: r => element('td', '', this.nameOf(r, r.name)) },
    ];
    if (level === 'function') columns.push({ title: 'Object', value: r => r.object });
    if (level === 'line') {
      columns.push({ title: 'Line', value: r => r.position ?? r.object });
      columns.push({ title: 'Source', value: r => r.text ?? '', cell: r => element('td', 'code', r.text ?? '') });
    }
    return columns;
  }

  /**
   * Shows the sampled lines of a program, old against new.
   * @param {number} program
   * @param {string} [functionName]
   */
  open(program, functionName) {
    const lines = this.rowsBy('line').filter(row => row.program === program);
    const target = lines.find(row => row.function === functionName) ?? lines[0];
    lines.sort((a, b) => (a.file ?? '').localeCompare(b.file ?? '') || (a.number ?? 0) - (b.number ?? 0));
    const plain = (/** @type {string} */ className, /** @type {string} */ text) =>
      element('tr', className, ...['', '', '', '', text].map(cell => element('td', '', cell)));
    const rows = lines.flatMap((line, i) => [
      ...line.file && line.file !== lines[i - 1]?.file ? [plain('function', line.file)] : [],
      ...line.oldText ? [plain('removed', `${line.oldText}  (before)`)] : [],
      element('tr', line === target ? 'line target' : 'line', shareCell(line.old / 100), shareCell(line.new / 100),
        element('td', `number ${line.verdict}`, signed(line.new - line.old)), element('td', 'number place', String(line.number ?? '')),
        element('td', '', line.number ? line.text ?? '' : `(${line.name}, without a source line)`)),
    ]);
    const hint = 'Lines that have samples, with the helpers that they call, as shares of each recording. Grey changes are within noise.';
    openPanel(this.page.programs[program - 1].name, [element('p', 'hint', hint), sourceTable(['Old', 'New', 'Change'], rows)]);
  }
}
