package prog

import (
	"errors"
	"io/fs"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

// Live reads the selected programs from the kernel the way the recorder does, and
// through the same encoding. withCallees names what their code calls, or tells warn why not.
func Live(selector Selector, withCallees bool, warn func(string)) ([]ProgramDump, error) {
	var symbols bpfprog.KernelSymbols
	if withCallees {
		var err error
		symbols, err = liveKernelSymbols()
		if err != nil && !errors.Is(err, kernelsym.ErrHidden) {
			warn("helpers are not named: " + err.Error())
		}
	}
	catalog, err := fetchCatalog(selector, symbols)
	if errors.Is(err, fs.ErrPermission) {
		return nil, errors.New("reading the kernel's BPF programs needs CAP_SYS_ADMIN: run with sudo, or read a recording with -i")
	} else if err != nil {
		return nil, err
	}
	boot := time.Now().Add(-time.Duration(perfevent.Now(unix.CLOCK_BOOTTIME)))
	var programs []ProgramDump
	for _, p := range catalog.All() {
		d := describeProgram(p, runtime.GOARCH, p.RunStatsAtFetch())
		d.Info.LoadedAt = boot.Add(p.LoadTime).Unix()
		programs = append(programs, d)
	}
	return selector.choose(programs, LiveSource)
}

func fetchCatalog(selector Selector, symbols bpfprog.KernelSymbols) (*bpfprog.Catalog, error) {
	ids := []uint32{selector.id}
	if selector.kind != "id" {
		var err error
		if ids, err = bpfprog.IDs(); err != nil {
			return nil, err
		}
	}
	var fetcher bpfprog.Fetcher
	var catalog bpfprog.Catalog
	for _, id := range ids {
		p, btf, err := fetcher.FetchID(id)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if symbols.NameAt != nil {
			fetcher.NameCallees(p, symbols)
		}
		if btf != nil {
			err = catalog.AddBTF(btf.Payload())
		}
		if err = errors.Join(err, catalog.AddProgram(p.Payload())); err != nil {
			return nil, err
		}
	}
	if news := fetcher.RefreshAll(); news != nil {
		return &catalog, catalog.AddProgram(news)
	}
	return &catalog, nil
}

func liveKernelSymbols() (bpfprog.KernelSymbols, error) {
	table, err := kernelsym.LoadKallsyms(kernelsym.LiveKallsyms)
	if err != nil {
		return bpfprog.KernelSymbols{}, err
	}
	base, _ := table.Address("__bpf_call_base")
	return bpfprog.KernelSymbols{CallBase: base, NameAt: func(addr uint64) (string, bool) {
		if symbol, ok := table.Lookup(addr); ok && symbol.Addr == addr {
			return symbol.Name, true
		}
		return "", false
	}}, nil
}
