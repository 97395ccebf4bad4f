// Package bundle decides what goes into a bundle: a recording, and the files that name its samples.
package bundle

import (
	"io"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/archive"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

// Options says what to pack.
type Options struct {
	Kernel kernelsym.Options // as the session has them; the files that they name are packed
	// KeepStackMemory packs the recording as it is. Stack memory holds a process's environment and other secrets.
	KeepStackMemory bool
}

// Contents is what a bundle is made of.
type Contents struct {
	opts    Options
	session *resolve.Session
	sampled *Sampled
	stacks  *unwoundStacks // nil if the recording is packed as it is
}

// Gather reads the recording of a session, which must not be a pipe.
func Gather(session *resolve.Session, run Run, opts Options) (*Contents, error) {
	if opts.Kernel.IgnoreVmlinux {
		opts.Kernel.Vmlinux = ""
	}
	c := &Contents{opts: opts, session: session}
	stacks := newUnwoundStacks()
	if !opts.KeepStackMemory {
		session.OnUnwound(stacks.add)
	}
	var err error
	c.sampled, err = ReadSampled(run)
	if err != nil {
		return nil, err
	}
	for _, l := range c.sampled.locations {
		if l.Object.Kind == resolve.KindUser {
			l.Lines() // which finds the split DWARF that is needed
		}
	}
	// Only now are all events known, since a stream may add some.
	if !opts.KeepStackMemory && session.Header().HasStackMemory() {
		c.stacks = stacks
	}
	if opts.Kernel.Vmlinux != "" {
		err = checkVmlinux(opts.Kernel.Vmlinux, c.sampled.Objects)
	}
	return c, err
}

// DropsStackMemory reports whether the bundle has unwound stacks in place of the recording's stack memory.
func (c *Contents) DropsStackMemory() bool { return c.stacks != nil }

// Write writes the bundle. It returns for how many binaries, modules and other code it found files.
func (c *Contents) Write(out io.Writer) (packed int, err error) {
	recording := c.session.Reader().Stored()
	if c.stacks != nil {
		recording, err = c.stacks.replaceMemory(recording, c.session.UnwindNotes())
		if err != nil {
			return 0, err
		}
		defer recording.Close()
	}
	w := archive.NewWriter(out)
	w.AddRecording(recording)
	if given := c.opts.Kernel.Kallsyms; given != "" {
		text, err := readAll(given)
		if err != nil {
			return 0, err
		}
		w.AddText(string(archive.Kallsyms), text)
		packed++
	}
	if given := c.opts.Kernel.Vmlinux; given != "" {
		w.AddFile(string(archive.Vmlinux), given)
		packed++
	}
	for _, o := range c.sampled.Objects {
		if c.addUserCode(w, o) || c.addKernelCode(w, o) {
			packed++
		}
	}
	return packed, w.Close()
}

func (c *Contents) addUserCode(w *archive.Writer, o *resolve.Object) bool {
	if binary := o.Binary(); binary != nil {
		w.AddBinary(o.BinaryRef(), binary)
		addFiles(w, binary.SplitFiles(o.BinaryRef()))
		return true
	}
	generated := o.GeneratedFiles()
	addFiles(w, generated)
	return len(generated) > 0
}

func addFiles(w *archive.Writer, pathsByName map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(pathsByName)) {
		w.AddFile(name, pathsByName[name])
	}
}

func (c *Contents) addKernelCode(w *archive.Writer, o *resolve.Object) bool {
	if file := c.session.ModuleFile(o); file != nil {
		w.AddModule(o.Path, file)
		return true
	}
	// Our own recordings carry the kernel symbols that they use.
	if o.Name != kernelObject || c.session.Header().Native || c.opts.Kernel.Kallsyms != "" {
		return false
	}
	text := kallsymsOf(o.BuildID, c.opts.Kernel.CacheDirs)
	if text != "" {
		w.AddKallsyms(o.BuildID, text)
	}
	return text != ""
}
