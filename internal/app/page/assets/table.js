// A table that shows its first rows, and sorts by any column.

import { button, element } from './dom.js';
import { commas } from './format.js';

const MORE_ROWS = 200;

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function cellOf(column, row) {
  const value = column.cell ? column.cell(row) : column.value(row);
  const content = typeof value === 'number' ? [commas(value)] : [value].flat();
  return element('td', column.style ?? '', ...content);
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows in the order to show first
 * @param {{first?: number, styleOf?: (row: Row) => string}} [options]
 */
export function sortableTable(columns, rows, { first = 6, styleOf } = {}) {
  const body = element('tbody', '');
  const order = [...rows];
  let shown = rows.length === first + 1 ? rows.length : first; // the button would take as much room as the row
  const more = button('', () => {
    const next = shown;
    shown += MORE_ROWS;
    fill();
    body.children[next].querySelector('button')?.focus({ preventScroll: true });
  }, 'link more');
  const fill = () => {
    body.replaceChildren(...order.slice(0, shown).map(row => element('tr', styleOf?.(row) ?? '', ...columns.map(column => cellOf(column, row)))));
    more.hidden = shown >= order.length;
    more.textContent = `Show ${commas(Math.min(MORE_ROWS, order.length - shown))} more`;
  };
  const sortBy = (/** @type {number} */ index) => {
    const { value, style } = columns[index];
    const was = heads[index].getAttribute('aria-sort');
    const descending = was ? was === 'ascending' : Boolean(style?.includes('number'));
    for (const head of heads) head.removeAttribute('aria-sort');
    heads[index].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    order.sort((a, b) => (Number(value(a) > value(b)) - Number(value(a) < value(b))) * (descending ? -1 : 1));
    fill();
  };
  const heads = columns.map((column, i) => {
    const head = element('th', column.style ?? '', button(column.title, () => sortBy(i), 'link'));
    head.title = column.help ?? '';
    return head;
  });
  fill();
  return element('div', '', element('div', 'scroll', element('table', 'rows', element('thead', '', element('tr', '', ...heads)), body)), more);
}

/**
 * Returns the columns that have something to say, which is when a row has a value in them.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 */
export function usedColumns(rows, columns) {
  return columns.filter((column, i) => i < 2 || rows.some(row => column.value(row)));
}

/**
 * A name with a remark after it.
 * @param {Content} name
 * @param {string | undefined} remark
 */
export function named(name, remark) {
  return remark ? [name, ' ', element('span', 'remark', remark)] : [name];
}
