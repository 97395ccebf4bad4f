package resolve

import (
	"cmp"

	"github.com/bpfprof/bpfprof/internal/source/usym"
)

// binary returns the file whose symbol table names f, or nil.
func (f *Function) binary() *usym.Object {
	if f.Inlined || f.Object == nil {
		return nil
	}
	return f.Object.Binary()
}

// Symbol returns the name as the file stores it, which is mangled in C++ and
// Rust. It is Name where there is no other.
func (f *Function) Symbol() string {
	if file := f.binary(); file != nil {
		return cmp.Or(file.StoredName(f.Start), f.Name)
	}
	return f.Name
}

// Signature returns Name with parameters and generic arguments, where the symbol has them.
func (f *Function) Signature() string {
	if file := f.binary(); file != nil {
		return cmp.Or(file.Signature(f.Start), f.Name)
	}
	return f.Name
}

// SourceFile returns the file that tells a static function from its namesakes.
// It returns "" for other functions, and if the file is unknown.
func (f *Function) SourceFile() string {
	if file := f.binary(); file != nil {
		return file.SourceFile(f.Start)
	}
	return ""
}

// FileOffset returns where the location lies in its binary, if it is in a mapped file.
func (l *Location) FileOffset() (offset uint64, ok bool) {
	if _, isFile := l.Object.source.(*fileSource); !isFile {
		return 0, false
	}
	return l.Addr, true
}

// LinkedAddress returns the address that objdump and addr2line know the location
// by. It needs the binary.
func (l *Location) LinkedAddress() (addr uint64, ok bool) {
	if file := l.Object.Binary(); file != nil {
		return file.Address(l.Addr)
	}
	return 0, false
}
