// The flame graph, root at the top. The canvas is only as tall as its window
// and follows the scrolling, so a stack of any depth fits.

const ROW = 19;
const NARROWEST = 0.6;

/**
 * @typedef {{node: TreeNode, x: number, width: number}} Box
 *
 * @typedef {object} FlameHooks
 * @property {(node: TreeNode, palette: Palette) => string} color
 * @property {(node: TreeNode) => string} suffix what follows a name where there is room
 * @property {(node: TreeNode) => Content[]} describe
 * @property {(frame: Frame) => void} open called when a BPF program's frame is chosen
 */

class Flame {
  /**
   * @param {Tree} tree
   * @param {FlameHooks} hooks
   */
  constructor(tree, hooks) {
    this.tree = tree;
    this.hooks = hooks;
    this.focus = tree.root;
    /** @type {Uint8Array | null} the labels that the search found */
    this.marked = null;
    /** @type {Box[][]} by depth, from left to right */
    this.rows = [];
    /** @type {Box[]} beneath a node, the children that are too narrow to draw one by one */
    this.crowds = [];
    /** @type {Box | undefined} under the pointer, or reached with the keys */
    this.current = undefined;
    const canvas = this.canvas = /** @type {HTMLCanvasElement} */ (byId('flame'));
    this.scroller = byId('flame-scroll');
    this.scroller.onscroll = () => this.draw();
    canvas.onpointermove = e => this.point(this.boxAt(e), e.clientX, e.clientY);
    canvas.onpointerleave = canvas.onblur = () => this.point(undefined);
    canvas.onclick = e => this.choose(this.boxAt(e));
    canvas.onkeydown = e => this.press(e);
  }

  /**
   * Shows another tree, zoomed to the same frames as far as it has them.
   * @param {Tree} tree
   */
  show(tree) {
    const sameShape = tree.inverted === this.tree.inverted && tree.bpfOnly === this.tree.bpfOnly;
    const labels = sameShape ? Tree.lineage(this.focus).slice(1).map(node => node.label) : [];
    this.tree = tree;
    this.zoom(tree.find(labels));
  }

  /** @param {TreeNode} node */
  zoom(node) {
    this.focus = node;
    /** @type {HTMLButtonElement} */ (byId('reset')).disabled = !node.parent;
    this.layOut();
    const top = this.scroller.scrollTop, y = node.depth * ROW;
    if (y < top || y > top + this.scroller.clientHeight - 4 * ROW) this.scroller.scrollTop = y - 4 * ROW;
  }

  layOut() {
    const width = this.canvas.clientWidth, scale = width / this.focus.period;
    this.rows = Tree.lineage(this.focus).map(node => [{ node, x: 0, width }]);
    this.crowds = [];
    for (let row = this.rows[this.focus.depth]; ;) {
      /** @type {Box[]} */
      const below = [];
      for (let { node: parent, x } of row) {
        let crowd = 0;
        for (const node of this.tree.childrenOf(parent)) {
          if (node.period * scale >= NARROWEST) {
            below.push({ node, x, width: node.period * scale });
            x += node.period * scale;
          } else crowd += node.period * scale;
        }
        if (crowd >= NARROWEST) this.crowds.push({ node: parent, x, width: crowd });
      }
      if (below.length === 0) break;
      this.rows.push(row = below);
    }
    this.current = this.rows[this.current?.node.depth ?? -1]?.find(box => box.node === this.current?.node);
    byId('flame-space').style.height = `${(this.rows.length + 0.5) * ROW}px`;
    if (this.canvas.clientWidth < width) this.layOut(); // a scroll bar has appeared
    else this.draw();
  }

