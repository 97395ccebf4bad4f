// Package bpfwatch takes hold of each BPF program the moment it is loaded.
//
// A program's id is gone microseconds into its last close, so whoever wants its
// code must get a descriptor before the loader runs again. Each CPU therefore
// has a real-time thread that sleeps on the CPU's side-band ring and preempts
// the loader inside its own bpf system call. The thread stays outside the Go
// scheduler: a goroutine would wait for a processor or for the garbage
// collector, and at real-time priority could spin on a thread that it displaced.
package bpfwatch
