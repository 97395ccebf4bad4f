// Package ksym names kernel addresses, down to the source line in BPF programs.
//
// The kernel gives a BPF program's memory to another within milliseconds of its
// unload, so an address means something only together with a time. A [Table]
// answers for a recording, on any system. On Linux, a Follower answers for the
// running kernel.
package ksym

import (
	"strings"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// A Symbol is the function at an address. It is the caller's to keep.
type Symbol struct {
	// Name is the kernel's: bpf_prog_<tag>_<name> for a function of a BPF program.
	Name string
	// Function is the name in the source, which differs from Name in BPF programs.
	Function string
	// Module is "" for the kernel itself, and "bpf" for programs and trampolines.
	Module     string
	Addr, Size uint64
	// Line is the position of the address. It is known in BPF programs that
	// have BTF, and in the kernel where its vmlinux is installed with DWARF.
	Line Line
	// Program is the BPF program that the function is part of, or nil.
	Program *Program
}

// A Line is a position in source code. The zero value means unknown.
type Line struct {
	File   string
	Number int
	Text   string // only BPF programs carry it
}

// A Program is one load of a BPF program.
type Program struct {
	ID   uint32 // 0 if unknown
	Name string
	Tag  string // 16 hexadecimal digits
	// Type, such as "xdp", and Attach, such as "kprobe/tcp_sendmsg", are "" if unknown.
	Type, Attach string
	// LoadedAt is 0 for a program that was there from the start, and
	// UnloadedAt for one that was not seen to go.
	LoadedAt, UnloadedAt uint64
}

func programOf(load *resolve.Load) Program {
	return Program{
		ID: load.ID, Name: load.Name(), Tag: load.Tag, Type: load.Type(), Attach: load.Attach(),
		LoadedAt: load.LoadedAt, UnloadedAt: load.UnloadedAt,
	}
}

func symbolOf(l *resolve.Location) Symbol {
	f := l.Function
	s := Symbol{Name: f.Name, Function: f.ShortName(), Addr: f.Start, Size: f.Size}
	if l.Object.Name != "[kernel.kallsyms]" {
		s.Module = strings.Trim(l.Object.Name, "[]")
	}
	if line, ok := l.Line(); ok {
		s.Line = Line{line.File, line.Number, line.Text}
	}
	if l.Object.Load != nil {
		s.Program = new(programOf(l.Object.Load))
	}
	return s
}
