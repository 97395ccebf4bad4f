// Package demo holds an example BPF program, and a recording of it for those
// who may not load one.
package demo

import (
	_ "embed"
	"errors"
)

// The oldest instruction set, so that any kernel loads it.
//go:generate clang-19 -g -O2 -Wall -Werror -target bpfel -mcpu=v1 -fdebug-compilation-dir=. -c flows.bpf.c -o flows.bpf.o
//go:generate ./make-recording

// ErrNoPrivilege reports that this user may not load or record BPF programs.
var ErrNoPrivilege = errors.New("loading and recording a BPF program needs root")

// ProgramName is the name of the example program.
const ProgramName = "count_flows"

// Recording is what Record wrote on another machine.
//
//go:embed flows.data
var Recording string
