package listing

import (
	"strconv"
	"strings"
)

// maxGap is the longest run of lines without code that is taken to lie within
// one function of the source.
const maxGap = 12

// sourceOrder writes the function as it was written: each line once.
func (w *rowWriter) sourceOrder() {
	lines := w.function.WithContext()
	short := len(lines) <= 2*shortStep && w.function.Total.Period > 0 && w.Limit == 0
	keep := nearHot(len(lines), contextRows, func(i int) bool {
		return w.Full || short || lines[i].Total.Period >= w.hotBlock
	})
	for i, line := range lines {
		switch {
		case !keep[i]:
			w.fold(Fold{Lines: 1, First: line.Position}, &line.Cost)
		case line.Block == nil:
			w.add(Row{Kind: ContextRow, Source: &line.Source}, nil)
		default:
			w.add(Row{Kind: SourceRow, Source: &line.Source}, &line.Cost)
			w.callees(line.Callees)
		}
	}
	var unplaced Cost
	for i := range w.function.Blocks {
		if b := &w.function.Blocks[i]; b.Number == 0 {
			unplaced.add(&b.Cost)
		}
	}
	if unplaced.Total.Period > 0 {
		unplaced.sortCallees()
		w.add(Row{Kind: SourceRow, Source: &Source{}}, &unplaced)
		w.callees(unplaced.Callees)
	}
}

// WithContext returns the function's lines and, from the source files, those
// around them. The added lines have no Block.
func (f *Function) WithContext() []*Line {
	var all []*Line
	for i, line := range f.Lines {
		text := f.sources.lines(line.File)
		context := func(first, last int) {
			for n := max(1, first); n <= min(last, len(text)); n++ {
				all = append(all, &Line{Source: Source{Position: Position{line.File, n}, Text: text[n-1]}})
			}
		}
		if i == 0 || !adjoins(f.Lines[i-1], line) {
			first := min(line.Number, len(text)+1)
			for first > max(1, line.Number-contextRows) && !endsParagraph(text[first-2]) {
				first--
			}
			context(first, line.Number-1)
		} else {
			context(f.Lines[i-1].Number+1, line.Number-1)
		}
		all = append(all, line)
		if i+1 == len(f.Lines) || !adjoins(line, f.Lines[i+1]) {
			last := line.Number
			for last < min(len(text), line.Number+contextRows) && !endsParagraph(text[last-1]) {
				last++
			}
			context(line.Number+1, last)
		}
	}
	return all
}

func adjoins(a, b *Line) bool { return a.File == b.File && b.Number-a.Number <= maxGap }

// endsParagraph reports whether a line of source is empty or closes a definition.
func endsParagraph(text string) bool { return strings.TrimSpace(text) == "" || text[0] == '}' }

// isBlank reports whether a line of C says nothing on its own.
func isBlank(text string) bool { return strings.Trim(text, " \t{}") == "" }

// continues reports whether a statement clearly goes on in the next line.
func continues(text string) bool {
	text = strings.TrimSpace(text)
	return text != "" && strings.IndexByte(",(=&|+?\\", text[len(text)-1]) >= 0
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
