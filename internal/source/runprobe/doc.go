// Package runprobe times each run of loaded BPF programs, with fentry and fexit
// programs that it assembles itself. Descriptors alone keep those attached, so
// nothing outlives the process.
//
// A run may be interrupted, preempted or asleep while others of the same program
// start on its CPU. So the entry probe files its start time under the address of
// its context, which lies in the trampoline's stack frame: the exit probe of the
// same run gets the same address, and no other run in progress has it. The kernel
// keeps a run on one CPU, so all tables are per CPU and need no lock.
package runprobe
