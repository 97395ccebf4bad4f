// A call tree that grows only where it is looked at. A node is a range of one
// array of paths, which is reordered in place when the node's children are needed.
// The ranges do not depend on the weights, so a tree outlasts a change of the selection.

/**
 * @typedef {object} TreeNode
 * @property {number} label -1 at the root
 * @property {number} depth 0 at the root
 * @property {number} start
 * @property {number} end
 * @property {number} period
 * @property {number} other the period on the other side of a comparison
 * @property {TreeNode | null} parent
 * @property {TreeNode[] | null} children heaviest first
 */

/**
 * @param {number} label
 * @param {TreeNode | null} parent
 * @returns {TreeNode}
 */
function newNode(label, parent) {
  return { label, depth: parent ? parent.depth + 1 : 0, start: 0, end: 0, period: 0, other: 0, parent, children: null };
}

/**
 * @param {TreeNode} a
 * @param {TreeNode} b
 */
function heaviestFirst(a, b) {
  return b.period - a.period || a.label - b.label;
}

/**
 * Returns the nodes from the root to this one.
 * @param {TreeNode} node
 */
export function lineage(node) {
  const nodes = [];
  for (let at = /** @type {TreeNode | null} */ (node); at; at = at.parent) nodes.push(at);
  return nodes.reverse();
}

export class Tree {
  /**
   * @param {Story} story
   * @param {import('./paths.js').Paths} paths
   * @param {import('./paths.js').Shape} shape
   * @param {number} labelCount
   */
  constructor({ stacks, weights, other }, paths, shape, labelCount) {
    this.stacks = stacks;
    this.weights = weights;
    this.other = other;
    this.paths = paths;
    this.shape = shape;
    this.order = new Int32Array(stacks.count);
    this.root = newNode(-1, null);
    for (let path = 0; path < stacks.count; path++) {
      if (paths.firsts[path] < paths.ends[path]) this.order[this.root.end++] = path;
    }
    this.reweigh(weights, other);
    this.moved = new Int32Array(this.root.end);
    this.labelAt = new Int32Array(this.root.end);
    // These are by label, and are left clear.
    this.counts = new Int32Array(labelCount);
    this.periods = new Float64Array(labelCount);
    this.others = new Float64Array(labelCount);
  }

  /**
   * Returns the period of the paths before each place in the order.
   * @param {Weights} weights
   */
  runningSums({ period }) {
    const { order } = this;
    const sums = new Float64Array(this.root.end + 1);
    for (let i = 1; i < sums.length; i++) sums[i] = sums[i - 1] + period[order[i - 1]];
    return sums;
  }

  /**
   * @param {Weights} weights
   * @param {Weights | null} other
   */
  reweigh(weights, other) {
    this.weights = weights;
    this.other = other;
    const sums = this.runningSums(weights);
    const otherSums = other && this.runningSums(other);
    const nodes = [this.root];
    for (const node of nodes) { // which grows meanwhile
      node.period = sums[node.end] - sums[node.start];
      node.other = otherSums ? otherSums[node.end] - otherSums[node.start] : 0;
      for (const child of node.children ?? []) nodes.push(child);
    }
    for (const node of nodes) node.children?.sort(heaviestFirst);
  }

  /** @param {TreeNode} node */
  childrenOf(node) {
    node.children ??= this.divide(node);
    return node.children;
  }

  /**
   * Finds the label of each of a node's paths one level down, and sums them up by it.
   * @param {TreeNode} node
   */
  tally({ start, end, depth }) {
    const { order, moved, labelAt, counts, periods, others } = this;
    const { labels, firsts, ends } = this.paths;
    const { inverted } = this.shape;
    const period = this.weights.period;
    const other = this.other?.period;
    const found = [];
    for (let i = start; i < end; i++) {
      const path = order[i];
      moved[i] = path;
      labelAt[i] = -1;
      if (firsts[path] + depth >= ends[path]) continue;
      const label = labels[inverted ? ends[path] - 1 - depth : firsts[path] + depth];
      labelAt[i] = label;
      if (counts[label]++ === 0) found.push(label);
      periods[label] += period[path];
      if (other) others[label] += other[path];
    }
    return found;
  }

  /** @param {TreeNode} node */
  divide(node) {
    const { order, moved, labelAt, counts, periods, others } = this;
    let next = node.start;
    const children = this.tally(node).map(label => {
      const child = newNode(label, node);
      child.start = next;
      child.end = next + counts[label];
      child.period = periods[label];
      child.other = others[label];
      counts[label] = next; // from here on, where its next path goes
      next = child.end;
      return child;
    });
    for (let i = node.start, end = node.end; i < end; i++) order[labelAt[i] < 0 ? next++ : counts[labelAt[i]]++] = moved[i];
    for (const { label } of children) counts[label] = periods[label] = others[label] = 0;
    return children.sort(heaviestFirst);
  }

  /**
   * Returns the deepest node along some labels that has any weight.
   * @param {number[]} labels
   */
  find(labels) {
    let node = this.root;
    for (const label of labels) {
      const child = this.childrenOf(node).find(c => c.label === label && c.period > 0);
      if (!child) break;
      node = child;
    }
    return node;
  }
}
