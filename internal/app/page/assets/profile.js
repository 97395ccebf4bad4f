// The samples of one event: distinct paths, and each one's weight in each bucket.

const CATEGORIES = ['other', 'user', 'kernel', 'bpf'];
const CATEGORY_NAMES = ['Other', 'User', 'Kernel', 'BPF'];
const BPF = 3;

/** @typedef {{period: Float64Array, samples: Float64Array, totalPeriod: number, totalSamples: number}} Weights by path */

class Profile {
  /**
   * @param {View} view
   * @param {Frame[]} frames
   */
  static async decode(view, frames) {
    const text = atob(view.stacks), zipped = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) zipped[i] = text.charCodeAt(i);
    const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream('gzip'));
    return new Profile(new Uint8Array(await new Response(stream).arrayBuffer()), frames);
  }

  /**
   * @param {Uint8Array} bytes in the layout that stacks.go describes
   * @param {Frame[]} frames
   */
  constructor(bytes, frames) {
    let at = 0;
    const next = () => {
      let byte = bytes[at++], value = byte & 127;
      for (let scale = 128; byte > 127; scale *= 128) {
        byte = bytes[at++];
        value += (byte & 127) * scale;
      }
      return value;
    };
    this.frames = frames;
    this.pathCount = next();
    /** The labels of all paths, root first. Those of path p start at starts[p]. */
    this.labels = new Int32Array(next());
    this.starts = new Int32Array(this.pathCount + 1);
    /** The program, plus 1, that each path is charged to. */
    this.programs = new Int32Array(this.pathCount);
    const bucketCount = next(), { labels, starts } = this;
    for (let path = 0, end = 0; path < this.pathCount; path++) {
      for (let shared = next(), from = starts[Math.max(path - 1, 0)]; shared > 0; shared--) labels[end++] = labels[from++];
      for (let further = next(); further > 0; further--) labels[end++] = next();
      this.programs[path] = next();
      starts[path + 1] = end;
    }
    this.buckets = Array.from({ length: bucketCount }, () => {
      const count = next();
      const bucket = { paths: new Int32Array(count), samples: new Float64Array(count), period: new Float64Array(count) };
      for (let i = 0, path = 0; i < count; i++) {
        bucket.paths[i] = path += next();
        bucket.samples[i] = next();
        bucket.period[i] = next();
      }
      return bucket;
    });
    /** The frame that was running in each path. */
    this.leaves = Array.from({ length: this.pathCount }, (_, path) => frames[labels[starts[path + 1] - 1]]);
  }

  /**
   * Sums up the buckets from one up to another.
   * @param {number} from
   * @param {number} to
   * @returns {Weights}
   */
  weigh(from, to) {
    const period = new Float64Array(this.pathCount), samples = new Float64Array(this.pathCount);
    let totalPeriod = 0, totalSamples = 0;
    for (const bucket of this.buckets.slice(from, to)) {
      for (let i = 0; i < bucket.paths.length; i++) {
        period[bucket.paths[i]] += bucket.period[i];
        samples[bucket.paths[i]] += bucket.samples[i];
        totalPeriod += bucket.period[i];
        totalSamples += bucket.samples[i];
      }
    }
    return { period, samples, totalPeriod, totalSamples };
  }

  /**
   * Returns the category that a path's time counts in. Helpers count as BPF.
   * @param {number} path
   */
  categoryOf(path) {
    return this.programs[path] ? BPF : this.leaves[path].category;
  }

  /**
   * Returns the period in each program's own code, and in what it called.
   * @param {Weights} weights
   * @param {number} programCount
   */
  programCosts(weights, programCount) {
    const costs = Array.from({ length: programCount }, () => ({ self: 0, helpers: 0, samples: 0 }));
    this.programs.forEach((program, path) => {
      if (!program) return;
      costs[program - 1][this.leaves[path].category === BPF ? 'self' : 'helpers'] += weights.period[path];
      costs[program - 1].samples += weights.samples[path];
    });
    return costs;
  }

  /** Returns where in labels each path enters the program that it is charged to, and -1 for paths outside BPF. */
  programStarts() {
    const { labels, starts, frames } = this;
    return this.programs.map((program, path) => {
      let i = starts[path];
      while (program && i < starts[path + 1] - 1 && frames[labels[i]].program !== program) i++;
      return program ? i : -1;
    });
  }
}
