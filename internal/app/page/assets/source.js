// The panel that shows a BPF program's annotated source.

/**
 * Opens the panel, scrolled to the element of class "target" if there is one.
 * @param {string} title
 * @param {Content[]} content
 */
function openPanel(title, content) {
  const body = byId('source-body');
  byId('source-title').textContent = title;
  byId('source').hidden = false;
  body.replaceChildren(...content);
  const target = body.querySelector('.target');
  body.scrollTop = 0;
  const offset = target ? target.getBoundingClientRect().top - body.getBoundingClientRect().top : 0;
  if (offset > body.clientHeight * 0.7) body.scrollTop = offset - body.clientHeight / 3;
}

/** @param {string[]} notes */
function noteItems(notes) {
  return notes.map(note => element('li', '', note));
}

/**
 * @param {string[]} figures the titles of the columns of numbers
 * @param {HTMLElement[]} rows
 */
function sourceTable(figures, rows) {
  const heads = [...figures, 'Line'].map(title => element('th', 'number', title)), body = element('tbody', '');
  for (const row of rows) body.append(row); // there may be more than a call can take
  return element('table', '', element('thead', '', element('tr', '', ...heads, element('th', '', 'Source'))), body);
}

/**
 * @param {Program} program
 * @param {Listing[]} listings more than one if loads with one tag differ in their lines
 * @param {string} [functionName] the function to show first
 */
function showSource(program, listings, functionName) {
  const ids = program.ids ? `id ${program.ids.join(', ')}${(program.loads ?? 0) > program.ids.length ? ', …' : ''}` : '';
  const facts = [program.type, ids, `tag ${program.tag}`, ...program.attach ?? []].filter(Boolean);
  const content = [element('p', 'hint', facts.join(' · '))];
  if (listings.length === 0) content.push(element('p', '', 'This page does not have the code of this program: it has few samples, or none of its own. bpfprof annotate shows it.'));
  for (const listing of listings) {
    const hottest = hottestLine({ ...listing, functions: listing.functions.filter(f => !functionName || f.name === functionName) });
    const rows = listing.functions.flatMap(f => functionRows(f, listing.total || 1, f.name === functionName, hottest?.line));
    content.push(
      element('p', 'hint', `Shares of its ${counted(listing.samples, 'sample')} in the whole recording.${rows.length ? ' Click a line for its instructions.' : ''}`),
      element('ul', 'notes', ...noteItems(listing.notes)));
    if (rows.length > 0) content.push(sourceTable(['Total', 'Self'], rows));
  }
  openPanel(program.name, content);
}

/**
 * @param {string} className
 * @param {Cost} cost
 * @param {number} whole
 * @param {string} place
 * @param {...Content} text
 */
function costRow(className, { total = 0, self = 0 }, whole, place, ...text) {
  const isPart = className === 'callee' || className.startsWith('function');
  const first = isPart ? element('td', 'number', total ? percent(total / whole) : '') : shareCell(total / whole);
  return element('tr', className, first, element('td', 'number', self ? percent(self / whole) : ''), element('td', 'number place', place), element('td', '', ...text));
}

/**
 * @param {ListingFunction} f
 * @param {number} whole
 * @param {boolean} isCurrent
 * @param {ListingLine | undefined} target the line to scroll to
 */
function functionRows(f, whole, isCurrent, target) {
  const rows = [costRow(isCurrent ? 'function current' : 'function', f, whole, '', f.signature ?? f.name)];
  if (isCurrent && !target) rows[0].classList.add('target');
  let file = '';
  for (const line of f.lines) {
    if (line.file && line.file !== file) rows.push(costRow('cold', {}, whole, '', file = line.file));
    const row = costRow(line.total ? 'line' : 'line cold', line, whole, String(line.number ?? ''), line.number ? line.text ?? '' : '(code without a source line)');
    if (line === target) row.classList.add('target');
    rows.push(row, ...(line.callees ?? []).map(callee => costRow('callee', callee, whole, '', `${/^ */.exec(line.text ?? '')}  ↳ ${callee.name}`)));
    if (line.code) makeExpandable(row, line.code, whole);
    if (line.code && line.total && f.lines.length === 1 && !line.number) queueMicrotask(() => row.click());
  }
  return rows;
}

/**
 * @param {HTMLElement} row
 * @param {Instruction[]} code
 * @param {number} whole
 */
function makeExpandable(row, code, whole) {
  /** @type {HTMLElement[]} */
  let shown = [];
  row.tabIndex = 0;
  row.setAttribute('aria-expanded', 'false');
  row.onkeydown = e => { if (e.key === 'Enter') row.click(); };
  row.onclick = () => {
    if (getSelection()?.type === 'Range' && getSelection()?.containsNode(row, true)) return; // the text is being copied
    shown.forEach(old => old.remove());
    shown = shown.length > 0 ? [] : code.map(({ bytecode, at, text, comment, ...cost }) => costRow(
      bytecode ? 'instruction bytecode' : 'instruction', cost, whole, '',
      bytecode ? `  ${at}: ${text}` : `    ${at.toString(16).padStart(4)}  ${text}`, element('span', 'comment', comment ? `  ; ${comment}` : '')));
    const fragment = document.createDocumentFragment();
    for (const added of shown) fragment.append(added);
    row.after(fragment);
    row.setAttribute('aria-expanded', String(shown.length > 0));
  };
}
