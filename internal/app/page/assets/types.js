// The data that package page puts into the page, whose Go types say more. Times are nanoseconds. A `number`
// that refers to a list is an index, except for programs, owners, listings and maps, which count from 1.

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {[string, string][] | null} facts
 * @property {string[]} filters
 * @property {string[]} notes
 * @property {Frame[]} frames
 * @property {Context[]} contexts
 * @property {Program[]} programs
 * @property {View[]} views
 * @property {Recording} [recording]
 * @property {Changes} [changes]
 *
 * @typedef {object} Frame
 * @property {string} name
 * @property {string} [symbol]
 * @property {string} [object] absent for a frame that is no code
 * @property {number} category other, user, kernel or BPF
 * @property {'process' | 'program' | 'hook' | 'line' | 'idle' | 'wait' | 'cut'} [kind]
 * @property {number} [program]
 * @property {string} [function] of a line
 * @property {boolean} [inlined]
 * @property {string} [why] the cause and cure of what is unknown
 *
 * @typedef {'self' | 'helpers' | 'hook' | 'load'} Part
 * @typedef {{thread: number, program?: number, part?: Part, owner?: number}} Context
 *
 * @typedef {object} Program
 * @property {string} name
 * @property {number} frame
 * @property {string} [type]
 * @property {string} [tag]
 * @property {boolean} [standIn]
 * @property {number[]} [ids]
 * @property {number} [loads]
 * @property {string[]} [attach]
 * @property {number[]} [owners]
 * @property {string} [chain]
 * @property {number} [verifiedInsns]
 * @property {boolean} [hookHoldsRuns]
 * @property {Runs} [runs]
 * @property {[number, number][]} [lives]
 * @property {boolean} [transient]
 *
 * @typedef {{count: number, time: number, steps?: [from: number, to: number, count: number, time: number][]}} Runs
 *
 * @typedef {object} View
 * @property {string} event
 * @property {string} unit
 * @property {boolean} hasStacks
 * @property {string} stacks base64 of gzip; see stacks.go
 * @property {string} [sites] the same, of the paths that sites.go describes
 * @property {[samples: number, period: number][]} [rejected]
 * @property {number} [scale]
 * @property {boolean} [waits]
 * @property {boolean} [wholeMachine]
 * @property {Record<number, 'timed' | 'unknown'>} [sources]
 */

/**
 * @typedef {object} Recording
 * @property {number} duration
 * @property {number} width of a bucket
 * @property {number} buckets
 * @property {string} [start]
 * @property {number} cpus
 * @property {{pid: number, name: string, frame: number, group: number}[]} processes
 * @property {{process: number, tid: number, name: string}[]} threads
 * @property {{pid: number, name: string}[]} owners
 * @property {Runs} capacity
 * @property {boolean} [untimedRuns]
 * @property {Listing[]} listings
 * @property {Spot[]} spots
 * @property {{callee?: string, map?: number, inLock?: boolean}[]} calls
 * @property {BPFMap[]} maps
 *
 * @typedef {{name: string, id?: number, type?: string, memory?: number, capacity?: string}} BPFMap
 * @typedef {{notes: string[], functions: ListingFunction[]}} Listing
 * @typedef {{name: string, signature?: string, lines: ListingLine[]}} ListingFunction
 * @typedef {{file?: string, number?: number, text?: string, inlined?: string, code?: Instruction[]}} ListingLine
 * @typedef {{bytecode?: boolean, at: number, text: string, comment?: string}} Instruction
 *
 * @typedef {object} Spot an index in it is -1 if unknown
 * @property {number} program
 * @property {number} [listing]
 * @property {number} function
 * @property {number} line
 * @property {number} instruction
 * @property {{line: number, callee: string}[]} [through]
 */

/**
 * @typedef {object} Changes
 * @property {string} lead
 * @property {number} drift
 * @property {[number, number]} wholes
 * @property {[number, number]} samples
 * @property {boolean} [relative]
 * @property {ChangeRow} [total]
 * @property {[number, number]} scales
 * @property {number} [percentLimit]
 * @property {string[]} failures
 * @property {ChangeTable[]} tables
 *
 * @typedef {{level: string, unit: string, rows: ChangeRow[], hidden?: number, omitted?: number}} ChangeTable
 *
 * @typedef {object} ChangeRow
 * @property {string} name
 * @property {string} [object]
 * @property {string} [function]
 * @property {number} [program]
 * @property {string} [position]
 * @property {string} [file]
 * @property {number} [number]
 * @property {string} [text]
 * @property {string} [oldText]
 * @property {string} [runs]
 * @property {number} old
 * @property {number} new
 * @property {number} noise
 * @property {'grew' | 'shrank' | 'noise'} verdict
 */

// What the scripts share.

/**
 * @typedef {Node | string} Content
 * @typedef {{samples: number, period: number}} Weight
 * @typedef {{period: Float64Array, samples: Float64Array}} Weights by path
 * @typedef {{period: number, other: number}} Sides a period, and that on the other side of a comparison
 * @typedef {{title: string, content: Content[]}} PanelContent
 */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string} value what it sorts by
 * @property {(row: Row) => Content | Content[]} [cell] by default the value as text
 * @property {string} [style] classes: `number` for figures, and `wide` for a column that a phone leaves out
 * @property {string} [help]
 */

/**
 * @typedef {object} Table
 * @property {string} id
 * @property {string} title
 * @property {(search: import('./search.js').Search) => {count: number, content: Content[]}} build makes it of the rows that a search finds
 *
 * @typedef {object} Story what differs between the page of a profile and that of a comparison
 * @property {import('./samples.js').Samples} stacks
 * @property {Weights} weights
 * @property {Weights | null} other
 * @property {boolean} startsWithBPF
 * @property {string} lead the id of the table that opens
 * @property {string} searched the id of the table that a search tries first
 * @property {(state: import('./state.js').State) => boolean} select weighs the stacks anew, and says whether their labels changed too
 * @property {() => Content[]} answer
 * @property {() => Table[]} tables
 * @property {(program: number, functionName: string) => PanelContent} source
 * @property {(sides: Sides) => string} figure
 * @property {(node: import('./tree.js').TreeNode, tree: import('./tree.js').Tree, palette: import('./palette.js').Palette) => string} color
 * @property {(sides: Sides) => string} suffix what follows a frame's name where there is room
 * @property {(node: import('./tree.js').TreeNode, tree: import('./tree.js').Tree) => string[]} describe
 * @property {() => void} draw
 */
