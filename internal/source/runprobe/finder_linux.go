package runprobe

import (
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// All selects every program.
const All = "all"

// selects reports whether a word is the program's name, id, tag or attach point, or the end of that.
func selects(word string, p *bpfprog.Program) bool {
	attach, _, _ := strings.Cut(p.Attach, " +") // the number of further attach points
	return word == All || p.MayBeCalled(word) || word == strconv.Itoa(int(p.ID)) || strings.EqualFold(word, p.TagString()) ||
		word == attach || strings.HasSuffix(attach, "/"+word)
}

// A finder follows which programs are loaded, and where they are attached.
type finder struct {
	fetcher  bpfprog.Fetcher
	catalog  bpfprog.Catalog
	lastID   ebpf.ProgramID
	lastLoad time.Time
	lastLook time.Time // for attach points
}

// findNew adds the programs that were loaded since the last call, and reports whether there were any.
func (f *finder) findNew() (found bool, err error) {
	for {
		id, err := ebpf.ProgramGetNextID(f.lastID)
		if errors.Is(err, fs.ErrNotExist) {
			return found, nil
		} else if err != nil {
			return false, explainPermission(err)
		}
		f.lastID = id
		p, _, err := f.fetcher.FetchID(uint32(id))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return false, err
		}
		if strings.HasPrefix(p.Name, namePrefix) {
			continue
		}
		if err := f.catalog.AddProgram(p.Payload()); err != nil {
			return false, err
		}
		found = true
		f.lastLoad = time.Now()
	}
}

// attachPointsAreDue looks often just after a load, when most programs get attached.
func (f *finder) attachPointsAreDue() bool {
	pause := max(20*time.Millisecond, min(time.Since(f.lastLoad)/2, 2*time.Second))
	return time.Since(f.lastLook) >= pause
}

// findAttachPoints updates the programs in place, and forgets those that are gone.
func (f *finder) findAttachPoints() error {
	f.lastLook = time.Now()
	loaded, err := bpfprog.IDs()
	if err != nil {
		return err
	}
	for _, p := range f.catalog.All() {
		if _, isLoaded := slices.BinarySearch(loaded, p.ID); !isLoaded {
			f.catalog.Forget(p.ID)
		}
	}
	if news := f.fetcher.Refresh(); news != nil {
		return f.catalog.AddProgram(news)
	}
	return nil
}

// tailCalled returns the ids of the programs that are in some program's array of tail calls.
func (f *finder) tailCalled() map[uint32]bool {
	ids := map[uint32]bool{}
	for _, p := range f.catalog.All() {
		for _, m := range p.Maps {
			for _, call := range m.TailCalls {
				ids[call.ProgID] = true
			}
		}
	}
	return ids
}

func explainPermission(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return errors.New("measuring BPF programs needs CAP_SYS_ADMIN; run with sudo")
	}
	return err
}
