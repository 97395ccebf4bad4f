package profile

import (
	"errors"
	"io"
	"iter"

	"github.com/bpfprof/bpfprof/internal/pipeline/input"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Options configure a [Reader], which uses no network. It looks for binaries at
// their recorded paths and in the build-id cache, ~/.debug.
type Options struct {
	Kallsyms string // a copy of the recorded machine's /proc/kallsyms
	Symfs    string // a directory that stands for the recorded machine's root
	// NoStacks leaves only the innermost frame, which is much faster. Sample.Program is still set.
	NoStacks bool
	// Live lets go of processes and programs that have ended, so that an
	// endless stream takes flat memory.
	Live bool
}

// A Reader reads a recording once. Only Close may be called from another goroutine.
type Reader struct {
	input   *input.Input
	session *resolve.Session
	started bool
}

// Open opens a recording or a bundle by name. A recording names files that are then read.
func Open(path string, opts Options) (*Reader, error) {
	in, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	return newReader(in, opts)
}

// NewReader reads a recording from r, which it never closes. It waits for the header.
func NewReader(r io.Reader, opts Options) (*Reader, error) {
	in, err := input.New(r)
	if err != nil {
		return nil, err
	}
	return newReader(in, opts)
}

func newReader(in *input.Input, opts Options) (*Reader, error) {
	o := resolve.Options{NoStacks: opts.NoStacks, Live: opts.Live, Inline: resolve.InlineNever, AsRecorded: true}
	o.Kernel.Kallsyms, o.Kernel.Symfs, o.User.Symfs = opts.Kallsyms, opts.Symfs, opts.Symfs
	session, err := in.LibrarySession(o)
	if err != nil {
		in.Close()
		return nil, err
	}
	return &Reader{input: in, session: session}, nil
}

var (
	errBreak   = errors.New("the loop was left")
	errStarted = errors.New("the samples of a Reader can be read only once")
)

// Samples yields the samples in time order, and can be looped over once.
//
// An error ends the loop. Damage is one only if no sample came before it;
// otherwise Notes tells of it.
func (r *Reader) Samples() iter.Seq2[*Sample, error] {
	return func(yield func(*Sample, error) bool) {
		if r.started {
			yield(nil, errStarted)
			return
		}
		r.started = true
		var sample Sample
		err := r.session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
			if sample.set(s); !yield(&sample, nil) {
				return errBreak
			}
			return nil
		}})
		if err != nil && !errors.Is(err, errBreak) {
			yield(nil, err)
		}
	}
}

// Notes says what was lost, or has no name, in the part read so far, each with
// its cause and its cure. Show them to the user.
func (r *Reader) Notes() []string { return r.session.Notes() }

// Close releases the recording, and ends a loop that waits for a pipe. It returns nil.
func (r *Reader) Close() error {
	r.input.Close()
	return nil
}
