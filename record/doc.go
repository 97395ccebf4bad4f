// Package record samples a command, processes or the whole machine into a
// perf.data file or stream, as bpfprof record does. The recording holds the code
// and source lines of every BPF program that ran, and the kernel symbols that
// its samples use.
//
// It works on Linux only. An ordinary user can record their own user code; BPF
// programs and the kernel need root, or CAP_SYS_ADMIN and CAP_SYSLOG.
package record
