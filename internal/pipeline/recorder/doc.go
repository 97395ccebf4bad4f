// Package recorder samples the running system and writes recordings that stand
// alone: to a file, to a series of files, to a stream, or to all at once.
//
// Three stages run apart, so that none can stall the one before it:
//
//	real-time threads take a descriptor for each new BPF program (bpfwatch)
//	the source empties the rings into memory, and the capturer reads what was caught
//	the editor turns that into a batch, which each sink writes
//
// A batch holds whatever names a sample ahead of the sample, so every prefix of
// a recording can be read. A state follows the batches and can start a new file
// at any point.
package recorder
