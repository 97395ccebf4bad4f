package bpfprog

import (
	"errors"
	"io/fs"
	"math"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func loadKnown(t testing.TB) *ebpf.Collection {
	t.Helper()
	testenv.NeedBPF(t)
	spec, err := programs.Known.Spec()
	must(t, err)
	spec.Maps["next_stage"].Contents = nil
	loaded, err := ebpf.NewCollection(spec)
	must(t, err)
	t.Cleanup(loaded.Close)
	return loaded
}

func TestFetchAndRefresh(t *testing.T) {
	loaded := loadKnown(t)
	var f Fetcher
	var c Catalog
	fetched, types, err := f.Fetch(loaded.Programs["known"].FD())
	must(t, err)
	must(t, errors.Join(c.AddBTF(types.Payload()), c.AddProgram(fetched.Payload())))
	p := c.ByID(fetched.ID)
	if line, _ := p.LineAt(p.Funcs[1].Addr + uint64(p.Funcs[1].Size)/2); p.Name != "known" || line.Number != programs.Known.Line("sub") {
		t.Errorf("the middle of %s's subprogram is %+v", p.Name, line)
	}
	if _, again, err := f.FetchID(p.ID); again != nil || err != nil {
		t.Errorf("fetching again gives BTF %v and error %v", again != nil, err)
	}
	if news := f.Refresh(); news != nil {
		t.Errorf("news although nothing changed: %q", news)
	}

	must(t, loaded.Maps["next_stage"].Put(uint32(0), loaded.Programs["known_tail"]))
	must(t, c.AddProgram(f.Refresh()))
	must(t, loaded.Maps["next_stage"].Delete(uint32(0)))
	if news := f.Refresh(); news != nil {
		t.Errorf("an emptied slot is news: %q", news)
	}
	var calls []TailCall
	for _, m := range p.Maps {
		calls = append(calls, m.TailCalls...)
	}
	if len(calls) != 1 || calls[0].Name != "known_tail" {
		t.Errorf("tail calls: %+v", calls)
	}
	if _, _, err := f.FetchID(math.MaxInt32 - 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a program that is gone gives %v", err)
	}
}

func TestFullMapName(t *testing.T) {
	section := &btf.Datasec{Name: ".maps"}
	for _, name := range []string{"connections_by_address", "sessions_in_use_v4", "sessions_in_use_v6"} {
		section.Vars = append(section.Vars, btf.VarSecinfo{Type: &btf.Var{Name: name, Type: intType}})
	}
	types, _ := sampleBTF(t, 1, le, section)
	for short, want := range map[string]string{
		"connections_by_": "connections_by_address", "sessions_in_use": "sessions_in_use", "connections": "connections",
	} {
		if got := fullMapName(short, types); got != want {
			t.Errorf("%s became %s, want %s", short, got, want)
		}
	}
}

func BenchmarkFetch(b *testing.B) {
	fd := loadKnown(b).Programs["known"].FD()
	for b.Loop() {
		p, _, err := new(Fetcher).Fetch(fd)
		must(b, err)
		p.Payload()
	}
}
