// Package consumers holds the tests in which other projects' programs read
// what bpfprof writes. It is a module of its own, so that their dependencies
// never reach the users of bpfprof's packages.
package consumers
