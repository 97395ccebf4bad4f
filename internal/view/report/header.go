package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// HeaderReport is the content of --header.
type HeaderReport struct {
	Header   *perffile.Header
	Captured time.Time // zero if unknown
	Programs []*bpfprog.Program
	Full     bool // with the machine's topology
}

// Write prints the header as perf does.
func (r HeaderReport) Write(out io.Writer) error {
	w := bufio.NewWriter(out)
	h := r.Header
	lines := []string{"========"}
	if !r.Captured.IsZero() {
		lines = append(lines, "captured on    : "+r.Captured.Format(time.ANSIC))
	}
	if !h.Pipe {
		lines = append(lines, "header version : 1", fmt.Sprintf("data offset    : %d", h.DataOffset),
			fmt.Sprintf("data size      : %d", h.DataSize), fmt.Sprintf("feat offset    : %d", h.DataOffset+h.DataSize))
	}
	missing := "missing features: "
	for f := perffile.FeatureTracingData; f < perffile.FeatureCount; f++ {
		if _, present := h.Features[f]; !present && f != perffile.FeatureEventDesc {
			missing += f.String() + " "
		}
		switch f {
		case perffile.FeatureBPFProgInfo:
			lines = append(lines, headerProgramLines(r.Programs)...)
		case perffile.FeatureBPFBTF:
			lines = append(lines, btfLines(r.Programs)...)
		default:
			lines = append(lines, h.Describe(f, r.Full)...)
		}
	}
	if !h.Pipe {
		lines = append(lines, missing)
	}
	for _, line := range append(lines, "========") {
		text, indented := strings.CutPrefix(line, "\t")
		if w.WriteString("# "); indented {
			w.WriteByte('\t')
		}
		w.WriteString(safetext.String(text) + "\n")
	}
	w.WriteString("#\n")
	return w.Flush()
}

func headerProgramLines(programs []*bpfprog.Program) []string {
	var lines []string
	for _, p := range programs {
		describe := func(f bpfprog.Func) string {
			if p.Hidden {
				return f.Symbol + " (the kernel hid its address and code)"
			}
			return fmt.Sprintf("%s addr %#x size %d", f.Symbol, f.Addr, f.Size)
		}
		if len(p.Funcs) == 1 {
			lines = append(lines, fmt.Sprintf("bpf_prog_info %d: %s", p.ID, describe(p.Funcs[0])))
			continue
		}
		lines = append(lines, fmt.Sprintf("bpf_prog_info %d:", p.ID))
		for i, f := range p.Funcs {
			lines = append(lines, fmt.Sprintf("\tsub_prog %d: %s", i, describe(f)))
		}
	}
	return lines
}

func btfLines(programs []*bpfprog.Program) []string {
	var lines []string
	listed := map[uint32]bool{}
	for _, p := range programs {
		if p.BTF() != nil && !listed[p.BTFID] {
			lines, listed[p.BTFID] = append(lines, fmt.Sprintf("btf info of id %d", p.BTFID)), true
		}
	}
	return lines
}
