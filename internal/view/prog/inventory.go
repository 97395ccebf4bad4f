package prog

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// LiveSource names where Live finds programs.
const LiveSource = "the running kernel"

// Selector is bpftool's "id N", "tag T" or "name NAME". The zero value selects all.
type Selector struct {
	kind, value string
	id          uint32
}

// ParseSelector takes a selector from the start of args, if there are any.
func ParseSelector(args []string) (s Selector, rest []string, err error) {
	if len(args) == 0 {
		return s, nil, nil
	}
	if s.kind = args[0]; !slices.Contains([]string{"id", "tag", "name"}, s.kind) {
		return s, nil, fmt.Errorf("expected 'id N', 'tag T' or 'name NAME', not %q", s.kind)
	}
	if len(args) < 2 {
		return s, nil, fmt.Errorf("%q needs a value", s.kind)
	}
	switch s.value = args[1]; s.kind {
	case "id":
		id, err := strconv.ParseUint(s.value, 0, 32)
		if err != nil {
			return s, nil, fmt.Errorf("%q is not a program id", s.value)
		}
		s.id = uint32(id)
	case "tag":
		if tag, err := hex.DecodeString(s.value); err != nil || len(tag) != len(bpfprog.Program{}.Tag) {
			return s, nil, fmt.Errorf("%q is not a tag, which has 16 hexadecimal digits", s.value)
		}
	}
	return s, args[2:], nil
}

func (s Selector) selects(p *ProgramDump) bool {
	switch s.kind {
	case "id":
		return p.Info.ID == s.id
	case "tag":
		return strings.EqualFold(p.Info.Tag, s.value)
	case "name":
		return p.Info.Name == s.value || p.Code.Program != nil && p.Code.Program.MayBeCalled(s.value)
	}
	return true
}

// choose returns the selected programs in order of id. source names where they are.
func (s Selector) choose(programs []ProgramDump, source string) ([]ProgramDump, error) {
	programs = slices.DeleteFunc(programs, func(p ProgramDump) bool { return !s.selects(&p) })
	if len(programs) == 0 && !s.SelectsAll() {
		return nil, fmt.Errorf("%s has no program with %s %s", source, s.kind, s.value)
	}
	slices.SortStableFunc(programs, func(a, b ProgramDump) int { return cmp.Compare(a.Info.ID, b.Info.ID) })
	return programs, nil
}

// SelectsAll reports whether no program was named.
func (s Selector) SelectsAll() bool { return s.kind == "" }

func describeProgram(p *bpfprog.Program, arch string, stats bpfprog.RunStats) ProgramDump {
	d := ProgramDump{Info: describe(p), Code: listing.ProgramCode{Program: p}}
	d.Info.Runs, d.Info.RunTime, d.Info.Misses = stats.Runs, stats.RunTime.Nanoseconds(), stats.Misses
	d.Code.Arch, _ = disasm.ParseArch(arch)
	return d
}

// Recorded returns the selected loads of a session that has run, and the programs
// that only the recording's closing section lists. name is the recording's.
func Recorded(session *resolve.Session, selector Selector, name string) ([]ProgramDump, error) {
	loads := slices.Clone(session.Loads())
	announced := map[uint32]bool{}
	for _, load := range loads {
		announced[load.ID] = true
	}
	for _, p := range session.Catalog().All() {
		if !announced[p.ID] {
			loads = append(loads, &resolve.Load{ID: p.ID})
		}
	}
	var programs []ProgramDump
	for _, load := range loads {
		var d ProgramDump
		if p := session.Catalog().ByID(load.ID); p != nil {
			stats, _ := session.Catalog().RunStats(p.ID)
			d = describeProgram(p, session.Header().Arch, stats)
			d.Code.KernelSymbol = listing.KernelSymbols(session, load)
		} else {
			d.Info = ProgramInfo{ID: load.ID, Name: load.Name(), Tag: load.Tag}
		}
		d.Info.LoadTime, d.Info.UnloadTime, d.Info.Samples = load.LoadedAt, load.UnloadedAt, &load.Samples
		if clock := session.Header().Clock; clock != nil && load.LoadedAt != 0 {
			d.Info.LoadedAt = int64(clock.WallTimeNS+load.LoadedAt-clock.ClockNS) / 1e9
		}
		if t := load.Loader; t != nil {
			d.Info.Loader = &ProgramProcess{PID: int(t.PID), Comm: t.KnownComm()}
		}
		programs = append(programs, d)
	}
	return selector.choose(programs, name)
}
