// Package programs holds the BPF objects that the workload runs, and the truth about
// them that tests compare with.
package programs

import (
	"bytes"
	"embed"
	"fmt"
	"strings"

	"github.com/cilium/ebpf"
)

//go:generate ./compile
//go:embed *.bpf.o *.bpf.c
var files embed.FS

// Object names a BPF object, built with BTF and DWARF.
type Object string

// The objects. Each one's markers are the "// @name" comments in its source.
const (
	// Known has the tc program "known", its subprogram "known_sub", the inlined
	// "known_inlined", and "known_tail", which it reaches by a tail call.
	Known Object = "known"
	// Rebuilt is Known with its lines moved down and the loop at "warm" doubled.
	Rebuilt Object = "rebuilt"
	// Split has "split" and "split_sub", which share their time as SplitShares says.
	Split Object = "split"
	// Brief has "brief", which the workload loads as brief_0, brief_1 and so on.
	Brief Object = "brief"
	// Big has "big" and "big_sub". Its code and its BTF each exceed 64 KB.
	Big Object = "big"
	// Hooks has on_kprobe, on_fentry, on_tracepoint, on_tc and on_xdp.
	Hooks Object = "hooks"
)

// rebuiltShift is the number of lines that the compile script adds to Rebuilt.
const rebuiltShift = 3

// Share is the part of a program's time that one line takes, callees included.
type Share struct {
	Marker   string
	Fraction float64
}

// SplitShares is how Split divides its time, in the order of its "part" variable.
var SplitShares = []Share{{"major", 0.4}, {"call_sub", 0.3}, {"helper", 0.2}, {"minor", 0.1}}

// ELF returns the object file.
func (o Object) ELF() []byte {
	return mustRead(string(o) + ".bpf.o")
}

// Spec parses the object file.
func (o Object) Spec() (*ebpf.CollectionSpec, error) {
	return ebpf.LoadCollectionSpecFromReader(bytes.NewReader(o.ELF()))
}

// File returns the base name of the object's source file.
func (o Object) File() string {
	if o == Rebuilt {
		o = Known
	}
	return string(o) + ".bpf.c"
}

// Line returns the number of the source line with a marker. It panics if there is none.
func (o Object) Line(marker string) int {
	if o == Rebuilt {
		return Known.Line(marker) + rebuiltShift
	}
	before, _, found := strings.Cut(string(mustRead(o.File())), "// @"+marker+"\n")
	if !found {
		panic(fmt.Sprintf("%s has no marker %q", o.File(), marker))
	}
	return strings.Count(before, "\n") + 1
}

// Position returns "file.c:NN" for the line with a marker.
func (o Object) Position(marker string) string {
	return fmt.Sprintf("%s:%d", o.File(), o.Line(marker))
}

func mustRead(name string) []byte {
	b, err := files.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return b
}
