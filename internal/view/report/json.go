package report

import (
	"io"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/calltree"
	"github.com/bpfprof/bpfprof/internal/model/hist"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// The fields below are documented in docs/report.md.

type reportJSON struct {
	Events      []eventJSON `json:"events"`
	LostSamples uint64      `json:"lost_samples"`
	Incomplete  bool        `json:"incomplete"`
	Notes       []string    `json:"notes"`
}

type eventJSON struct {
	Name     string         `json:"name"`
	Samples  uint64         `json:"samples"`
	Period   uint64         `json:"period"`
	Unit     string         `json:"unit"`
	BPF      billJSON       `json:"bpf"`
	Rows     []table.Object `json:"rows,omitzero"`
	Programs []programJSON  `json:"programs,omitzero"`
}

type billJSON struct {
	Total        unit.Share  `json:"total"`
	Self         unit.Share  `json:"self"`
	Helpers      *unit.Share `json:"helpers,omitempty"`
	Trampolines  unit.Share  `json:"trampolines"`
	Interpreter  unit.Share  `json:"interpreter"`
	Hook         unit.Share  `json:"hook"`
	Load         unit.Share  `json:"load"`
	TimedPercent float64     `json:"timed_percent,omitempty"`
	WholePercent float64     `json:"whole_percent"`
}

type callJSON struct {
	Frames   []string   `json:"frames"`
	Total    unit.Share `json:"total"`
	Children []callJSON `json:"children,omitempty"`
}

type programJSON struct {
	Name          string      `json:"name"`
	Type          string      `json:"type"`
	Tag           string      `json:"tag"`
	IDs           []uint32    `json:"ids"`
	Loads         int         `json:"loads"`
	Attach        []string    `json:"attach"`
	Total         unit.Share  `json:"total"`
	Self          unit.Share  `json:"self"`
	Helpers       *unit.Share `json:"helpers,omitempty"`
	Runs          *uint64     `json:"runs,omitempty"`
	RunTimeNS     *int64      `json:"run_time_ns,omitempty"`
	TimedPercent  *float64    `json:"timed_percent,omitempty"`
	Hook          unit.Share  `json:"hook"`
	Load          unit.Share  `json:"load"`
	Source        string      `json:"source"`
	WholePercent  *float64    `json:"whole_percent,omitempty"`
	VerifiedInsns uint32      `json:"verified_insns,omitempty"`
	Owner         string      `json:"owner,omitempty"`
	Owners        []ownerJSON `json:"owners,omitempty"`
	Reaches       []string    `json:"reaches,omitempty"`
	ReachedBy     []string    `json:"reached_by,omitempty"`
}

type ownerJSON struct {
	PID  int    `json:"pid"`
	Comm string `json:"comm"`
}

// WriteJSON prints the report as one JSON object.
func (r *Report) WriteJSON(w io.Writer, indent bool) error {
	out := reportJSON{Events: []eventJSON{}, LostSamples: r.session.Totals().Lost(), Incomplete: r.session.Reader().Incomplete() != ""}
	for _, s := range r.sections(GroupNone) {
		out.Events = append(out.Events, r.eventAsJSON(s))
	}
	out.Notes = r.Notes()
	return safetext.WriteJSON(w, out, indent)
}

func (r *Report) eventAsJSON(s section) eventJSON {
	m := s.members[0]
	whole := m.scope.Whole
	event := eventJSON{Name: s.name, Samples: whole.Samples, Period: whole.Period, Unit: resolve.UnitOf(m.event).String(), BPF: r.billOf(m).asJSON()}
	switch {
	case r.ByProgram():
		event.Programs = []programJSON{}
		for _, p := range r.programRows(m) {
			event.Programs = append(event.Programs, m.programAsJSON(p))
		}
	case r.byOwner():
		event.Rows = []table.Object{}
		for _, o := range r.ownerRows(m) {
			event.Rows = append(event.Rows, m.ownerAsJSON(o))
		}
	default:
		event.Rows = []table.Object{}
		rows, measures := r.rows(s), r.columns()
		for i, tree := range r.trees(s, rows) {
			event.Rows = append(event.Rows, r.rowAsJSON(m, rows[i].Row, measures, tree))
		}
	}
	return event
}

func (b bill) asJSON() billJSON {
	whole, parts := b.scope.Whole, ledger.Parts(b.totals.Parts)
	total := parts.Inside()
	total.Add(b.totals.Trampolines)
	return billJSON{
		Total: total.Share(whole), Self: b.compiled().Share(whole), Helpers: b.helpersAsJSON(parts[resolve.PartHelpers]),
		Trampolines: b.totals.Trampolines.Share(whole), Interpreter: b.totals.Interpreter.Share(whole),
		Hook: parts[resolve.PartHook].Share(whole), Load: parts[resolve.PartLoad].Share(whole),
		TimedPercent: unit.Round(b.unsampled, 4), WholePercent: unit.Round(b.wholePercent(), 4),
	}
}

// helpersAsJSON returns nil where their cost is unknown.
func (m *member) helpersAsJSON(w resolve.Weight) *unit.Share {
	if !m.knowsHelpers() {
		return nil
	}
	return new(w.Share(m.scope.Whole))
}

func (m *member) programAsJSON(p *ledger.Row) programJSON {
	whole := m.scope.Whole
	out := programJSON{
		Name: p.Name, Type: p.Type, Tag: p.Tag, IDs: p.IDs(), Loads: int(loadCount(p).Number), Attach: p.AttachPoints(),
		Total: p.Inside().Share(whole), Self: p.Parts[resolve.PartSelf].Share(whole), Helpers: m.helpersAsJSON(p.Parts[resolve.PartHelpers]),
		Hook: p.Parts[resolve.PartHook].Share(whole), Load: p.Parts[resolve.PartLoad].Share(whole),
		Source: p.Source.String(), VerifiedInsns: p.VerifiedInsns(), Reaches: ledger.Names(p.Reaches), ReachedBy: ledger.Names(p.ReachedBy),
	}
	if p.HasPercent(m.scope.WholeMachine) {
		out.WholePercent = new(unit.Round(p.Percent, 4))
	}
	if p.Runs.Runs > 0 {
		out.Runs = &p.Runs.Runs
		out.RunTimeNS = new(p.Runs.RunTime.Nanoseconds())
		out.TimedPercent = new(unit.Round(p.TimedPercent, 4))
	}
	for _, owner := range p.Owners() {
		out.Owners = append(out.Owners, ownerJSON(owner))
		out.Owner = out.Owners[0].Comm
	}
	return out
}

func (r *Report) rowAsJSON(m *member, row *hist.Row, columns hist.Columns, tree *calltree.Node) table.Object {
	whole := m.scope.Whole
	out := table.Object{table.FieldOf("self", row.Self.Share(whole))}
	if r.sums.Children {
		out = append(out, table.FieldOf("total", row.Total.Share(whole)))
	}
	out = append(out, columns.Fields(&row.Counts, whole.Period)...)
	out = append(out, row.Fields()...)
	if tree != nil && len(tree.Children) > 0 {
		out = append(out, table.FieldOf("call_graph", r.callsAsJSON(tree.Children, whole)))
	}
	return out
}

func (r *Report) callsAsJSON(nodes []*calltree.Node, whole resolve.Weight) (calls []callJSON) {
	for _, n := range r.CallGraph.limited(nodes) {
		call := callJSON{Total: n.Total.Share(whole), Children: r.callsAsJSON(n.Children, whole)}
		for _, frame := range n.Frames {
			call.Frames = append(call.Frames, r.frameName(frame))
		}
		calls = append(calls, call)
	}
	return calls
}
