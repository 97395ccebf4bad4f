//go:build linux

package recorder

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// closingSections gathers what perf looks for at the end of a file.
type closingSections struct {
	objects       map[object]bool
	programs, btf spool
	btfIDs        map[uint32]bool
	first, last   uint64
}

func newClosingSections(path string) *closingSections {
	return &closingSections{
		objects: map[object]bool{}, btfIDs: map[uint32]bool{},
		programs: spool{path: path}, btf: spool{path: path},
	}
}

// A spool keeps the entries of a section in a nameless file beside the
// recording, so that memory stays flat while programs come and go.
type spool struct {
	path  string // of the recording
	file  *files.Pending
	count uint32
	size  int64
}

// add takes an entry if it can. perf also finds entries among the records, so
// past a modest size only those that fit in no record are kept.
func (s *spool) add(entry []byte, onlyHere bool) bool {
	const modest, most = 32 << 20, 128 << 20
	size := s.size + int64(len(entry))
	if size > most || size > modest && !onlyHere {
		return false
	}
	if s.file == nil {
		file, err := files.Create(s.path, files.Options{}) // never committed
		if err != nil {
			return false
		}
		s.file = file
	}
	// On a full disk the recording's own write fails too, and says so.
	if _, err := s.file.WriteAt(entry, s.size); err != nil {
		return false
	}
	s.count, s.size = s.count+1, size
	return true
}

// section returns the count and the entries, or nil, and frees the spool.
func (s *spool) section() []byte {
	if s.file == nil {
		return nil
	}
	defer s.file.Close()
	section := make([]byte, 4+s.size)
	binary.LittleEndian.PutUint32(section, s.count)
	if _, err := s.file.ReadAt(section[4:], 0); err != nil {
		return nil
	}
	return section
}

func (c *closingSections) addSamples(b *batch) {
	c.first, c.last = cmp.Or(c.first, b.first), max(c.last, b.last)
	for _, o := range b.objects {
		c.objects[o.object] = true
	}
}

func (c *closingSections) addTo(h *perffile.Header) {
	le := binary.LittleEndian
	for feature, section := range map[perffile.Feature][]byte{perffile.FeatureBPFProgInfo: c.programs.section(), perffile.FeatureBPFBTF: c.btf.section()} {
		if section != nil {
			h.Features[feature] = section
		}
	}
	h.Features[perffile.FeatureSampleTime] = le.AppendUint64(le.AppendUint64(nil, c.first), c.last)
	var ids []perffile.BuildID
	for o := range c.objects {
		if info := o.Value(); !strings.HasPrefix(info.path, kernelName) {
			ids = append(ids, perffile.BuildID{Mode: info.mode, ID: []byte(info.buildID), Path: info.path})
		}
	}
	slices.SortFunc(ids, func(a, b perffile.BuildID) int {
		return cmp.Or(cmp.Compare(a.Mode, b.Mode), cmp.Compare(a.Path, b.Path))
	})
	h.BuildIDs = append(h.BuildIDs, ids...)
}
