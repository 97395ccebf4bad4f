// What the pointer and the keys do in the flame graph, and the strip beneath it that describes a frame.

import { button, byId, element, isNarrow, showTooltip } from './dom.js';
import { sentence } from './format.js';
import { NO_PANEL, NO_ZOOM, go, openFunction, openSource } from './state.js';
import { lineage } from './tree.js';

/** @typedef {import('./flame.js').Flame} Flame */
/** @typedef {import('./tree.js').TreeNode} TreeNode */

/** @param {Frame} frame */
export function whereIs(frame) {
  const kinds = { process: 'process', hook: "the kernel's way to the program and back", program: 'BPF', line: '', idle: 'idle', wait: 'waiting', cut: '' };
  return [frame.kind && kinds[frame.kind], frame.inlined && 'inlined', frame.kind !== 'wait' && frame.object, frame.symbol].filter(Boolean).join(' · ');
}

/**
 * @param {Flame} flame
 * @param {TreeNode} node
 * @returns {Content[]}
 */
function describeNode(flame, node) {
  const frame = flame.frames[node.label];
  const heading = element('span', '', element('strong', '', flame.nameOf(node)), ' ', element('span', 'hint', frame ? whereIs(frame) : ''));
  return [heading, ...flame.story.describe(node, flame.tree), ...frame?.why ? [element('span', 'why', sentence(frame.why))] : []];
}

/**
 * Fills the strip, which is how a phone and the keyboard get a frame's figures.
 * @param {Flame} flame
 * @param {TreeNode} node
 */
export function showFrame(flame, node) {
  const frame = flame.frames[node.label];
  const actions = [];
  const program = frame?.program;
  if (program) actions.push(button('Source', () => openSource(program, frame.function ?? frame.name)));
  if (frame?.object) actions.push(button('Callers and callees', () => openFunction(node.label)));
  const lines = flame.tree.root.period > 0 ? describeNode(flame, node) : ['No sample of the selection is here.'];
  byId('frame-text').replaceChildren(...lines.map(line => element('div', '', line)));
  byId('frame-actions').replaceChildren(...actions);
  byId('frame').classList.toggle('pinned', node.depth > 0);
}

/**
 * @param {Flame} flame
 * @param {TreeNode | undefined} node
 */
function chooseNode(flame, node) {
  if (!node) return;
  showTooltip([]);
  const frame = flame.frames[node.label];
  const zoom = node.parent ? { zoom: lineage(node).slice(1).map(n => n.label).join('.') } : NO_ZOOM;
  // In a narrow window the source would cover the graph, so there it takes the strip's button.
  const source = frame?.program && !isNarrow() ? { ...NO_PANEL, source: String(frame.program), at: frame.function ?? frame.name } : {};
  go({ ...zoom, ...source });
}

/**
 * @param {Flame} flame
 * @param {MouseEvent} e
 */
function nodeAt({ rows, scroller, rowHeight }, e) {
  const row = rows[Math.floor((e.offsetY + scroller.scrollTop) / rowHeight)];
  return row?.find(box => box.x <= e.offsetX && e.offsetX < box.x + box.width)?.node;
}

/**
 * @param {Flame} flame
 * @param {TreeNode | undefined} node
 */
function pointAt(flame, node) {
  if (node === flame.current) return;
  flame.current = node;
  flame.canvas.style.cursor = node ? 'pointer' : '';
  flame.draw();
}

/**
 * @param {Flame} flame
 * @param {KeyboardEvent} e
 */
function pressInFlame(flame, e) {
  const { rows, scroller, rowHeight } = flame;
  const from = flame.boxOf(flame.current) ?? rows[flame.focus.depth][0];
  const { depth } = from.node;
  /** @type {Record<string, () => TreeNode | null | undefined>} */
  const moves = {
    ArrowUp: () => from.node.parent,
    ArrowDown: () => rows[depth + 1]?.find(box => box.node.parent === from.node)?.node,
    ArrowLeft: () => rows[depth][rows[depth].indexOf(from) - 1]?.node,
    ArrowRight: () => rows[depth][rows[depth].indexOf(from) + 1]?.node,
  };
  if (e.key === 'Enter') {
    e.preventDefault(); // or it would also press whatever gets the focus
    chooseNode(flame, from.node);
  }
  if (!Object.hasOwn(moves, e.key) || e.altKey || e.metaKey) return;
  e.preventDefault();
  const to = moves[e.key]() ?? from.node;
  const y = to.depth * rowHeight;
  scroller.scrollTop = Math.min(y, Math.max(scroller.scrollTop, y + rowHeight - scroller.clientHeight));
  pointAt(flame, to);
  showFrame(flame, to);
  const covered = scroller.getBoundingClientRect().top + y - scroller.scrollTop + 2 * rowHeight - byId('frame').getBoundingClientRect().top;
  if (covered > rowHeight) scrollBy(0, covered);
}

/** @param {Flame} flame */
export function bindFlame(flame) {
  const { canvas } = flame;
  /** @type {Content[]} */
  let described = [];
  flame.scroller.onscroll = () => flame.draw();
  canvas.onpointermove = e => {
    if (e.pointerType === 'touch') return;
    const node = nodeAt(flame, e);
    if (node !== flame.current || byId('tooltip').hidden) described = node ? describeNode(flame, node) : [];
    pointAt(flame, node);
    showTooltip(described, e.clientX, e.clientY);
  };
  canvas.onpointerleave = () => {
    pointAt(flame, undefined);
    showTooltip([]);
  };
  canvas.onfocus = () => {
    if (canvas.matches(':focus-visible')) pointAt(flame, flame.focus);
  };
  canvas.onblur = () => pointAt(flame, undefined);
  canvas.onclick = e => chooseNode(flame, nodeAt(flame, e));
  canvas.onkeydown = e => pressInFlame(flame, e);
}
