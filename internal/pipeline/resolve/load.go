package resolve

import (
	"cmp"
	"encoding/hex"
	"strings"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// Load is one load of a BPF program. Copies of a program share name and tag,
// and later programs may get its addresses, but never its Load.
type Load struct {
	ID  uint32 // 0 if only a symbol told of the program
	Tag string
	// Serial tells the Loads of a Session apart. It is never 0.
	Serial uint32
	// LoadedAt is 0 for a program that was there before the recording, and
	// UnloadedAt for one that outlived it.
	LoadedAt, UnloadedAt uint64
	Loader               *Thread     // nil if it was there before
	Functions            []*Function // the main function first; none if interpreted
	// Samples counts those that had this Load, filtered or not.
	Samples uint64

	catalog *bpfprog.Catalog
	program *bpfprog.Program
	standIn standIn
	// hooks are the kinds that it is on, and placed says that its attach points tell where.
	hooks   hookSet
	placed  bool
	filedAs string // its Attach when hooks was set
	running bool   // a sample has been in it, or in a hook that must be its own
	onARM   bool
	// selected caches whether the filter wants this load, once judged.
	judged, selected bool
}

// Program returns the program's code and lines, or nil if the recording lacks them.
func (l *Load) Program() *bpfprog.Program {
	if l.program == nil && l.ID != 0 && l.catalog != nil {
		l.program = l.catalog.ByID(l.ID)
	}
	return l.program
}

// Name returns the program's name or, for one that has none, the kernel's symbol.
func (l *Load) Name() string {
	name := l.standIn.name
	if p := l.Program(); p != nil {
		name = p.Name
	} else if len(l.Functions) > 0 {
		_, name, _ = SplitBPFSymbol(l.Functions[0].Name)
	}
	return cmp.Or(name, bpfSymbolPrefix+l.Tag)
}

// Type returns the program's type, or "" if unknown.
func (l *Load) Type() string {
	if p := l.Program(); p != nil {
		return p.Type.String()
	}
	return l.standIn.kind
}

// Attach returns the program's attach point, or "" if unknown.
func (l *Load) Attach() string {
	if p := l.Program(); p != nil {
		return p.Attach
	}
	return ""
}

const (
	bpfSymbolPrefix = "bpf_prog_"
	tagLength       = 16
)

// SplitBPFSymbol takes "bpf_prog_<tag>[_<name>]" apart. Many ordinary kernel
// functions have the same prefix; for those it reports false.
func SplitBPFSymbol(symbol string) (tag, name string, ok bool) {
	rest, ok := strings.CutPrefix(symbol, bpfSymbolPrefix)
	tag, name, _ = strings.Cut(rest, "_")
	if _, err := hex.DecodeString(tag); !ok || len(tag) != tagLength || err != nil {
		return "", "", false
	}
	return tag, name, true
}

// ShortName returns the name in the source for a BPF function that has one, and otherwise Name.
func (f *Function) ShortName() string {
	if _, name, _ := SplitBPFSymbol(f.Name); name != "" && f.Object.Kind == KindBPF {
		return name
	}
	return f.Name
}
