package listing

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
)

// ListingJSON is a Listing in the form that docs/annotate.md describes. Its
// field names are promises.
type ListingJSON struct {
	Name    string       `json:"name"`
	Object  string       `json:"object"`
	Event   string       `json:"event,omitempty"`
	Program *programJSON `json:"program,omitempty"`
	costJSON
	RecordingPercent float64        `json:"recording_percent"`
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

// JSON returns the whole listing at the given levels, with nothing folded.
func (l *Listing) JSON(levels Levels) ListingJSON {
	levels = l.Shown(View{Levels: levels})
	s := l.Subject
	out := ListingJSON{
		Name: s.Name, Object: s.Object, costJSON: l.costJSON(&l.Cost),
		RecordingPercent: rounded(Percent(l.Total, l.Recorded)), HasStacks: l.HasStacks,
		Levels: levels.names(), Notes: append([]string{}, l.Notes...), Lines: []lineJSON{},
	}
	if len(s.Loads) > 0 {
		first := s.Loads[0]
		out.Program = &programJSON{Name: first.Name(), Type: first.Type(), Tag: first.Tag, Attach: s.Attach(), Loads: len(s.Loads)}
		for _, load := range s.Loads {
			out.Program.IDs = append(out.Program.IDs, load.ID)
		}
	}
	for _, call := range l.TailCalls {
		out.TailCalls = append(out.TailCalls, tailCallJSON{call.Name, call.Weight.Samples, rounded(Percent(call.Weight, l.Recorded))})
	}
	for _, line := range l.Lines {
		out.Lines = append(out.Lines, lineJSON{line.Function.Name, line.json(), l.costJSON(&line.Cost)})
	}
	for _, f := range l.Functions {
		out.Functions = append(out.Functions, l.functionJSON(f, levels))
	}
	return out
}

func (l *Listing) functionJSON(f *Function, levels Levels) functionJSON {
	out := functionJSON{Name: f.Name, Symbol: f.Symbol, Signature: f.Signature, Address: address(f.Addr), costJSON: l.costJSON(&f.Cost)}
	for i := range f.Blocks {
		b := &f.Blocks[i]
		block := blockJSON{costJSON: l.costJSON(&b.Cost)}
		if levels&SourceLevel != 0 {
			block.sourceJSON = b.json()
		}
		for n := 0; n < len(b.Steps) && levels != SourceLevel; n++ {
			block.Steps = append(block.Steps, l.stepJSON(f, &b.Steps[n], levels))
		}
		out.Blocks = append(out.Blocks, block)
	}
	for _, line := range f.withContext() {
		if line.Block == nil && levels&SourceLevel != 0 {
			out.Context = append(out.Context, line.json())
		}
	}
	return out
}

func (l *Listing) stepJSON(f *Function, s *Step, levels Levels) stepJSON {
	out := stepJSON{costJSON: l.costIfAny(&s.Cost)}
	for i := 0; i < len(s.Bytecode) && levels&BytecodeLevel != 0; i++ {
		in := &s.Bytecode[i]
		b := bytecodeJSON{Index: in.Index, Text: in.Text, Comment: in.Comment, IsTarget: in.IsTarget}
		if in.Target != NoTarget {
			b.Target = &in.Target
		}
		out.Bytecode = append(out.Bytecode, b)
	}
	for i := 0; i < len(s.Insts) && levels&MachineLevel != 0; i++ {
		in := &s.Insts[i]
		m := instructionJSON{
			Address: address(f.Addr + in.Offset), Offset: in.Offset, Bytes: hex.EncodeToString(in.Bytes), Text: in.Text,
			Comment: in.Comment, IsTarget: in.IsTarget, Callee: in.Callee, costJSON: l.costIfAny(&in.Cost),
		}
		if in.Target != NoTarget {
			m.Target = address(f.Addr + f.Insts[in.Target].Offset)
		}
		out.Instructions = append(out.Instructions, m)
	}
	return out
}

func (s *Source) json() sourceJSON {
	out := sourceJSON{File: s.File, Line: s.Number, Text: strings.TrimRight(s.Text, " \t\r")}
	for _, call := range s.Inlines {
		out.Inlined = append(out.Inlined, inlineJSON(call))
	}
	return out
}

func (l *Listing) costIfAny(c *Cost) *costJSON {
	if c.Total == (Weight{}) {
		return nil
	}
	cost := l.costJSON(c)
	return &cost
}

func (l *Listing) costJSON(c *Cost) costJSON {
	weight := func(w Weight) weightJSON { return weightJSON{w.Samples, w.Period, rounded(Percent(w, l.Total))} }
	out := costJSON{Total: weight(c.Total), Self: weight(c.Self)}
	for _, callee := range c.Callees {
		out.Callees = append(out.Callees, calleeJSON{callee.Name, weight(callee.Weight)})
	}
	return out
}

func rounded(percent float64) float64 { return math.Round(percent*1000) / 1000 }

func address(a uint64) string { return "0x" + strconv.FormatUint(a, 16) }
