package usym

import (
	"path"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

func (o *Object) origin(offset uint64) elfobj.Origin {
	addr, mapped := o.file.Address(offset)
	if !mapped {
		return elfobj.Origin{}
	}
	sym, table, _ := o.lookup(addr)
	if table == nil {
		return elfobj.Origin{Name: sym.Name}
	}
	return table.Origin(sym)
}

// StoredName returns the name of the function at a file offset as the file has it, or "".
func (o *Object) StoredName(offset uint64) string { return o.origin(offset).Name }

// Signature returns the name of the function at a file offset with its
// parameters and generic arguments, or "".
func (o *Object) Signature(offset uint64) string {
	if o.finder.opts.NoDemangle {
		return o.StoredName(offset)
	}
	return Signature(o.StoredName(offset))
}

// SourceFile returns the file that tells the static function at an offset from
// its namesakes, such as "util.c", or "net/util.c" if several files have that
// name. It returns "" for other functions, and if the file is unknown.
func (o *Object) SourceFile(offset uint64) string {
	origin := o.origin(offset)
	// A Rust name is unique, and its file is a unit of code generation that changes with each build.
	if !origin.Static || isRust(origin.Name) {
		return ""
	}
	switch origin.File {
	case "go.go", "<artificial>", "ld-temp.o": // Go's linker and link-time optimisers make their names unique
		return ""
	}
	if origin.File != "" && !origin.FileIsShared {
		return origin.File
	}
	frames := o.Lines(offset)
	if len(frames) == 0 || frames[len(frames)-1].File == "" {
		return origin.File
	}
	dir, base := path.Split(frames[len(frames)-1].File)
	switch {
	case origin.File == "":
		return base
	case dir == "" || base != origin.File:
		return origin.File
	}
	return path.Join(path.Base(dir), base)
}
