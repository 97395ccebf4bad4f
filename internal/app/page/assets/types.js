// The data that package htmlview puts into the page. Times are nanoseconds, and
// costs are sums of periods. Check the scripts with: tsc -p jsconfig.json

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {[string, string][] | null} facts
 * @property {string[]} notes
 * @property {Frame[]} frames
 * @property {Program[]} programs
 * @property {View[]} views
 * @property {number} duration
 * @property {Changes} [changes]
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} [symbol]
 * @property {string} [object] absent for a thread's name
 * @property {number} category an index into CATEGORIES
 * @property {number} [program] index + 1
 * @property {string} [function] where the frame is a line, the function that has it
 * @property {boolean} [inlined]
 * @property {boolean} [idle]
 *
 * @typedef {object} Program
 * @property {string} name
 * @property {string} [type]
 * @property {string} [tag]
 * @property {number[]} [ids]
 * @property {number} [loads]
 * @property {string[]} [attach]
 * @property {number} [runs]
 * @property {number} [runTime]
 * @property {[number, number][]} [lives]
 * @property {boolean} [transient]
 *
 * @typedef {object} View
 * @property {string} event
 * @property {boolean} isClock
 * @property {number} recorded
 * @property {string} stacks base64 of gzip; see stacks.go
 * @property {Listing[]} listings heaviest first
 *
 * @typedef {{total?: number, self?: number}} Cost
 * @typedef {Cost & {program: number, samples: number, notes: string[], functions: ListingFunction[]}} Listing
 * @typedef {Cost & {name: string, signature?: string, lines: ListingLine[]}} ListingFunction
 * @typedef {Cost & {file?: string, number?: number, text?: string, callees?: {name: string, total: number}[], code?: Instruction[]}} ListingLine
 * @typedef {Cost & {bytecode?: boolean, at: number, text: string, comment?: string}} Instruction
 *
 * @typedef {object} Changes
 * @property {string} level
 * @property {number} drift
 * @property {[number, number]} wholes
 * @property {[number, number]} samples
 * @property {{level: string, rows: ChangeRow[], omitted: number}[]} tables
 * @property {{name: string, old: number, new: number}[]} runs
 *
 * @typedef {object} ChangeRow
 * @property {string} name
 * @property {string} object
 * @property {string} [function]
 * @property {number} [program]
 * @property {string} [position]
 * @property {string} [file]
 * @property {number} [number]
 * @property {string} [text]
 * @property {string} [oldText]
 * @property {number} old percent
 * @property {number} new
 * @property {number} noise
 * @property {'grew' | 'shrank' | 'noise'} verdict
 */
