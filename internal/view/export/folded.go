package export

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
)

// writeFolded writes a line for each distinct stack: the thread's name, the frames from the root
// on, and its period in units of the event's grain. With equal periods that is its number of samples.
func writeFolded(w io.Writer, job *Job) error {
	p, event := &job.Profile, job.Chosen[0]
	var words []string
	for _, c := range p.Contexts {
		words = append(words, strings.ReplaceAll(foldedWord(c.Thread.Comm), " ", "_"))
	}
	for _, name := range frameNames(p.Frames) {
		words = append(words, foldedWord(name))
	}
	sorted := slices.Compact(slices.Sorted(slices.Values(words)))
	labels := make([]int32, len(words))
	for i, word := range words {
		rank, _ := slices.BinarySearch(sorted, word)
		labels[i] = int32(rank)
	}

	out := bufio.NewWriterSize(w, bufferSize)
	var line []byte
	for path := range calltree.Paths(p, event, labels[:len(p.Contexts)], labels[len(p.Contexts):]) {
		line = line[:0]
		for _, label := range path.Labels {
			line = append(append(line, sorted[label]...), ';')
		}
		line[len(line)-1] = ' '
		count := path.Samples
		if event.Grain > 0 {
			count = path.Period / event.Grain
		}
		line = append(strconv.AppendUint(line, count, 10), '\n')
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
