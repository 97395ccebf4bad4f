// The samples of one event: distinct paths, and each one's weight in each bucket.

import { noWeights } from './weights.js';

/** @typedef {{paths: Int32Array, samples: Float64Array, period: Float64Array, total: Weight}} Bucket */

/** @typedef {Uint16Array | Int32Array} Labels */

/**
 * Makes room for labels. Walking them is bound by memory, so they are as small as they can be.
 * @param {number} length
 * @param {number} labelCount
 * @returns {Labels}
 */
export function newLabels(length, labelCount) {
  return labelCount <= 2 ** 16 ? new Uint16Array(length) : new Int32Array(length);
}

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
  /**
   * @param {string} base64
   * @param {number} labelCount
   */
  static async decode(base64, labelCount) {
    const text = atob(base64);
    const zipped = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) zipped[i] = text.charCodeAt(i);
    const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream('gzip'));
    return new Samples(new VarintReader(new Uint8Array(await new Response(stream).arrayBuffer())), labelCount);
  }

  /**
   * @param {VarintReader} reader of the layout that stacks.go describes
   * @param {number} labelCount
   */
  constructor(reader, labelCount) {
    this.count = reader.next();
    /** The labels of all paths, root first. Those of path p go from starts[p] to starts[p + 1]. */
    this.labels = newLabels(reader.next(), labelCount);
    this.starts = new Int32Array(this.count + 1);
    this.leaves = new Int32Array(this.count);
    this.contexts = new Int32Array(this.count);
    const bucketCount = reader.next();
    this.readPaths(reader);
    this.buckets = Array.from({ length: bucketCount }, () => readBucket(reader));
    this.all = noWeights(this.count);
    addBuckets(this.all, this.buckets, 1);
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
   * Sums up the buckets from one up to another. The result must not be changed.
   * @param {number} from
   * @param {number} to
   * @param {Uint8Array | null} [admitted] the contexts that count, or all
   * @returns {Weights}
   */
  weigh(from, to, admitted) {
    const { all, buckets, contexts, count } = this;
    if (to - from === buckets.length && !admitted) return all;
    const isMost = to - from > buckets.length / 2; // then it is quicker to take the rest away
    const weights = isMost ? { period: all.period.slice(), samples: all.samples.slice() } : noWeights(count);
    if (isMost) addBuckets(weights, [...buckets.slice(0, from), ...buckets.slice(to)], -1);
    else addBuckets(weights, buckets.slice(from, to), 1);
    for (let path = 0; admitted && path < count; path++) {
      if (!admitted[contexts[path]]) weights.period[path] = weights.samples[path] = 0;
    }
    return weights;
  }
}

/**
 * @param {Weights} weights
 * @param {Bucket[]} buckets
 * @param {1 | -1} sign
 */
function addBuckets({ period, samples }, buckets, sign) {
  for (const { paths, period: periods, samples: counts } of buckets) {
    for (let i = 0; i < paths.length; i++) {
      period[paths[i]] += sign * periods[i];
      samples[paths[i]] += sign * counts[i];
    }
  }
}
