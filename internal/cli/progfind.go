package cli

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/view/prog"
)

// progSelector is bpftool's "id N", "tag T" or "name NAME". The zero value selects all.
type progSelector struct {
	kind, value string
	id          uint32
}

func parseProgSelector(args []string) (s progSelector, rest []string, err error) {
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

func (s progSelector) selects(p *prog.ProgramDump) bool {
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

func (f *progFlags) sourceName() string {
	switch f.in.path {
	case "":
		return "the running kernel"
	case standardStream:
		return "the recording"
	}
	return f.in.path
}

// find returns the selected programs in order of id. They can be used until done is called.
func (f *progFlags) find(cmd *cobra.Command, selector progSelector, forDump bool) (programs []prog.ProgramDump, done func(), err error) {
	done = func() {}
	if f.in.path == "" {
		// Other data is left alone: it may be a list of ids that a shell loop is reading.
		if state := awaitStdin(f.in.std.in); state == stdinRecording || state == stdinFilled && pipeHoldsRecording() {
			f.in.path = standardStream
		} else {
			state.sayPassedOver(f.in.std, f.sourceName())
		}
	}
	if f.in.path == "" {
		if name := firstGiven(cmd.Flags(), append([]string{"force"}, symbolFlagNames...)...); name != "" {
			return nil, nil, fmt.Errorf("--%s is for a recording, not for the running kernel; name one with -i", name)
		}
		programs, err = livePrograms(cmd.ErrOrStderr(), selector, forDump)
	} else {
		var r *recording
		if r, err = f.in.open(resolve.Options{NoStacks: true}); err != nil {
			return nil, nil, err
		}
		done, err = r.close, r.run(resolve.Handler{})
		programs = recordedPrograms(r.Session)
		if err == nil {
			sayFileNotes(r)
		}
	}
	programs = slices.DeleteFunc(programs, func(p prog.ProgramDump) bool { return !selector.selects(&p) })
	if err == nil && len(programs) == 0 && selector.kind != "" {
		err = fmt.Errorf("%s has no program with %s %s", f.sourceName(), selector.kind, selector.value)
	}
	if err != nil {
		done()
		return nil, nil, err
	}
	slices.SortStableFunc(programs, func(a, b prog.ProgramDump) int { return cmp.Compare(a.Info.ID, b.Info.ID) })
	return programs, done, nil
}

func describeProgram(p *bpfprog.Program, arch string, stats bpfprog.RunStats) prog.ProgramDump {
	d := prog.ProgramDump{Info: prog.DescribeProgram(p), Code: listing.ProgramCode{Program: p}}
	d.Info.Runs, d.Info.RunTime, d.Info.Misses = stats.Runs, stats.RunTime.Nanoseconds(), stats.Misses
	d.Code.Arch, _ = disasm.ParseArch(arch)
	return d
}

// recordedPrograms returns every load, and the programs that only the closing section lists.
func recordedPrograms(session *resolve.Session) []prog.ProgramDump {
	loads, announced := slices.Clone(session.Loads()), map[uint32]bool{}
	for _, load := range loads {
		announced[load.ID] = true
	}
	for _, p := range session.Catalog().All() {
		if !announced[p.ID] {
			loads = append(loads, &resolve.Load{ID: p.ID})
		}
	}
	var programs []prog.ProgramDump
	for _, load := range loads {
		var d prog.ProgramDump
		if p := session.Catalog().ByID(load.ID); p != nil {
			stats, _ := session.Catalog().RunStats(p.ID)
			d = describeProgram(p, session.Header().Arch, stats)
			d.Code.KernelSymbol = listing.KernelSymbols(session, load)
		} else {
			d.Info = prog.ProgramInfo{ID: load.ID, Name: load.Name(), Tag: load.Tag}
		}
		d.Info.LoadTime, d.Info.UnloadTime, d.Info.Samples = load.LoadedAt, load.UnloadedAt, &load.Samples
		if clock := session.Header().Clock; clock != nil && load.LoadedAt != 0 {
			d.Info.LoadedAt = int64(clock.WallTimeNS+load.LoadedAt-clock.ClockNS) / 1e9
		}
		if t := load.Loader; t != nil {
			d.Info.Loader = &prog.ProgramProcess{PID: int(t.PID), Comm: t.KnownComm()}
		}
		programs = append(programs, d)
	}
	return programs
}
