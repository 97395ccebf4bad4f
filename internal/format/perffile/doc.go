// Package perffile reads and writes perf.data: files, pipes, directories and
// their zstd-compressed forms, in both byte orders.
//
// A [Reader] yields records in file order and a [Sorter] puts them in time
// order. A [Writer] keeps its output valid at every moment. The format and its
// private records are described in docs/format.md.
package perffile

// Limits on what a file may claim. All are far above what real recordings hold.
const (
	maxEvents      = 1 << 16
	maxEventIDs    = 1 << 24   // over all events
	maxAttrSize    = 4096      // one page, as in the kernel
	maxSectionSize = 512 << 20 // all feature sections together, or one private payload
	maxDataFiles   = 4096      // in the directory format
)
