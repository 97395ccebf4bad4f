// Draws the flame graph, root at the top. The canvas is only as tall as its
// window and follows the scrolling, so a stack of any depth fits.

import { BPF } from './bands.js';
import { byId, isNarrow } from './dom.js';
import { Palette, fitted, prepareCanvas } from './palette.js';
import { lineage } from './tree.js';

/** @typedef {import('./tree.js').TreeNode} TreeNode */
/** @typedef {{node: TreeNode, x: number, width: number, color?: string}} Box */

const NARROWEST = 1;

export class Flame {
  /**
   * @param {Frame[]} frames
   * @param {Story} story
   * @param {import('./tree.js').Tree} tree
   */
  constructor(frames, story, tree) {
    this.frames = frames;
    this.story = story;
    this.tree = tree;
    this.focus = tree.root;
    this.rowHeight = 0;
    /** @type {Uint8Array | null} the labels that the search found */
    this.marked = null;
    /** @type {Box[][]} by depth, from left to right */
    this.rows = [];
    /** @type {Box[]} beneath a node, the children that are too narrow to draw one by one */
    this.crowds = [];
    /** @type {TreeNode | undefined} under the pointer, or reached with the keys */
    this.current = undefined;
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('flame'));
    this.scroller = byId('flame-scroll');
  }

  /** @param {TreeNode} node */
  zoom(node) {
    this.focus = node;
    this.layOut();
    const { scroller, rowHeight } = this;
    const y = node.depth * rowHeight;
    const margin = 4 * rowHeight;
    if (y < scroller.scrollTop || y > scroller.scrollTop + scroller.clientHeight - margin) scroller.scrollTop = y - margin;
  }

  layOut() {
    const width = this.canvas.clientWidth;
    this.rowHeight = isNarrow() ? 28 : 20;
    this.rows = lineage(this.focus).map(node => [{ node, x: 0, width }]);
    this.crowds = [];
    let row = this.rows[this.focus.depth];
    while (this.focus.period > 0) {
      row = this.rowBeneath(row, width / this.focus.period);
      if (row.length === 0) break;
      this.rows.push(row);
    }
    byId('flame-space').style.height = `${this.height()}px`;
    if (this.canvas.clientWidth < width) this.layOut(); // a scroll bar has appeared
    else this.draw();
  }

  /**
   * @param {Box[]} row
   * @param {number} scale pixels for a unit of period
   */
  rowBeneath(row, scale) {
    /** @type {Box[]} */
    const boxes = [];
    for (const parent of row) {
      let x = parent.x;
      let crowd = 0;
      for (const node of this.tree.childrenOf(parent.node)) {
        const width = node.period * scale;
        if (width === 0) break; // the rest are outside the selection too
        if (width < NARROWEST) {
          crowd += width;
          continue;
        }
        boxes.push({ node, x, width });
        x += width;
      }
      if (crowd >= NARROWEST) this.crowds.push({ node: parent.node, x, width: crowd });
    }
    return boxes;
  }

  height() {
    return (this.rows.length + 0.5) * this.rowHeight;
  }

  /** @param {TreeNode | undefined} node */
  boxOf(node) {
    return node && this.rows[node.depth]?.find(box => box.node === node);
  }

  draw() {
    const { rowHeight } = this;
    const palette = new Palette();
    const top = this.scroller.scrollTop;
    const height = Math.min(this.height(), parseFloat(getComputedStyle(this.scroller).maxHeight) || Infinity);
    const context = prepareCanvas(this.canvas, Math.floor(height));
    context.fillStyle = palette.get('other');
    for (const { node, x, width } of this.crowds) context.fillRect(x, (node.depth + 1) * rowHeight - top, width, rowHeight / 3);
    for (const row of this.rows.slice(Math.floor(top / rowHeight), Math.ceil((top + height) / rowHeight))) {
      for (const box of row) this.drawBox(context, palette, box, box.node.depth * rowHeight - top);
    }
    const current = this.boxOf(this.current);
    if (!current) return;
    context.strokeStyle = palette.get('ink');
    context.lineWidth = 2;
    context.strokeRect(current.x + 1, current.node.depth * rowHeight - top + 1, Math.max(current.width - 3, 1), rowHeight - 3);
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Box} box
   * @param {number} y
   */
  drawBox(context, palette, box, y) {
    const { node, x, width } = box;
    const isFaint = node.depth < this.focus.depth || Boolean(this.marked && !this.marked[node.label]);
    box.color ??= this.story.color(node, this.tree, palette);
    context.fillStyle = isFaint ? palette.get('muted') : box.color;
    context.fillRect(x, y, width > 3 ? width - 1 : width, this.rowHeight - 1);
    const padding = 5;
    if (width < 28) return;
    let left = x + padding;
    if (this.tree.other && this.frames[node.label]?.category === BPF) { // colours are taken by the changes
      context.fillStyle = palette.get('link');
      context.fillRect(x, y, 3, this.rowHeight - 1);
      left += 3;
    }
    const room = x + width - padding - left;
    const name = this.nameOf(node);
    const text = fitted(context, name, room);
    context.fillStyle = palette.get(isFaint ? 'faint' : 'ink');
    context.fillText(text, left, y + this.rowHeight / 2);
    if (text !== name) return;
    const suffix = this.story.suffix(node);
    const used = context.measureText(name).width + 2 * padding;
    context.globalAlpha = 0.75;
    if (used + context.measureText(suffix).width <= room) context.fillText(suffix, left + used, y + this.rowHeight / 2);
    context.globalAlpha = 1;
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    const { bpfOnly, through } = this.tree.shape;
    const all = bpfOnly ? 'all BPF' : 'all';
    if (node.parent) return this.frames[node.label].name;
    return through < 0 ? all : `${all} through ${this.frames[through].name}`;
  }
}
