package profile

import (
	"cmp"
	"context"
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
	// Inline gives stacks a Frame for each inlined function, which takes reading DWARF.
	Inline bool
	// Live lets go of processes and programs that have ended, so that an
	// endless stream takes flat memory.
	Live bool
}

// A Reader reads a recording once. Only Close may be called from another goroutine.
type Reader struct {
	ctx     context.Context
	input   *input.Input
	session *resolve.Session
	started bool
}

// Open opens a recording or a bundle by name. A recording names files that are then read.
func Open(path string, opts Options) (*Reader, error) {
	return OpenContext(context.Background(), path, opts)
}

// OpenContext is Open with a context for the Reader's whole life. When it is cancelled,
// opening and the loop over Samples end with its error, also while they wait for a pipe.
func OpenContext(ctx context.Context, path string, opts Options) (*Reader, error) {
	return newReader(ctx, func() (*input.Input, error) { return input.Open(path) }, opts)
}

// NewReader reads a recording from r, which it never closes. It waits for the header.
func NewReader(r io.Reader, opts Options) (*Reader, error) {
	return NewReaderContext(context.Background(), r, opts)
}

// NewReaderContext is NewReader with a context, as in [OpenContext]. A call of
// r.Read that is under way at the cancellation is left to end by itself.
func NewReaderContext(ctx context.Context, r io.Reader, opts Options) (*Reader, error) {
	return newReader(ctx, func() (*input.Input, error) { return input.New(r) }, opts)
}

func newReader(ctx context.Context, open func() (*input.Input, error), opts Options) (*Reader, error) {
	in, err := openUntilDone(ctx, open)
	if err != nil {
		return nil, err
	}
	reading := resolve.Options{NoStacks: opts.NoStacks, Live: opts.Live, Inline: resolve.InlineNever, AsRecorded: true}
	if opts.Inline {
		reading.Inline = resolve.InlineAlways
	}
	reading.Kernel.Kallsyms = opts.Kallsyms
	reading.Kernel.Symfs = opts.Symfs
	reading.User.Symfs = opts.Symfs
	session, err := in.LibrarySession(reading)
	if err != nil {
		in.Close()
		return nil, err
	}
	return &Reader{ctx: ctx, input: in, session: session}, nil
}

// openUntilDone does not wait for open once ctx is done, since nothing can interrupt a silent pipe.
func openUntilDone(ctx context.Context, open func() (*input.Input, error)) (*input.Input, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	type result struct {
		in  *input.Input
		err error
	}
	opened := make(chan result)
	go func() {
		in, err := open()
		select {
		case opened <- result{in, err}:
		case <-ctx.Done():
			if err == nil {
				in.Close()
			}
		}
	}()
	select {
	case r := <-opened:
		return r.in, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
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
		defer context.AfterFunc(r.ctx, r.input.CloseRecording)()
		var sample Sample
		err := r.session.Run(resolve.Handler{Sample: func(s *resolve.Sample) error {
			if err := r.ctx.Err(); err != nil {
				return err
			}
			sample.set(s, r.session)
			if !yield(&sample, nil) {
				return errBreak
			}
			return nil
		}})
		if errors.Is(err, errBreak) {
			return
		}
		if err := cmp.Or(r.ctx.Err(), err); err != nil {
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
