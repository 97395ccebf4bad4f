// What the lines, instructions and maps of BPF programs cost in the selection, counted as annotate does.

import { addWeight, noWeight, weightAt } from './weights.js';

/** @typedef {{total: number, self: number, callees: Map<string, number>}} Cost in periods */
/** @typedef {{line: ListingLine, function: string, period: number}} HotLine */

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => Value} make
 */
function entryOf(map, key, make) {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/** @returns {Cost} */
export function noCost() {
  return { total: 0, self: 0, callees: new Map() };
}

export class CodeCosts {
  /**
   * @param {import('./scope.js').Scope} scope
   * @param {import('./samples.js').Samples} sites
   */
  constructor(scope, sites) {
    this.recording = scope.recording;
    this.sites = sites;
    this.weights = sites.weigh(scope.from, scope.to, scope.threads);
    /** @type {Map<number, Map<ListingLine, HotLine>>} by program, the lines without the subprograms that they call */
    this.ownLines = new Map();
    const maps = this.recording.maps.map(map => ({ map, inLock: 0, ...noWeight() }));
    const { calls, spots } = this.recording;
    for (let site = 0; site < sites.count; site++) {
      const weight = weightAt(this.weights, site);
      if (!weight.period) continue;
      const start = sites.starts[site];
      const { map, inLock } = calls[sites.labels[start]];
      if (map) addWeight(maps[map - 1], weight);
      if (map && inLock) maps[map - 1].inLock += weight.period;
      if (start + 1 < sites.starts[site + 1]) this.addOwnLine(spots[sites.labels[start + 1]], weight.period);
    }
    this.maps = maps.filter(row => row.period).sort((a, b) => b.period - a.period);
  }

  /**
   * @param {Spot} spot
   * @returns {ListingFunction | undefined}
   */
  functionAt(spot) {
    return this.recording.listings[(spot.listing ?? 0) - 1]?.functions[spot.function];
  }

  /**
   * @param {Spot} spot
   * @param {number} period
   */
  addOwnLine(spot, period) {
    const holder = this.functionAt(spot);
    const line = holder?.lines[spot.line];
    if (!holder || !line?.number) return;
    const lines = entryOf(this.ownLines, spot.program, () => new Map());
    entryOf(lines, line, () => ({ line, function: holder.name, period: 0 })).period += period;
  }

  /**
   * Returns the line in which a program itself, or a helper that it called, spent most.
   * @param {number} program
   * @param {string} [functionName] limits it to a function, which may be an inlined one
   */
  hottestLine(program, functionName) {
    /** @type {HotLine | undefined} */
    let best;
    for (const hot of this.ownLines.get(program)?.values() ?? []) {
      const isWanted = !functionName || hot.function === functionName || hot.line.inlined === functionName;
      if (isWanted && hot.period > (best?.period ?? 0)) best = hot;
    }
    return best;
  }

  /**
   * Returns the costs of a program's functions, lines and instructions, and the whole that they are parts of.
   * @param {number} program
   */
  annotate(program) {
    const { labels, starts, count } = this.sites;
    /** @type {Map<ListingFunction | ListingLine | Instruction, Cost>} */
    const costs = new Map();
    const whole = noWeight();
    for (let site = 0; site < count; site++) {
      const weight = weightAt(this.weights, site);
      const spots = Array.from(labels.subarray(starts[site] + 1, starts[site + 1]), spot => this.recording.spots[spot]);
      if (!weight.period || !spots.some(spot => spot.program === program)) continue;
      addWeight(whole, weight);
      const { callee } = this.recording.calls[labels[starts[site]]];
      spots.forEach((spot, depth) => {
        const running = callee ?? (depth === 0 ? '' : this.functionAt(spots[0])?.name ?? 'another program');
        if (spot.program === program) this.charge(costs, spot, running, weight.period);
      });
    }
    return { costs, whole };
  }

  /**
   * @param {Map<object, Cost>} costs
   * @param {Spot} spot
   * @param {string} callee the function that was running, or '' for the spot's own code
   * @param {number} period
   */
  charge(costs, spot, callee, period) {
    const add = (/** @type {object | undefined} */ code, /** @type {string} */ name) => {
      if (!code) return;
      const cost = entryOf(costs, code, noCost);
      cost.total += period;
      if (name) cost.callees.set(name, (cost.callees.get(name) ?? 0) + period);
      else cost.self += period;
    };
    const holder = this.functionAt(spot);
    const line = holder?.lines[spot.line];
    for (const code of [holder, line, line?.code?.[spot.instruction]]) add(code, callee);
    for (const call of spot.through ?? []) add(holder?.lines[call.line], call.callee);
  }
}
