package bench

import (
	"io"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/unit"
)

type resultJSON struct {
	Input      string        `json:"input,omitempty"`
	CPU        int           `json:"cpu"`
	Loads      int           `json:"loads"`
	Confidence float64       `json:"confidence"`
	Programs   []programJSON `json:"programs"`
	Notes      []string      `json:"notes,omitempty"`
}

type programJSON struct {
	Name     string    `json:"name"`
	Type     string    `json:"type"`
	NotRun   string    `json:"not_run,omitempty"`
	Harness  float64   `json:"harness_ns,omitempty"`
	OneByOne string    `json:"one_by_one,omitempty"`
	Old      *sideJSON `json:"old,omitempty"`
	New      *sideJSON `json:"new,omitempty"`
	*changeJSON
	Warnings []string `json:"warnings,omitempty"`
}

type changeJSON struct {
	Percent float64          `json:"change_percent"`
	Low     float64          `json:"change_low"`
	High    float64          `json:"change_high"`
	Verdict string           `json:"verdict"`
	Lines   []lineChangeJSON `json:"changed_lines"`
}

type sideJSON struct {
	Object string `json:"object"`
	Name   string `json:"name"`
	*timeJSON
	*verifierJSON
}

type timeJSON struct {
	Time          float64           `json:"ns_per_run"`
	Low           float64           `json:"ns_low"`
	High          float64           `json:"ns_high"`
	RunsPerSecond float64           `json:"runs_per_second,omitempty"`
	Runs          uint64            `json:"runs"`
	Returns       map[string]uint64 `json:"returns"`
	ID            uint32            `json:"id,omitempty"`
	Samples       uint64            `json:"samples"`
	Lines         []lineJSON        `json:"lines"`
	Functions     []functionJSON    `json:"functions"`
}

type verifierJSON struct {
	Instructions int   `json:"verified_insns"`
	Duration     int64 `json:"verification_ns"`
	Stack        int   `json:"stack_depth"`
}

type placeJSON struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Function string `json:"function,omitempty"`
	Source   string `json:"source,omitempty"`
}

type lineJSON struct {
	placeJSON
	Time    float64 `json:"ns_per_run"`
	Helpers float64 `json:"helpers_ns_per_run"`
	Callee  string  `json:"helper,omitempty"`
}

type lineChangeJSON struct {
	placeJSON
	Old float64 `json:"old_ns_per_run"`
	New float64 `json:"new_ns_per_run"`
}

type functionJSON struct {
	Name    string  `json:"name"`
	Time    float64 `json:"ns_per_run"`
	Helpers float64 `json:"helpers_ns_per_run"`
}

func round(n float64) float64 { return unit.Round(n, 4) }

// WriteJSON prints the result for programs.
func (r *Result) WriteJSON(w io.Writer, indent bool) error {
	document := resultJSON{Input: r.Input, CPU: r.CPU, Loads: r.Loads, Confidence: confidence, Notes: r.Notes}
	for _, p := range r.Programs {
		document.Programs = append(document.Programs, p.json())
	}
	return safetext.WriteJSON(w, document, indent)
}

func (p *Program) json() programJSON {
	program := programJSON{
		Name: p.Name, Type: p.Type, NotRun: p.NotRun, Harness: round(p.Harness), OneByOne: p.OneByOne,
		Old: p.Sides[0].json(), Warnings: p.Warnings,
	}
	if len(p.Sides) == 2 {
		program.New = p.Sides[1].json()
	}
	if p.Change == nil {
		return program
	}
	lines := []lineChangeJSON{}
	for _, c := range p.changedLines() {
		lines = append(lines, lineChangeJSON{c.line().json(), round(c.before.Time), round(c.after.Time)})
	}
	program.changeJSON = &changeJSON{round(p.Change.Value), round(p.Change.Low), round(p.Change.High), p.verdict(), lines}
	return program
}

func (s *Side) json() *sideJSON {
	if s == nil {
		return nil
	}
	side := &sideJSON{Object: s.Object, Name: s.Name}
	if s.Verifier != nil {
		side.verifierJSON = &verifierJSON{s.Verifier.Instructions, s.Verifier.Time.Nanoseconds(), s.Verifier.Stack}
	}
	if s.Time == nil {
		return side
	}
	side.timeJSON = &timeJSON{
		Time: round(s.Time.Value), Low: round(s.Time.Low), High: round(s.Time.High), RunsPerSecond: unit.Round(s.runsPerSecond(), 0),
		Runs: s.runs(), Returns: s.Returns, ID: s.ID, Samples: s.Samples, Lines: []lineJSON{}, Functions: []functionJSON{},
	}
	for _, l := range s.Lines {
		side.Lines = append(side.Lines, lineJSON{l.json(), round(l.Time), round(l.Helpers), l.Callee})
	}
	for _, f := range s.functions() {
		side.Functions = append(side.Functions, functionJSON{f.Function, round(f.Time), round(f.Helpers)})
	}
	return side
}

func (l Line) json() placeJSON { return placeJSON{l.File, l.Number, l.Function, l.Text} }
