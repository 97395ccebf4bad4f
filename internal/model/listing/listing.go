// Package listing lays samples over code. A Collector counts samples by
// instruction and names the Subjects worth looking at; a Builder turns a subject
// into a Listing of source lines, bytecode and machine instructions; and Rows
// flattens that for display, with the cold stretches folded.
//
// A Listing's code is built once. Update brings its costs up to date cheaply,
// for views that stay open while samples arrive. Text in a Listing comes from
// the recording as it is: escape it for the medium.
package listing

import (
	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Weight is an amount of samples. Shares are computed from Period.
type Weight = resolve.Weight

// Percent returns part as a percentage of whole.
func Percent(part, whole Weight) float64 {
	if whole.Period == 0 {
		return 0
	}
	return 100 * float64(part.Period) / float64(whole.Period)
}

// Cost is what a piece of code took.
type Cost struct {
	Self  Weight // in its own instructions
	Total Weight // with everything that it called
	// Callees divides the rest of Total among the functions that were running,
	// heaviest first.
	Callees []Callee
}

// InlinedSuffix ends the name of a Callee that was inlined at a line.
const InlinedSuffix = " (inlined)"

// Callee is a function that ran on behalf of a call.
type Callee struct {
	Name   string
	Weight Weight
}

// Listing is the annotated code of a BPF program, or of one function.
type Listing struct {
	Subject *Subject
	// Cost is the whole that every share in the listing is a part of. For a
	// program, its subprograms count as Self.
	Cost
	// Hook is the time that the kernel took to get to a whole program and back. It is not part of Cost.
	Hook Weight
	// Runs is what the kernel counted of a program, or nil without run statistics.
	Runs *bpfprog.RunStats
	// Advice names a cheaper hook for a program whose hook took time, or is empty.
	Advice string
	// Recorded is all samples of the event, in any code.
	Recorded Weight
	// HasStacks says that samples had call stacks, so Total can exceed Self.
	HasStacks bool
	// Levels are the levels that exist.
	Levels    Levels
	Functions []*Function
	// Lines has each source line once, with all its code's cost, heaviest first.
	Lines []*Line
	// TailCalls are the programs in the program's arrays, heaviest first. A tail
	// call leaves no frame, so each Weight is all that program's, whoever ran it.
	TailCalls []Callee
	// Notes say what is missing, why, and how to get it.
	Notes []string
	// Mismatch says why none of the session's BPF objects is the program's.
	Mismatch error

	fileNames map[string]string
}

// Function is the code of one function, in address order.
type Function struct {
	Name      string
	Symbol    string // the kernel's name for a BPF function
	Signature string // in C, where BTF gives it
	Addr      uint64 // where it ran, or in user code where it is linked
	Cost
	Blocks []Block
	// Bytecode and Insts are the whole function; its steps hold parts of them.
	Bytecode []Bytecode
	Insts    []Instruction
	// Lines has the function's source lines by file and number, with the call
	// sites of inlined code.
	Lines []*Line

	sources *sourceFiles
	placed  bool // it is known where its blocks start in the machine code
}

// Position is a line of a source file. The zero value is no line.
type Position struct {
	File   string
	Number int
}

// Inline is a call that the compiler inlined.
type Inline = bpfprog.Inline

// Source is where code came from.
type Source struct {
	Position
	Text    string   // as in the file, indentation included; empty if unknown
	Inlines []Inline // the inlined calls around it, innermost first
}

// outermost returns the line of the function itself that the code stands for.
func (s *Source) outermost() Position {
	if n := len(s.Inlines); n > 0 && s.Inlines[n-1].CallLine > 0 {
		return callSite(s.Inlines[n-1])
	}
	return s.Position
}

func callSite(call Inline) Position { return Position{call.CallFile, call.CallLine} }

// Line is a source line with the cost of all its code. Total includes code that
// was inlined at it.
type Line struct {
	Source // with the Inlines of its heaviest code
	Cost
	Function *Function // where its heaviest code is
	Block    *Block    // that code; for a call site, the heaviest code inlined at it
	Spread   bool      // it has samples in other functions too
}

// Block is a run of code from one source line, or from none.
type Block struct {
	Source
	Cost
	Steps []Step

	start uint64 // its offset in the function
}

// Step is a run of bytecode and the machine code that it became. The kernel says
// only where lines start; where the jumps and calls of both correspond, a line
// is cut further at each of them.
type Step struct {
	Cost
	Bytecode []Bytecode
	Insts    []Instruction
}

// NoTarget is the Target of an instruction that does not jump within its function.
const NoTarget = -1

// Bytecode is one BPF instruction.
type Bytecode struct {
	disasm.BPFInsn
	Text     string // in the verifier's syntax
	Comment  string // what its operand stands for
	Target   int    // the slot that it jumps to
	IsTarget bool
}

// Instruction is one machine instruction.
type Instruction struct {
	Offset   uint64 // from the function's start
	Bytes    []byte
	Mnemonic string // with its prefixes; Text starts with it
	Text     string // with a name or an offset for its target
	Comment  string // what its operand stands for
	Flow     disasm.Flow
	// Target is the index in Function.Insts of the instruction that it jumps to.
	Target   int
	IsTarget bool
	// Callee names the function that it calls or jumps to, as Collector.Find takes it.
	Callee string
	Cost

	ref uint64
}
