//go:build linux

package recorder

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"syscall"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/source/bpfobj"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// maxLoaderBinaries bounds the binaries whose embedded objects are kept.
const maxLoaderBinaries = 16

// An objectFinder finds the objects that programs were loaded from, so that the
// recording can name their inlined functions.
type objectFinder struct {
	given   []*bpfobj.Object
	command *exec.Cmd // nil without one
	unasked bool      // also look among the command's arguments and in loaders' binaries

	arguments []*bpfobj.Object
	embedded  map[binaryVersion][]*bpfobj.Object
	byOwner   map[int][]*bpfobj.Object // by pid, for one batch of programs
	// mismatches says why a given object does not fit a program of which it has
	// the name. The entry is nil for good once it has fitted one.
	mismatches map[*bpfobj.Object]error
}

type binaryVersion struct {
	device, inode uint64
	modified      int64
}

// newObjectFinder reads the command's objects at once, while they are as it will find them.
func newObjectFinder(given []*bpfobj.Object, command *exec.Cmd, unasked bool) *objectFinder {
	f := &objectFinder{
		given: given, command: command, unasked: unasked,
		embedded: map[binaryVersion][]*bpfobj.Object{}, byOwner: map[int][]*bpfobj.Object{}, mismatches: map[*bpfobj.Object]error{},
	}
	if unasked && command != nil {
		f.arguments = bpfobj.AmongArguments(command.Args)
	}
	return f
}

// explain gives a program its origins, if its objects are found.
func (f *objectFinder) explain(p *bpfprog.Program, owners []bpfprog.Owner) {
	if origins, _ := p.Origins(); origins != nil {
		return
	}
	if !p.HasLineInfo() || p.BTF() == nil || f.explainByGiven(p) {
		return
	}
	// Without bytecode, a match of the lines alone is not sure enough.
	if !f.unasked || p.Bytecode == nil {
		return
	}
	objects := f.arguments
	if !slices.ContainsFunc(objects, func(o *bpfobj.Object) bool { return o.MayHave(p) }) {
		objects = f.inLoader(owners)
	}
	if !slices.ContainsFunc(objects, func(o *bpfobj.Object) bool { return o.MayHave(p) }) {
		return
	}
	if origins, _, err := bpfobj.Explain(p, objects); err == nil {
		p.SetOrigins(origins)
	}
}

func (f *objectFinder) explainByGiven(p *bpfprog.Program) bool {
	if !slices.ContainsFunc(f.given, func(o *bpfobj.Object) bool { return o.MayHave(p) }) {
		return false
	}
	origins, used, err := bpfobj.Explain(p, f.given)
	for _, o := range f.given {
		if _, judged := f.mismatches[o]; slices.Contains(used, o) || err != nil && !judged && o.MayHave(p) {
			f.mismatches[o] = err
		}
	}
	if err != nil || len(origins.WithoutDWARF) == len(used) {
		return false
	}
	p.SetOrigins(origins)
	return true
}

// inLoader returns the objects in the binary of a program's owner or, if that has ended, of the command.
func (f *objectFinder) inLoader(owners []bpfprog.Owner) []*bpfobj.Object {
	var pid int
	if len(owners) > 0 {
		pid = owners[0].PID
	}
	objects, searched := f.byOwner[pid]
	if searched {
		return objects
	}
	objects, err := f.inBinary(procPath(pid, "exe"))
	if err != nil && f.command != nil {
		objects, _ = f.inBinary(f.command.Path) // without them, inlined functions stay unnamed
	}
	f.byOwner[pid] = objects
	return objects
}

// forgetOwners ends a batch, after which a pid may stand for another binary.
func (f *objectFinder) forgetOwners() { clear(f.byOwner) }

func (f *objectFinder) inBinary(path string) ([]*bpfobj.Object, error) {
	binary, err := files.Open(path)
	if err != nil {
		return nil, err
	}
	defer binary.Close()
	var status syscall.Stat_t
	if err := syscall.Fstat(int(binary.Fd()), &status); err != nil {
		return nil, err
	}
	version := binaryVersion{status.Dev, status.Ino, status.Mtim.Nano()}
	if _, searched := f.embedded[version]; !searched {
		if len(f.embedded) == maxLoaderBinaries {
			clear(f.embedded)
		}
		f.embedded[version] = bpfobj.Embedded(binary)
	}
	return f.embedded[version], nil
}

// unused says of each given object that told nothing, why.
func (f *objectFinder) unused() []string {
	var notes []string
	for _, o := range f.given {
		mismatch, judged := f.mismatches[o]
		switch {
		case !judged || mismatch != nil:
			reason := cmp.Or(mismatch, fmt.Errorf("no recorded program was loaded from %s", o.Path))
			notes = append(notes, "--bpf-object: "+reason.Error())
		case !o.HasDWARF:
			notes = append(notes, bpfobj.NoDWARFNote(o.Path))
		}
	}
	return notes
}
