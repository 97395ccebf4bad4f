// Package stat tests the stat command, beside perf and on BPF programs that time themselves.
package stat
