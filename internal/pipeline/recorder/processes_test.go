//go:build linux

package recorder

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

var testEvent = &perffile.Event{Attr: perffile.Attr{Flags: perffile.FlagSampleIDAll, SampleType: perffile.SampleTID | perffile.SampleTime}}

// A page is what a process has at one address.
type page struct {
	Path   string
	Offset uint64
}

func pagesOf(s *state) map[int32]map[uint64]page {
	all := map[int32]map[uint64]page{}
	for pid, p := range s.processes.byPID {
		all[pid] = map[uint64]page{}
		for _, m := range p.mappings {
			for addr := m.start; addr < m.end; addr++ {
				all[pid][addr] = page{m.object.Value().path, m.offset + addr - m.start}
			}
		}
	}
	return all
}

// A file that starts in the middle of a recording must know the living processes, and only those.
func TestOpeningRestatesTheProcesses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, model := newState(testEvent, true), map[int32]map[uint64]page{}
		var sideBand []byte
		var id perffile.SampleID
		for step := range rapid.IntRange(1, 60).Draw(t, "steps") {
			pid := rapid.Int32Range(1, 4).Draw(t, "pid")
			action := rapid.SampledFrom([]string{"mmap", "mmap", "fork", "exec", "exit", "round"}).Draw(t, "action")
			switch child := pid%4 + 1; {
			case model[pid] == nil || action == "exec":
				model[pid] = map[uint64]page{}
				sideBand = perffile.Comm{PID: pid, TID: pid, Name: "new", Exec: true}.Append(sideBand, testEvent, id)
			case action == "mmap":
				m := perffile.Mmap{PID: pid, Addr: rapid.Uint64Max(20).Draw(t, "addr"), Len: rapid.Uint64Range(1, 9).Draw(t, "len"), Offset: 100, Path: fmt.Sprint(step)}
				for i := range m.Len {
					model[pid][m.Addr+i] = page{m.Path, m.Offset + i}
				}
				sideBand = m.Append(sideBand, testEvent, id)
			case action == "fork":
				model[child] = maps.Clone(model[pid])
				sideBand = perffile.Task{PID: child, TID: child, ParentPID: pid, ParentTID: pid}.Append(sideBand, testEvent, id)
			case action == "exit":
				delete(model, pid)
				sideBand = perffile.Task{Exit: true, PID: pid, TID: pid}.Append(sideBand, testEvent, id)
			default:
				s.apply(&batch{sideBand: sideBand})
				sideBand = nil
			}
		}
		s.apply(&batch{sideBand: sideBand})
		s.apply(&batch{})
		fresh := newState(testEvent, true)
		fresh.apply(s.opening())
		if diff := cmp.Diff(model, pagesOf(fresh)); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	})
}

func TestParseMapsLine(t *testing.T) {
	got, ok := parseMapsLine("7f00-8f00 r-xs 00002000 fe:01 1234      /a b\\012c (deleted)\n")
	want := perffile.Mmap{
		Mode: perffile.ModeUser, Addr: 0x7f00, Len: 0x1000, Offset: 0x2000, Major: 0xfe, Minor: 1, Inode: 1234,
		Prot: perffile.ProtRead | perffile.ProtExec, Flags: perffile.MapShared, Path: "/a b\nc (deleted)",
	}
	if diff := cmp.Diff(want, got); !ok || diff != "" {
		t.Errorf("ok = %v (-want +got):\n%s", ok, diff)
	}
	for _, line := range []string{"1000-2000 rwxp 00000000 00:00 0 \n", "1000-2000 rwxp 00000000 00:00 0    [anon:v8]"} {
		if got, ok := parseMapsLine(line); !ok || got.Path != "//anon" {
			t.Errorf("%q: got %+v", line, got)
		}
	}
}

func FuzzParseMapsLine(f *testing.F) {
	f.Add("7f00-8f00 r-xp 00002000 fe:01 1234      /usr/lib/libc.so.6\n")
	f.Add("0-1 ---p 0 0:0 0 /" + strings.Repeat("a", maxPath))
	f.Fuzz(func(t *testing.T, line string) {
		if m, ok := parseMapsLine(line); ok {
			if _, rest, whole := perffile.SplitRecord(m.Append(nil, testEvent, perffile.SampleID{})); !whole || len(rest) > 0 || m.Len == 0 {
				t.Fatalf("%+v makes no record", m)
			}
		}
	})
}
