// Package agent profiles without end, and feeds a collector, a directory of
// recordings and a metrics endpoint, in any combination.
//
// It is the ordinary pipeline: the recorder writes the directory's files itself,
// and a stream that a live session reads for the other two.
package agent
