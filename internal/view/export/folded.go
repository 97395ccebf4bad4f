package export

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// WriteFolded writes a line for each distinct stack of an event: the thread's
// name, the frames from the root on, and the number of samples.
func (p *Profile) WriteFolded(w io.Writer, event *Event) error {
	var words []string
	for _, c := range p.Contexts {
		words = append(words, strings.ReplaceAll(foldedWord(c.Thread.Comm), " ", "_"))
	}
	for _, l := range p.Frames {
		words = append(words, foldedWord(frameName(l)))
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(words)))
	labels := make([]int32, len(words))
	for i, word := range words {
		rank, _ := slices.BinarySearch(sorted, word)
		labels[i] = int32(rank)
	}

	out := bufio.NewWriterSize(w, bufferSize)
	var line []byte
	for path := range p.Paths(event, labels[:len(p.Contexts)], labels[len(p.Contexts):]) {
		line = line[:0]
		for _, label := range path.Labels {
			line = append(append(line, sorted[label]...), ';')
		}
		line[len(line)-1] = ' '
		line = append(strconv.AppendUint(line, path.Samples, 10), '\n')
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

const bufferSize = 256 << 10

// foldedWord keeps a name from being read as the format's own syntax: a
// semicolon ends a frame, a leading # starts a comment for some tools, and a
// number after a space is a count.
func foldedWord(name string) string {
	name = strings.ReplaceAll(strings.TrimSpace(safetext.String(name)), ";", ":")
	if space := strings.LastIndexByte(name, ' '); space >= 0 && strings.Trim(name[space+1:], "0123456789.") == "" {
		name = name[:space] + "_" + name[space+1:]
	}
	if strings.HasPrefix(name, "#") {
		name = "_" + name
	}
	return cmp.Or(name, "[unknown]")
}
