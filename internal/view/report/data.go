package report

import (
	"encoding/csv"
	"io"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// The fields below are documented in docs/report.md.

type reportJSON struct {
	Events      []reportEventJSON `json:"events"`
	LostSamples uint64            `json:"lost_samples"`
	Incomplete  bool              `json:"incomplete"`
	Notes       []string          `json:"notes"`
}

type reportEventJSON struct {
	Name     string        `json:"name"`
	Samples  uint64        `json:"samples"`
	Period   uint64        `json:"period"`
	BPF      reportBPFJSON `json:"bpf"`
	Rows     []RowJSON     `json:"rows,omitzero"`
	Programs []costJSON    `json:"programs,omitzero"`
}

type reportBPFJSON struct {
	Total       unit.Share  `json:"total"`
	Self        unit.Share  `json:"self"`
	Helpers     *unit.Share `json:"helpers,omitempty"`
	Trampolines unit.Share  `json:"trampolines"`
	Interpreter unit.Share  `json:"interpreter"`
}

type RowJSON struct {
	Self      unit.Share     `json:"self"`
	Total     *unit.Share    `json:"total,omitempty"`
	Kernel    *float64       `json:"kernel_percent,omitempty"`
	User      *float64       `json:"user_percent,omitempty"`
	Comm      *string        `json:"comm,omitempty"`
	PID       *int32         `json:"pid,omitempty"`
	TID       *int32         `json:"tid,omitempty"`
	CPU       *int32         `json:"cpu,omitempty"`
	Cgroup    string         `json:"cgroup,omitempty"`
	Trace     string         `json:"trace,omitempty"`
	Prog      string         `json:"prog,omitempty"`
	ProgID    uint32         `json:"prog_id,omitempty"`
	DSO       string         `json:"dso,omitempty"`
	Symbol    string         `json:"symbol,omitempty"`
	Mode      string         `json:"mode,omitempty"`
	Inlined   bool           `json:"inlined,omitempty"`
	SrcLine   string         `json:"srcline,omitempty"`
	SrcFile   string         `json:"srcfile,omitempty"`
	CallGraph []callNodeJSON `json:"call_graph,omitempty"`
}

type callNodeJSON struct {
	Frames   []string       `json:"frames"`
	Total    unit.Share     `json:"total"`
	Children []callNodeJSON `json:"children,omitempty"`
}

type costJSON struct {
	Name      string      `json:"name"`
	Type      string      `json:"type"`
	Tag       string      `json:"tag"`
	IDs       []uint32    `json:"ids"`
	Loads     int         `json:"loads"`
	Attach    []string    `json:"attach"`
	Total     unit.Share  `json:"total"`
	Self      unit.Share  `json:"self"`
	Helpers   *unit.Share `json:"helpers,omitempty"`
	Runs      *uint64     `json:"runs,omitempty"`
	RunTimeNS *int64      `json:"run_time_ns,omitempty"`
}

// WriteJSON prints the report as one JSON object.
func (r *Report) WriteJSON(w io.Writer, indent bool) error {
	out := reportJSON{
		Events: []reportEventJSON{}, LostSamples: r.Session.Totals().Lost(), Incomplete: r.Session.Reader().Incomplete() != "",
	}
	withModes := hasColumn(r.columns(), columnSystem) || hasColumn(r.columns(), columnUser)
	for _, t := range r.tables(GroupNone) {
		m := t.members[0]
		all := m.totals.All
		event := reportEventJSON{Name: t.name, Samples: m.whole.Samples, Period: m.whole.Period, BPF: reportBPFJSON{
			resolve.Weight.Share(m.totals.BPF(), all), resolve.Weight.Share(m.totals.InBPF, all), m.weighHelpers(m.totals.CalledByBPF, all),
			resolve.Weight.Share(m.totals.Trampolines, all), resolve.Weight.Share(m.totals.Interpreter, all),
		}}
		if r.ByProgram() {
			event.Programs = []costJSON{}
			for _, p := range r.programRows(m) {
				event.Programs = append(event.Programs, m.costAsJSON(p))
			}
		} else {
			event.Rows = []RowJSON{}
			rows := r.rows(t)
			for i, tree := range r.trees(t, rows) {
				event.Rows = append(event.Rows, r.rowAsJSON(m, rows[i].Row, tree, withModes))
			}
		}
		out.Events = append(out.Events, event)
	}
	out.Notes = append([]string{}, r.Session.Notes()...)
	return safetext.WriteJSON(w, out, indent)
}

// weighHelpers returns nil where their cost is unknown.
func (m member) weighHelpers(w, whole resolve.Weight) *unit.Share {
	if !m.knowsHelpers() {
		return nil
	}
	return new(resolve.Weight.Share(w, whole))
}

func (m member) costAsJSON(p *hist.ProgramRow) costJSON {
	out := costJSON{
		Name: p.Name, Type: p.Type, Tag: p.Tag, IDs: p.IDs(), Loads: len(p.Loads), Attach: append([]string{}, p.Attach...),
		Total: resolve.Weight.Share(p.Total(), m.whole), Self: resolve.Weight.Share(p.Self, m.whole), Helpers: m.weighHelpers(p.Helpers, m.whole),
	}
	if p.HasStats {
		out.Runs, out.RunTimeNS = &p.Stats.Runs, new(p.Stats.RunTime.Nanoseconds())
	}
	return out
}

// KeysAsJSON returns a row without its figures. pid is that of its thread, and mode and inlined describe its function.
func KeysAsJSON(keys []hist.Key, id *hist.Identity, pid int32, mode perffile.CPUMode, inlined bool) RowJSON {
	out := RowJSON{
		Cgroup: id.Cgroup, Trace: id.Trace, Prog: id.Program.Name, ProgID: id.Program.ID,
		DSO: id.Object, Symbol: id.Symbol, SrcLine: id.SourceLine, SrcFile: id.SourceFile,
	}
	for _, key := range keys {
		switch key {
		case hist.KeyComm:
			out.Comm = &id.Comm
		case hist.KeyThread:
			out.PID, out.TID = &pid, &id.TID
		case hist.KeyProcess:
			out.PID = &id.PID
		case hist.KeyCPU:
			out.CPU = &id.CPU
		case hist.KeySymbol:
			out.Mode, out.Inlined = resolve.ModeName(mode), inlined
		}
	}
	return out
}

func (r *Report) rowAsJSON(m member, row *hist.Row, tree *hist.Node, withModes bool) RowJSON {
	opts := r.Set.Options()
	out := KeysAsJSON(opts.Keys, &row.Identity, row.Thread.PID, row.Location.Object.Mode, row.Location.InlinedSuffix() != "")
	if out.Self = resolve.Weight.Share(row.Self, m.whole); opts.Children {
		out.Total = new(resolve.Weight.Share(row.Total, m.whole))
	}
	if withModes {
		share := func(c Column) *float64 {
			return new(resolve.Weight.Share(resolve.Weight{Period: c.measure(row)}, m.whole).Percent)
		}
		out.Kernel, out.User = share(columnSystem), share(columnUser)
	}
	if tree != nil {
		out.CallGraph = r.nodesAsJSON(tree.Children, m.whole)
	}
	return out
}

func (r *Report) nodesAsJSON(nodes []*hist.Node, whole resolve.Weight) []callNodeJSON {
	var out []callNodeJSON
	for _, n := range r.CallGraph.limited(nodes) {
		node := callNodeJSON{Total: resolve.Weight.Share(n.Total, whole), Children: r.nodesAsJSON(n.Children, whole)}
		for _, frame := range n.Frames {
			node.Frames = append(node.Frames, r.CallGraph.frameName(frame, r.Set.Options().FullPaths))
		}
		out = append(out, node)
	}
	return out
}

// WriteCSV prints the report as one table, whose first column names the event.
func (r *Report) WriteCSV(out io.Writer) error {
	w := csv.NewWriter(out)
	records := r.rowRecords
	if r.ByProgram() {
		records = r.programRecords
	}
	return w.WriteAll(records(r.tables(GroupNone)))
}

func (r *Report) rowRecords(tables []section) [][]string {
	columns := r.columns()
	header := []string{"event"}
	for _, c := range columns {
		header = append(header, c.Name)
	}
	records := [][]string{header}
	for _, t := range tables {
		for _, row := range r.rows(t) {
			record := []string{safetext.Cell(t.name)}
			for _, c := range columns {
				switch {
				case c.share:
					record = append(record, strconv.FormatFloat(unit.Percent(c.measure(row.Row), t.members[0].whole.Period), 'f', 2, 64))
				case c.measure != nil:
					record = append(record, strconv.FormatUint(c.measure(row.Row), 10))
				case c.key == hist.KeyCPU || c.key == hist.KeyThread || c.key == hist.KeyProcess: // -1 is a number
					record = append(record, c.value(row.Row))
				default:
					record = append(record, safetext.Cell(c.value(row.Row)))
				}
			}
			records = append(records, record)
		}
	}
	return records
}

func (r *Report) programRecords(tables []section) [][]string {
	header := []string{"event"}
	for _, c := range r.costColumns(member{}, true) {
		header = append(header, c.csv)
	}
	records := [][]string{header}
	for _, t := range tables {
		columns := r.costColumns(t.members[0], true)
		for _, row := range r.programRows(t.members[0]) {
			record := []string{safetext.Cell(t.name)}
			for _, c := range columns {
				record = append(record, safetext.Cell(c.value(row)))
			}
			records = append(records, record)
		}
	}
	return records
}
