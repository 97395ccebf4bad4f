package annotate

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/model/listing"
)

// listingJSON is a listing in the form that docs/annotate.md describes. Its
// field names are promises.
type listingJSON struct {
	Name    string       `json:"name"`
	Label   string       `json:"label,omitempty"`
	Object  string       `json:"object"`
	Event   string       `json:"event,omitempty"`
	Program *programJSON `json:"program,omitempty"`
	costJSON
	RecordingPercent float64        `json:"recording_percent"`
	Hook             *hookJSON      `json:"hook,omitempty"`
	HasStacks        bool           `json:"has_stacks"`
	Levels           []string       `json:"levels"`
	Notes            []string       `json:"notes"`
	TailCalls        []tailCallJSON `json:"tail_calls,omitempty"`
	Lines            []lineJSON     `json:"lines"`
	Functions        []functionJSON `json:"functions"`
}

type programJSON struct {
	Name   string   `json:"name"`
	IDs    []uint32 `json:"ids"`
	Type   string   `json:"type,omitempty"`
	Tag    string   `json:"tag"`
	Attach string   `json:"attach,omitempty"`
	Loads  int      `json:"loads"`
}

type weightJSON struct {
	Samples uint64  `json:"samples"`
	Period  uint64  `json:"period"`
	Percent float64 `json:"percent"`
}

type costJSON struct {
	Total   weightJSON   `json:"total"`
	Self    weightJSON   `json:"self"`
	Callees []calleeJSON `json:"callees,omitempty"`
}

type calleeJSON struct {
	Name string `json:"name"`
	weightJSON
}

type hookJSON struct {
	Samples          uint64  `json:"samples"`
	Period           uint64  `json:"period"`
	RecordingPercent float64 `json:"recording_percent"`
	Advice           string  `json:"advice,omitempty"`
}

type tailCallJSON struct {
	Name             string  `json:"name"`
	Samples          uint64  `json:"samples"`
	RecordingPercent float64 `json:"recording_percent"`
}

type sourceJSON struct {
	File    string       `json:"file,omitempty"`
	Line    int          `json:"line,omitempty"`
	Text    string       `json:"text,omitempty"`
	Inlined []inlineJSON `json:"inlined,omitempty"`
}

type inlineJSON struct {
	Function string `json:"function"`
	CallFile string `json:"call_file"`
	CallLine int    `json:"call_line"`
}

type lineJSON struct {
	Function string `json:"function"`
	sourceJSON
	costJSON
}

type functionJSON struct {
	Name      string `json:"name"`
	Symbol    string `json:"symbol,omitempty"`
	Signature string `json:"signature,omitempty"`
	Address   string `json:"address"`
	costJSON
	Blocks  []blockJSON  `json:"blocks"`
	Context []sourceJSON `json:"context,omitempty"`
}

type blockJSON struct {
	sourceJSON
	costJSON
	Steps []stepJSON `json:"steps,omitempty"`
}

type stepJSON struct {
	*costJSON
	Bytecode     []bytecodeJSON    `json:"bytecode,omitempty"`
	Instructions []instructionJSON `json:"instructions,omitempty"`
}

type bytecodeJSON struct {
	Index    int    `json:"index"`
	Text     string `json:"text"`
	Comment  string `json:"comment,omitempty"`
	Target   *int   `json:"target,omitempty"`
	IsTarget bool   `json:"is_target,omitempty"`
}

type instructionJSON struct {
	Address  string `json:"address"`
	Offset   uint64 `json:"offset"`
	Bytes    string `json:"bytes"`
	Text     string `json:"text"`
	Comment  string `json:"comment,omitempty"`
	Target   string `json:"target,omitempty"`
	IsTarget bool   `json:"is_target,omitempty"`
	Callee   string `json:"callee,omitempty"`
	*costJSON
}

// Document is the JSON of annotate.
type Document struct {
	Listings []listingJSON `json:"listings"`
	Notes    []string      `json:"notes"`
}

// JSON returns the whole listings at the chosen levels, with nothing folded.
func (r *Result) JSON() Document {
	out := Document{Notes: append([]string{}, r.Notes()...)}
	for _, l := range r.Listings {
		encoded := jsonEncoder{l.Listing}.listingJSON(r.options.Levels)
		encoded.Event = l.Event.Name
		out.Listings = append(out.Listings, encoded)
	}
	return out
}

// jsonEncoder gives each part of a listing its share of the whole.
type jsonEncoder struct{ *listing.Listing }

