// The samples of one event: distinct paths, and each one's weight in each bucket.

/** @typedef {{paths: Int32Array, samples: Float64Array, period: Float64Array, total: Weight}} Bucket */

class VarintReader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  next() {
    let byte = this.bytes[this.at++];
    let value = byte & 127;
    for (let scale = 128; byte > 127; scale *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
    }
    return value;
  }
}

/**
 * @param {VarintReader} reader
 * @returns {Bucket}
 */
function readBucket(reader) {
  const count = reader.next();
  const paths = new Int32Array(count);
  const samples = new Float64Array(count);
  const period = new Float64Array(count);
  let allSamples = 0;
  let allPeriod = 0;
  for (let i = 0, path = 0; i < count; i++) {
    path += reader.next();
    paths[i] = path;
    samples[i] = reader.next();
    period[i] = reader.next();
    allSamples += samples[i];
    allPeriod += period[i];
  }
  return { paths, samples, period, total: { samples: allSamples, period: allPeriod } };
}

export class Samples {
  /** @param {string} base64 */
  static async decode(base64) {
    const text = atob(base64);
    const zipped = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) zipped[i] = text.charCodeAt(i);
    const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream('gzip'));
    return new Samples(new VarintReader(new Uint8Array(await new Response(stream).arrayBuffer())));
  }

  /** @param {VarintReader} reader of the layout that stacks.go describes */
  constructor(reader) {
    this.count = reader.next();
    /** The labels of all paths, root first. Those of path p go from starts[p] to starts[p + 1]. */
    this.labels = new Int32Array(reader.next());
    this.starts = new Int32Array(this.count + 1);
    this.leaves = new Int32Array(this.count);
    this.contexts = new Int32Array(this.count);
    const bucketCount = reader.next();
    this.readPaths(reader);
    this.buckets = Array.from({ length: bucketCount }, () => readBucket(reader));
  }

  /** @param {VarintReader} reader */
  readPaths(reader) {
    const { labels, starts, leaves, contexts, count } = this;
    for (let path = 0, end = 0; path < count; path++) {
      for (let shared = reader.next(), from = starts[Math.max(path - 1, 0)]; shared > 0; shared--) labels[end++] = labels[from++];
      for (let further = reader.next(); further > 0; further--) labels[end++] = reader.next();
      contexts[path] = reader.next();
      leaves[path] = labels[end - 1];
      starts[path + 1] = end;
    }
  }

  /**
   * Sums up the buckets from one up to another.
   * @param {number} from
   * @param {number} to
   * @param {Uint8Array | null} [admitted] the contexts that count, or all
   * @returns {Weights}
   */
  weigh(from, to, admitted) {
    const { contexts, count } = this;
    const period = new Float64Array(count);
    const samples = new Float64Array(count);
    for (const { paths, period: periods, samples: counts } of this.buckets.slice(from, to)) {
      for (let i = 0; i < paths.length; i++) {
        period[paths[i]] += periods[i];
        samples[paths[i]] += counts[i];
      }
    }
    for (let path = 0; admitted && path < count; path++) {
      if (!admitted[contexts[path]]) period[path] = samples[path] = 0;
    }
    return { period, samples };
  }
}

/**
 * Sums up weights by a key of each path.
 * @param {Weights} weights
 * @param {Int32Array} keys
 * @param {number} keyCount
 * @returns {Weights} by key
 */
export function sumBy(weights, keys, keyCount) {
  const period = new Float64Array(keyCount);
  const samples = new Float64Array(keyCount);
  for (let path = 0; path < keys.length; path++) {
    period[keys[path]] += weights.period[path];
    samples[keys[path]] += weights.samples[path];
  }
  return { period, samples };
}

/** @returns {Weight} */
export function noWeight() {
  return { samples: 0, period: 0 };
}

/**
 * @param {Weight} sum
 * @param {Weight} more
 */
export function addWeight(sum, more) {
  sum.samples += more.samples;
  sum.period += more.period;
}

/**
 * @param {Weights} weights
 * @param {number} index
 * @returns {Weight}
 */
export function weightAt(weights, index) {
  return { samples: weights.samples[index], period: weights.period[index] };
}