  draw() {
    const palette = new Palette(), top = this.scroller.scrollTop;
    const height = Math.min((this.rows.length + 0.5) * ROW, parseFloat(getComputedStyle(this.scroller).maxHeight) || Infinity);
    const context = prepareCanvas(this.canvas, Math.floor(height));
    context.fillStyle = palette.get('other');
    for (const { node, x, width } of this.crowds) context.fillRect(x, (node.depth + 1) * ROW - top, width, ROW / 3);
    for (const row of this.rows.slice(Math.floor(top / ROW), Math.ceil((top + height) / ROW))) {
      for (const box of row) this.drawBox(context, palette, box, box.node.depth * ROW - top);
    }
    if (this.current) {
      context.globalAlpha = 1;
      context.strokeStyle = palette.get('ink');
      context.strokeRect(this.current.x + 0.5, this.current.node.depth * ROW - top + 0.5, Math.max(this.current.width - 2, 1), ROW - 2);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Palette} palette
   * @param {Box} box
   * @param {number} y
   */
  drawBox(context, palette, { node, x, width }, y) {
    const passedOver = this.marked && !this.marked[node.label], padding = 4;
    context.globalAlpha = node.depth < this.focus.depth ? 0.5 : 1;
    context.fillStyle = passedOver ? palette.get('muted') : this.hooks.color(node, palette);
    context.fillRect(x, y, width > 3 ? width - 1 : width, ROW - 1);
    if (width < 26) return;
    const frame = this.frameOf(node), name = this.nameOf(node);
    let left = x + padding;
    if (this.tree.other && frame?.category === BPF) { // colours are taken by the changes
      context.fillStyle = palette.get('link');
      context.fillRect(x, y, padding, ROW - 1);
      left += padding;
    }
    const room = x + width - padding - left, text = fitted(context, name, room);
    context.globalAlpha = 1;
    context.fillStyle = palette.get(passedOver || node.depth < this.focus.depth ? 'faint' : 'ink');
    context.fillText(text, left, y + ROW / 2);
    if (text !== name) return;
    const suffix = this.hooks.suffix(node), used = context.measureText(name).width + 2 * padding;
    context.globalAlpha = 0.7;
    if (used + context.measureText(suffix).width <= room) context.fillText(suffix, left + used, y + ROW / 2);
  }

  /**
   * @param {TreeNode} node
   * @returns {Frame | undefined} nothing for the root
   */
  frameOf(node) {
    return this.tree.profile.frames[node.label];
  }

  /** @param {TreeNode} node */
  nameOf(node) {
    return this.frameOf(node)?.name ?? (this.tree.bpfOnly ? 'all BPF' : 'all');
  }

  /** @param {MouseEvent} e */
  boxAt(e) {
    const row = this.rows[Math.floor((e.offsetY + this.scroller.scrollTop) / ROW)];
    return row?.find(box => box.x <= e.offsetX && e.offsetX < box.x + Math.max(box.width, 1));
  }

  /** @param {Box | undefined} box */
  point(box, x = 0, y = 0) {
    if (box !== this.current) {
      this.current = box;
      this.canvas.style.cursor = box ? 'pointer' : '';
      this.draw();
    }
    showTooltip(box ? this.hooks.describe(box.node) : [], x, y);
  }

  /** @param {Box | undefined} box */
  choose(box) {
    if (!box) return;
    const frame = this.frameOf(box.node);
    if (frame?.program) this.hooks.open(frame);
    showTooltip([]);
    this.zoom(box.node);
    // In a narrow window the panel lies over the page, and must not hide the frame.
    const panel = byId('source').getBoundingClientRect();
    const covered = this.scroller.getBoundingClientRect().top - this.scroller.scrollTop + (box.node.depth + 3) * ROW - panel.top;
    if (panel.top > 0 && covered > 0) scrollBy(0, covered);
  }

  /** @param {KeyboardEvent} e */
  press(e) {
    const from = this.current ?? this.rows[this.focus.depth][0], { depth, parent } = from.node;
    const row = this.rows[depth];
    /** @type {Record<string, () => Box | undefined>} */
    const moves = {
      ArrowUp: () => this.rows[depth - 1]?.find(box => box.node === parent),
      ArrowDown: () => this.rows[depth + 1]?.find(box => box.node.parent === from.node),
      ArrowLeft: () => row[row.indexOf(from) - 1],
      ArrowRight: () => row[row.indexOf(from) + 1],
    };
    if (e.key === 'Enter') this.choose(from);
    if (!Object.hasOwn(moves, e.key)) return;
    e.preventDefault();
    const to = moves[e.key]() ?? from, y = to.node.depth * ROW, { scroller } = this;
    scroller.scrollTop = Math.min(y, Math.max(scroller.scrollTop, y + ROW - scroller.clientHeight));
    const bounds = this.canvas.getBoundingClientRect();
    this.point(to, bounds.left + to.x, bounds.top + y - scroller.scrollTop + ROW / 2);
  }
}
