package bpfprog

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/cilium/ebpf"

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

func BenchmarkFetch(b *testing.B) {
	fd := loadKnown(b).Programs["known"].FD()
	for b.Loop() {
		p, _, err := new(Fetcher).Fetch(fd)
		must(b, err)
		p.Payload()
	}
}

func TestSpentBudgetDoesNotStopTheLastSearch(t *testing.T) {
	testenv.NeedBPF(t)
	holder := testenv.New(t).StartWorkload("hold", "-n", "1", "-for", "0")
	var f Fetcher
	p, _, err := f.FetchID(holder.Loaded()[0].ID)
	must(t, err)
	f.watch.slowBudget.spend(time.Now().Add(-time.Minute))
	f.RefreshAll()
	if owners := f.OwnersOf(p); !slices.Contains(owners, Owner{PID: holder.PID, Comm: "workload"}) {
		t.Errorf("the owners are %+v", owners)
	}
}
