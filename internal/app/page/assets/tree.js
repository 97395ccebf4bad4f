// A call tree that grows only where it is looked at. A node is a range of one
// array of paths, which is reordered in place when the node's children are needed.

/**
 * @typedef {object} TreeNode
 * @property {number} label -1 at the root
 * @property {number} depth 0 at the root
 * @property {number} start
 * @property {number} end
 * @property {number} period
 * @property {number} other the period on the other side of a comparison
 * @property {TreeNode | null} parent
 * @property {TreeNode[]} [children] heaviest first
 */

class Tree {
  /**
   * @param {Profile} profile
   * @param {Weights} weights
   * @param {Weights | null} other
   * @param {{inverted: boolean, bpfOnly: boolean}} shape
   */
  constructor(profile, weights, other, { inverted, bpfOnly }) {
    this.profile = profile;
    this.weights = weights;
    this.other = other;
    this.inverted = inverted;
    this.bpfOnly = bpfOnly;
    /** Where in the profile's labels the part of each path that is shown starts. */
    this.firsts = bpfOnly ? profile.programStarts() : profile.starts;
    this.order = new Int32Array(profile.pathCount);
    /** @type {TreeNode} */
    const root = this.root = { label: -1, depth: 0, start: 0, end: 0, period: 0, other: 0, parent: null, children: undefined };
    for (let path = 0; path < profile.pathCount; path++) {
      if (this.firsts[path] < 0 || !weights.samples[path] && !other?.samples[path]) continue;
      this.order[root.end++] = path;
      root.period += weights.period[path];
      root.other += other?.period[path] ?? 0;
    }
    this.moved = new Int32Array(root.end);
    this.childAt = new Int32Array(root.end);
    this.childOfLabel = new Int32Array(profile.frames.length).fill(-1);
  }

  /** @param {TreeNode} node */
  childrenOf(node) {
    return node.children ??= this.divide(node);
  }

  /** @param {TreeNode} node */
  divide(node) {
    const { order, moved, childAt, childOfLabel, inverted, firsts } = this, { labels, starts } = this.profile;
    const { start, end, depth } = node, period = this.weights.period, other = this.other?.period;
    /** @type {TreeNode[]} */
    const children = [];
    let ended = 0;
    for (let i = start; i < end; i++) {
      const path = moved[i] = order[i];
      if (firsts[path] + depth >= starts[path + 1]) {
        childAt[i] = -1;
        ended++;
        continue;
      }
      const label = labels[inverted ? starts[path + 1] - 1 - depth : firsts[path] + depth];
      if (childOfLabel[label] < 0) {
        childOfLabel[label] = children.push({ label, depth: depth + 1, start: 0, end: 0, period: 0, other: 0, parent: node, children: undefined }) - 1;
      }
      const child = children[childAt[i] = childOfLabel[label]];
      child.end++;
      child.period += period[path];
      if (other) child.other += other[path];
    }
    let next = start + ended;
    for (const child of children) {
      childOfLabel[child.label] = -1;
      child.start = next;
      next += child.end;
      child.end = child.start;
    }
    for (let i = start, nextEnded = start; i < end; i++) {
      order[childAt[i] < 0 ? nextEnded++ : children[childAt[i]].end++] = moved[i];
    }
    return children.sort((a, b) => b.period - a.period || a.label - b.label);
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

  /**
   * Returns the nodes from the root to this one.
   * @param {TreeNode} node
   */
  static lineage(node) {
    const nodes = [node];
    while (node.parent) nodes.push(node = node.parent);
    return nodes.reverse();
  }

  /** @param {TreeNode} node */
  samplesOf(node) {
    let sum = 0;
    for (let i = node.start; i < node.end; i++) sum += this.weights.samples[this.order[i]];
    return sum;
  }

  /**
   * Returns the period of the paths that have a marked label.
   * @param {Uint8Array} marked
   */
  periodThrough(marked) {
    const { labels, starts } = this.profile;
    let sum = 0;
    for (const path of this.order.subarray(0, this.root.end)) {
      let i = this.firsts[path];
      while (i < starts[path + 1] && !marked[labels[i]]) i++;
      if (i < starts[path + 1]) sum += this.weights.period[path];
    }
    return sum;
  }

  /**
   * Returns the period of the samples that landed in the node's own frame.
   * @param {TreeNode} node
   */
  selfOf(node) {
    if (this.inverted) return node.depth === 1 ? node.period : 0;
    return Math.max(0, this.childrenOf(node).reduce((rest, child) => rest - child.period, node.period));
  }
}
