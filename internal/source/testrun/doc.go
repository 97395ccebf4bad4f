// Package testrun loads BPF objects privately and times their programs with
// BPF_PROG_TEST_RUN. It attaches nothing, pins nothing, and changes no setting.
//
// An Object is a file with the map entries and variables that the user gave. An
// Instance is one load of it, with maps of its own. A Timer runs programs of
// several Instances in turn, in batches short enough for all to meet the same machine.
package testrun