func (l jsonEncoder) listingJSON(levels listing.Levels) listingJSON {
	levels = l.Shown(listing.View{Levels: levels})
	s := l.Subject
	out := listingJSON{
		Name: s.Name, Object: s.Object, costJSON: l.costJSON(&l.Cost),
		RecordingPercent: rounded(listing.Percent(l.Total, l.Recorded)), HasStacks: l.HasStacks,
		Levels: levels.Names(), Notes: append([]string{}, l.Notes...), Lines: []lineJSON{},
	}
	if s.Label != s.Name {
		out.Label = s.Label
	}
	if s.WholeProgram {
		out.Hook = &hookJSON{l.Hook.Samples, l.Hook.Period, rounded(listing.Percent(l.Hook, l.Recorded)), l.Advice}
	}
	if len(s.Loads) > 0 {
		first := s.Loads[0]
		out.Program = &programJSON{Name: first.Name(), Type: first.Type(), Tag: first.Tag, Attach: first.Attach(), Loads: len(s.Loads)}
		for _, load := range s.Loads {
			out.Program.IDs = append(out.Program.IDs, load.ID)
		}
	}
	for _, call := range l.TailCalls {
		out.TailCalls = append(out.TailCalls, tailCallJSON{call.Name, call.Weight.Samples, rounded(listing.Percent(call.Weight, l.Recorded))})
	}
	for _, line := range l.Lines {
		out.Lines = append(out.Lines, lineJSON{line.Function.Name, sourceJSONOf(&line.Source), l.costJSON(&line.Cost)})
	}
	for _, f := range l.Functions {
		out.Functions = append(out.Functions, l.functionJSON(f, levels))
	}
	return out
}

func (l jsonEncoder) functionJSON(f *listing.Function, levels listing.Levels) functionJSON {
	out := functionJSON{Name: f.Name, Symbol: f.Symbol, Signature: f.Signature, Address: address(f.Addr), costJSON: l.costJSON(&f.Cost)}
	for i := range f.Blocks {
		b := &f.Blocks[i]
		block := blockJSON{costJSON: l.costJSON(&b.Cost)}
		if levels&listing.SourceLevel != 0 {
			block.sourceJSON = sourceJSONOf(&b.Source)
		}
		for n := 0; n < len(b.Steps) && levels != listing.SourceLevel; n++ {
			block.Steps = append(block.Steps, l.stepJSON(f, &b.Steps[n], levels))
		}
		out.Blocks = append(out.Blocks, block)
	}
	for _, line := range f.WithContext() {
		if line.Block == nil && levels&listing.SourceLevel != 0 {
			out.Context = append(out.Context, sourceJSONOf(&line.Source))
		}
	}
	return out
}

func (l jsonEncoder) stepJSON(f *listing.Function, s *listing.Step, levels listing.Levels) stepJSON {
	out := stepJSON{costJSON: l.costIfAny(&s.Cost)}
	for i := 0; i < len(s.Bytecode) && levels&listing.BytecodeLevel != 0; i++ {
		in := &s.Bytecode[i]
		b := bytecodeJSON{Index: in.Index, Text: in.Text, Comment: in.Comment, IsTarget: in.IsTarget}
		if in.Target != listing.NoTarget {
			b.Target = &in.Target
		}
		out.Bytecode = append(out.Bytecode, b)
	}
	for i := 0; i < len(s.Insts) && levels&listing.MachineLevel != 0; i++ {
		in := &s.Insts[i]
		m := instructionJSON{
			Address: address(f.Addr + in.Offset), Offset: in.Offset, Bytes: hex.EncodeToString(in.Bytes), Text: in.Text,
			Comment: in.Comment, IsTarget: in.IsTarget, Callee: in.Callee, costJSON: l.costIfAny(&in.Cost),
		}
		if in.Target != listing.NoTarget {
			m.Target = address(f.Addr + f.Insts[in.Target].Offset)
		}
		out.Instructions = append(out.Instructions, m)
	}
	return out
}

func sourceJSONOf(s *listing.Source) sourceJSON {
	out := sourceJSON{File: s.File, Line: s.Number, Text: strings.TrimRight(s.Text, " \t\r")}
	for _, call := range s.Inlines {
		out.Inlined = append(out.Inlined, inlineJSON(call))
	}
	return out
}

func (l jsonEncoder) costIfAny(c *listing.Cost) *costJSON {
	if c.Total == (listing.Weight{}) {
		return nil
	}
	cost := l.costJSON(c)
	return &cost
}

func (l jsonEncoder) costJSON(c *listing.Cost) costJSON {
	weight := func(w listing.Weight) weightJSON {
		return weightJSON{w.Samples, w.Period, rounded(listing.Percent(w, l.Total))}
	}
	out := costJSON{Total: weight(c.Total), Self: weight(c.Self)}
	for _, callee := range c.Callees {
		out.Callees = append(out.Callees, calleeJSON{callee.Name, weight(callee.Weight)})
	}
	return out
}

func rounded(percent float64) float64 { return unit.Round(percent, 3) }

func address(a uint64) string { return "0x" + strconv.FormatUint(a, 16) }
