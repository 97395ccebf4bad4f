package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// readableWidth is the width that the table of programs keeps to, where names allow.
const readableWidth = 100

// writePrograms prints the table of BPF programs, and under it what some rows need said.
func (r *Report) writePrograms(w *bufio.Writer, m *member) error {
	rows := r.programRows(m)
	columns := r.programColumns(m, rows)
	isForScripts := r.Style.NoTitles || r.Style.Separator != "" || len(r.Style.Widths) > 0
	tooWide := func() bool { return !isForScripts && table.NewPerf(r.Style, columns, rows).Width() > readableWidth }
	typeIsImplied := !slices.ContainsFunc(rows, func(p *ledger.Row) bool { return p.Attach == "" && !p.IsStandIn() && p.Percent > 0 })
	if typeIsImplied && tooWide() {
		columns = without(columns, "Type")
	}
	if tooWide() {
		for i := range columns {
			columns[i].Least = 0
		}
	}
	var err error
	if tooWide() {
		err = r.writeOnTwoLines(w, without(columns, "Type", "Loads", "Runs", "Owner", "Attach"), rows)
	} else {
		err = writeTable(w, r.Style, columns, rows)
	}
	if err != nil || r.Style.NoTitles {
		return err
	}
	for i, remark := range m.remarks(rows) {
		if i == 0 {
			w.WriteString("#\n")
		}
		w.WriteString("# " + safetext.String(remark) + ".\n")
	}
	return nil
}

func without[R any](columns []table.Column[R], titles ...string) []table.Column[R] {
	return slices.DeleteFunc(slices.Clone(columns), func(c table.Column[R]) bool { return slices.Contains(titles, c.Title) })
}

// writeOnTwoLines gives each row a line for its figures and its name, and one for the rest.
func (r *Report) writeOnTwoLines(w *bufio.Writer, columns []table.Column[*ledger.Row], rows []*ledger.Row) error {
	name := columns[slices.IndexFunc(columns, func(c table.Column[*ledger.Row]) bool { return c.Title == "Program" })]
	columns = append(without(columns, name.Title), name)
	layout := table.NewPerf(r.Style, columns, rows)
	layout.WriteTitles(w)
	for i, p := range rows {
		if err := layout.WriteRow(w, i); err != nil {
			return err
		}
		if !p.IsStandIn() {
			w.WriteString(table.Spaces(len("  10.00%  ")) + safetext.String(factsOf(p)) + "\n")
		}
	}
	return nil
}

func factsOf(p *ledger.Row) string {
	facts := cmp.Or(p.Attach, p.Type, "-")
	if owner := ownerNames(p).Text; owner != "" {
		facts += ", of " + owner
	}
	if len(p.Loads) > 1 {
		facts += ", " + unit.Counted(uint64(len(p.Loads)), "load")
	}
	if p.Runs.Runs > 0 {
		facts += ", " + unit.Counted(p.Runs.Runs, "run")
	}
	return facts
}

func (m *member) remarks(rows []*ledger.Row) (remarks []string) {
	if slices.ContainsFunc(rows, func(p *ledger.Row) bool { return p.Source == ledger.Timed }) {
		remarks = append(remarks, "Timed is the kernel's run time, as a share of all CPUs, of a program that was not sampled")
	}
	const most = 12
	for _, p := range rows {
		if chain := p.Chain(m.scope.HasRuns); chain != "" {
			remarks = append(remarks, p.Name+" "+chain)
		}
		if share := m.percent(p.Parts[resolve.PartLoad]); share >= ledger.NoticeableLoad && p.VerifiedInsns() > 0 {
			remarks = append(remarks, fmt.Sprintf("To load %s, the verifier went through %s", p.Name, unit.Counted(uint64(p.VerifiedInsns()), "instruction")))
		}
	}
	if len(remarks) > most {
		return append(remarks[:most], fmt.Sprintf("--json has these facts for %d more", len(remarks)-most))
	}
	return remarks
}
