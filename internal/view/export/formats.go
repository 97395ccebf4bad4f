package export

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Format is a kind of file that a Job can write.
type Format struct {
	Name       string
	Help       string
	Extensions []string // each may be followed by .gz

	OneEvent   bool // it cannot hold several
	Readable   bool // it may be printed on a terminal
	Compressed bool // whatever the file is called

	Detail stacks.Detail
	Timed  bool // it needs each sample's time
	// NestsInlined says that it keeps inlined functions, and lines, within their frame.
	NestsInlined bool

	// Add and Finish, if set, see each sample and each finished recording while its session is at hand.
	Add    func(*stacks.Recording, *resolve.Sample)
	Finish func(*stacks.Recording)
	// Reject, if set, sees the samples that the filter rejects, but that shares are of.
	Reject func(*resolve.Sample)
	Write  func(io.Writer, *Job) error
}

// Formats is a list of formats.
type Formats []*Format

// Builtin has the formats of this package.
var Builtin = Formats{
	{
		Name: "pprof", Help: "for go tool pprof and profile stores", Extensions: []string{".pb", ".pprof", ".prof"},
		Compressed: true, Detail: stacks.ByInstruction, NestsInlined: true, Write: writePprof,
	},
	{
		Name: "folded", Help: "a line for each stack, for flame graph tools", Extensions: []string{".folded", ".collapsed", ".txt"},
		OneEvent: true, Readable: true, Detail: stacks.ByFunction, Write: writeFolded,
	},
	{
		Name: "firefox", Help: "for profiler.firefox.com", Extensions: []string{".json"},
		OneEvent: true, Detail: stacks.ByFunction, Timed: true, Write: writeFirefox,
	},
}

// Names returns the formats' names.
func (list Formats) Names() (names []string) {
	for _, f := range list {
		names = append(names, f.Name)
	}
	return names
}

// String lists the names for a message.
func (list Formats) String() string {
	names := list.Names()
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// Help has a line for each format.
func (list Formats) Help() (text string) {
	for _, f := range list {
		text += fmt.Sprintf("\n  %-8s %s (%s)", f.Name, f.Help, strings.Join(f.Extensions, ", "))
	}
	return text
}

// Choose returns the format with a name or, without one, the format that a file's name implies.
func (list Formats) Choose(name, fileName string) (*Format, error) {
	lower := strings.TrimSuffix(strings.ToLower(fileName), ".gz")
	var usual []string
	for _, f := range list {
		implied := slices.ContainsFunc(f.Extensions, func(extension string) bool { return strings.HasSuffix(lower, extension) })
		if f.Name == name || name == "" && implied {
			return f, nil
		}
		usual = append(usual, f.Extensions[0])
	}
	if name != "" {
		return nil, fmt.Errorf("--format is %v, not %q", list, name)
	}
	return nil, fmt.Errorf("the name %s implies no format; end it in one of %s, or give --format %v", fileName, strings.Join(usual, ", "), list)
}
