package page

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// These keep the page small enough to attach to a bug.
const (
	maxListings     = 300
	maxInstructions = 100_000
)

// codeListing is a program's code, without costs.
type codeListing struct {
	Notes     []text             `json:"notes"`
	Functions []*listingFunction `json:"functions"`

	samples uint64
	number  int // 0 unless it is on the page
}

type listingFunction struct {
	Name      text           `json:"name"`
	Signature text           `json:"signature,omitempty"`
	Lines     []*listingLine `json:"lines"`

	lineAt map[listing.Position]int
	code   []placedInstruction // by offset
}

// listingLine is a source line or, without a number, the code that has none.
type listingLine struct {
	File    text          `json:"file,omitempty"`
	Number  int           `json:"number,omitempty"`
	Text    text          `json:"text,omitempty"`
	Inlined text          `json:"inlined,omitempty"` // the inlined function that it is a line of
	Code    []instruction `json:"code,omitempty"`

	samples uint64
}

type instruction struct {
	Bytecode bool   `json:"bytecode,omitempty"`
	At       uint64 `json:"at"` // a slot, or an offset into the function's machine code
	Text     text   `json:"text"`
	Comment  text   `json:"comment,omitempty"`
}

// place is where in a function's listing some code is. An index is -1 if unknown.
type place struct {
	Line        int         `json:"line"`
	Instruction int         `json:"instruction"` // in the line's code
	Through     []inlinedAt `json:"through,omitempty"`
}

var nowhere = place{Line: -1, Instruction: -1}

// inlinedAt is a line at which a function was inlined.
type inlinedAt struct {
	Line   int  `json:"line"`
	Callee text `json:"callee"`
}

type placedInstruction struct {
	offset uint64
	place
}

func newListing(c *listing.Collector, s *listing.Subject) *codeListing {
	l := &codeListing{Functions: []*listingFunction{}}
	built, err := (&listing.Builder{HideAddresses: true}).Build(c, s)
	if err != nil {
		l.Notes = texts(strings.Split(err.Error(), "\n"))
		return l
	}
	l.Notes = texts(built.Notes)
	for _, f := range built.Functions {
		l.Functions = append(l.Functions, newFunction(built, f))
	}
	return l
}

func newFunction(of *listing.Listing, f *listing.Function) *listingFunction {
	out := &listingFunction{Name: text(f.Name), Signature: text(f.Signature), Lines: []*listingLine{}, lineAt: map[listing.Position]int{}}
	for i, line := range f.Lines {
		own := &listingLine{File: text(of.FileName(line.File)), Number: line.Number, Text: text(line.Text)}
		if len(line.Inlines) > 0 {
			own.Inlined = text(line.Inlines[0].Function)
		}
		out.lineAt[line.Position] = i
		out.Lines = append(out.Lines, own)
	}
	for i := range f.Blocks {
		out.addBlock(&f.Blocks[i])
	}
	return out
}

func (f *listingFunction) addBlock(block *listing.Block) {
	position := block.Position
	if position.Number == 0 {
		position = listing.Position{}
	}
	if _, known := f.lineAt[position]; !known {
		f.lineAt[position] = len(f.Lines)
		f.Lines = append(f.Lines, &listingLine{})
	}
	at := place{Line: f.lineAt[position]}
	for _, call := range block.Inlines {
		f.addInlinedCall(&at, listing.Position{File: call.CallFile, Number: call.CallLine}, call.Function)
	}
	line := f.Lines[at.Line]
	for _, step := range block.Steps {
		for _, in := range step.Bytecode {
			line.Code = append(line.Code, instruction{Bytecode: true, At: uint64(in.Index), Text: text(in.Text), Comment: text(in.Comment)})
		}
		for _, in := range step.Insts {
			at.Instruction = len(line.Code)
			f.code = append(f.code, placedInstruction{in.Offset, at})
			line.Code = append(line.Code, instruction{At: in.Offset, Text: text(in.Text), Comment: text(in.Comment)})
		}
	}
}

func (f *listingFunction) addInlinedCall(at *place, position listing.Position, callee string) {
	line, known := f.lineAt[position]
	isCounted := line == at.Line || slices.ContainsFunc(at.Through, func(other inlinedAt) bool { return other.Line == line })
	if known && position.Number > 0 && !isCounted {
		at.Through = append(at.Through, inlinedAt{line, text(callee + listing.InlinedSuffix)})
	}
}

func (f *listingFunction) placeOf(l *resolve.Location, offset uint64) place {
	if after := sort.Search(len(f.code), func(i int) bool { return f.code[i].offset > offset }); after > 0 {
		return f.code[after-1].place
	}
	// There is no machine code to go by.
	at := nowhere
	lines := l.Lines()
	for i, line := range lines {
		position := listing.Position{File: line.File, Number: line.Number}
		if i > 0 {
			f.addInlinedCall(&at, position, lines[i-1].Function)
		} else if index, known := f.lineAt[position]; known {
			at.Line = index
		}
	}
	return at
}

// shape is equal for listings that can be merged line by line and instruction by instruction.
func (l *codeListing) shape() string {
	var shape []byte
	for _, f := range l.Functions {
		shape = fmt.Appendf(shape, "%q\n", f.Name)
		for _, line := range f.Lines {
			shape = fmt.Appendf(shape, "%q %d %q", line.File, line.Number, line.Text)
			for _, in := range line.Code {
				shape = fmt.Append(shape, " ", in.At, in.Bytecode)
			}
		}
	}
	return string(shape)
}

// keepWhatIsCommon takes out the operands that differ in a listing of the same shape, such as its maps.
func (l *codeListing) keepWhatIsCommon(other *codeListing) {
	for i, f := range other.Functions {
		for j, line := range f.Lines {
			for k, in := range line.Code {
				own := &l.Functions[i].Lines[j].Code[k]
				own.Text = commonWords(own.Text, in.Text)
				if own.Comment != in.Comment {
					own.Comment = ""
				}
			}
		}
	}
}

func commonWords(a, b text) text {
	if a == b {
		return a
	}
	end := 0
	for i := 0; i < min(len(a), len(b)) && a[i] == b[i]; i++ {
		if a[i] == ' ' || a[i] == ',' {
			end = i + 1
		}
	}
	return a[:end] + "…"
}

// trim keeps the instructions of as many lines as there is room for, heaviest first.
// It returns how many instructions it kept.
func (l *codeListing) trim(room int) (kept int) {
	var lines []*listingLine
	for _, f := range l.Functions {
		lines = append(lines, f.Lines...)
	}
	slices.SortStableFunc(lines, func(a, b *listingLine) int { return cmp.Compare(b.samples, a.samples) })
	cut := false
	for _, line := range lines {
		if kept+len(line.Code) > room {
			line.Code = nil
			cut = true
		}
		kept += len(line.Code)
	}
	if cut {
		l.Notes = append(l.Notes, "to keep this page small, some lines lack their instructions; bpfprof annotate shows them all")
	}
	return kept
}
