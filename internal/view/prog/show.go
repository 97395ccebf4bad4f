package prog

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// WriteProgramDetails writes each program in bpftool's layout, with more lines below.
func WriteProgramDetails(w io.Writer, programs []ProgramInfo) error {
	out := bufio.NewWriter(w)
	for i := range programs {
		p := &programs[i]
		out.WriteString(programHeading(p) + "\n")
		for _, line := range programLines(p) {
			out.WriteString("\t" + safetext.String(line) + "\n")
		}
	}
	return out.Flush()
}

func programHeading(p *ProgramInfo) string {
	s := fmt.Sprintf("%d: %s  ", p.ID, cmp.Or(p.typeName, "unknown"))
	if p.Name != "" {
		s += "name " + p.Name + "  "
	}
	if s += "tag " + p.Tag; p.details().GPL {
		s += "  gpl"
	}
	if p.RunTime != 0 {
		s += fmt.Sprintf(" run_time_ns %d run_cnt %d", p.RunTime, p.Runs)
	}
	if p.Misses != 0 {
		s += fmt.Sprintf(" recursion_misses %d", p.Misses)
	}
	return safetext.String(s)
}

func programLines(p *ProgramInfo) []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	d := p.details()
	switch {
	case p.ProgramDetails == nil:
		add("the recording has only its symbols")
	case p.LoadedAt != 0:
		add("loaded_at %s  uid %d", programDate(p.LoadedAt), d.UID)
	default:
		add("uid %d", d.UID)
	}
	if p.ProgramDetails != nil {
		lines = append(lines, programSizes(d))
	}
	if d.BTFID != 0 {
		add("btf_id %d", d.BTFID)
	}
	if holders := p.otherHolders(); len(holders) > 0 {
		add("pids %s", programJoin(holders, ", "))
	}
	if p.Samples != nil {
		lines = append(lines, programLife(p))
	}
	if len(d.AttachPoints) == 1 {
		add("attach %s", p.Attach) // which counts the others where a recording does not list them
	} else {
		for _, point := range d.AttachPoints {
			add("attach %s", point.Name)
		}
	}
	for _, f := range d.Functions {
		if f.Address == "" {
			add("func %s", f.Symbol)
		} else {
			add("func %s  %s  %dB", f.Symbol, f.Address, f.Size)
		}
	}
	for _, m := range d.Maps {
		add("map %d: %s  name %s  key %dB  value %dB  max_entries %d", m.ID, m.Type, cmp.Or(m.Name, "-"), m.KeySize, m.ValueSize, m.MaxEntries)
		if m.Memory != 0 {
			lines[len(lines)-1] += fmt.Sprintf("  memlock %dB", m.Memory)
		}
		for _, call := range m.TailCalls {
			add("    [%d] id %d  %s", call.Slot, call.ProgID, call.Name)
		}
	}
	return lines
}

func programSizes(d *ProgramDetails) string {
	s := fmt.Sprintf("xlated %dB  not jited", d.BytecodeSize)
	if d.JITed {
		s = fmt.Sprintf("xlated %dB  jited %dB", d.BytecodeSize, d.JITSize)
	}
	if d.Hidden {
		s += " (hidden by the kernel)"
	}
	if d.VerifiedInsns != 0 {
		s += fmt.Sprintf("  verified_insns %d", d.VerifiedInsns)
	}
	if len(d.MapIDs) > 0 {
		s += "  map_ids " + programJoin(d.MapIDs, ",")
	}
	return s
}

func programLife(p *ProgramInfo) string {
	s := "loaded " + cmp.Or(programClock(p.LoadTime), "before the recording")
	if p.Loader != nil {
		s += " by " + p.Loader.String()
	}
	if p.UnloadTime == 0 {
		s += "  not unloaded"
	} else {
		s += "  unloaded " + programClock(p.UnloadTime)
	}
	return fmt.Sprintf("%s  samples %d", s, *p.Samples)
}
