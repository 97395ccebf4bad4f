// Package stat counts events for commands, processes and CPUs, in perf's
// layouts, and shows how long the single runs of BPF programs take.
package stat
