// Tables that sort by any column, and the table of programs.

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => HTMLElement} [cell] by default the value as text
 * @property {boolean} [numeric]
 */

const FIRST_ROWS = 15, MORE_ROWS = 500;

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows in the order to show first
 */
function sortableTable(columns, rows) {
  const body = element('tbody', ''), order = [...rows];
  let shown = FIRST_ROWS;
  const more = button('', () => { shown += MORE_ROWS; fill(); });
  const fill = () => {
    body.replaceChildren(...order.slice(0, shown).map(row => element('tr', '', ...columns.map(
      column => column.cell?.(row) ?? element('td', column.numeric ? 'number' : '', column.value(row).toLocaleString('en'))))));
    more.hidden = shown >= order.length;
    more.textContent = `Show more (${(order.length - shown).toLocaleString('en')} left)`;
  };
  const heads = columns.map((column, i) => element('th', column.numeric ? 'number' : '', button(column.title, () => {
    const was = heads[i].getAttribute('aria-sort'), descending = was ? was === 'ascending' : Boolean(column.numeric);
    heads.forEach(head => head.removeAttribute('aria-sort'));
    heads[i].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    order.sort((a, b) => {
      const x = column.value(a), y = column.value(b);
      return (x < y ? -1 : x > y ? 1 : 0) * (descending ? -1 : 1);
    });
    fill();
  }, 'link')));
  fill();
  return element('div', '', element('div', 'scroll', element('table', '', element('thead', '', element('tr', '', ...heads)), body)), more);
}

/**
 * Returns the line in which a program itself, or a helper that it called, spent most.
 * @param {Listing | undefined} listing
 */
function hottestLine(listing) {
  const names = new Set(listing?.functions.map(f => f.name));
  let best = null;
  for (const f of listing?.functions ?? []) {
    for (const line of f.lines) {
      const inSubprograms = (line.callees ?? []).reduce((sum, callee) => sum + (names.has(callee.name) ? callee.total : 0), 0);
      const own = (line.total ?? 0) - inSubprograms;
      if (line.number && own > (best?.own ?? 0)) best = { own, line, place: `${line.file}:${line.number}`, function: f.name };
    }
  }
  return best;
}

/**
 * @param {Page} page
 * @param {View} view
 * @param {{self: number, helpers: number, samples: number}[]} costs by program
 * @param {number} whole
 * @param {(program: number, functionName?: string) => void} open
 * @returns {Content[]}
 */
function programsTable(page, view, costs, whole, open) {
  const listings = new Map([...view.listings].reverse().map(listing => [listing.program, listing]));
  const rows = page.programs.map((program, i) => ({ ...program, ...costs[i], number: i + 1, hottest: hottestLine(listings.get(i + 1)) }))
    .filter(row => row.samples || row.runs).sort((a, b) => b.self + b.helpers - a.self - a.helpers);
  const heading = element('div', 'bar', element('h2', '', 'BPF programs'));
  if (rows.length === 0) return [heading, element('p', 'hint', 'No sample is in a BPF program.')];
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: 'Total', numeric: true, value: r => r.self + r.helpers, cell: r => shareCell((r.self + r.helpers) / whole) },
    { title: 'Self', numeric: true, value: r => r.self, cell: r => element('td', 'number', percent(r.self / whole)) },
    { title: 'Helpers', numeric: true, value: r => r.helpers, cell: r => element('td', 'number', percent(r.helpers / whole)) },
    { title: 'Samples', numeric: true, value: r => r.samples },
    { title: 'Program', value: r => r.name, cell: r => element('td', '', r.tag ? button(r.name, () => open(r.number), 'link') : r.name) },
    { title: 'Type', value: r => r.type ?? '' },
    { title: 'Id', numeric: true, value: r => r.ids?.[0] ?? 0, cell: r => element('td', 'number', (r.ids?.length ?? 0) > 1 ? '*' : String(r.ids?.[0] ?? '')) },
    { title: 'Loads', numeric: true, value: r => r.loads ?? '' },
  ];
  if (rows.some(r => r.runs)) {
    columns.push({ title: 'Runs', numeric: true, value: r => r.runs ?? '' });
    columns.push({ title: 'ns/run', numeric: true, value: r => r.runs ? Math.round((r.runTime ?? 0) / r.runs) : '' });
  }
  if (rows.some(r => r.attach)) columns.push({ title: 'Attached to', value: r => r.attach?.join(' ') ?? '' });
  columns.push({
    title: 'Hottest line', value: r => r.hottest?.place ?? '',
    cell: ({ hottest, number }) => !hottest ? element('td', '')
      : element('td', '', button(hottest.place, () => open(number, hottest.function), 'link'), ' ', element('code', '', hottest.line.text ?? '')),
  });
  return [heading, sortableTable(columns, rows)];
}
