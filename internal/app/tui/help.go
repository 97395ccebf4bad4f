package tui

import (
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/app/top"
)

// textPage shows the keys or the notes.
type textPage struct {
	pageBase
	scroll
	source func(top.Summary) []string
	text   []string
	length int // in lines, once wrapped
}

func (b *browser) showText(label string, source func(top.Summary) []string) {
	if open, isText := b.page().(*textPage); isText {
		if b.pop(); open.label == label {
			return
		}
	}
	b.push(&textPage{pageBase: pageBase{overlay: true}, source: source}, label)
}

func (p *textPage) fetch(r request) func() {
	text := p.source(r.summary)
	return func() { p.text = text }
}

func (p *textPage) press(_ *browser, key string) bool {
	return p.scroll.press(key, p.length-p.height+1) // the cursor is the first line shown
}

func (p *textPage) searched() { p.cursor = 0 }

func (p *textPage) hints() []hint { return []hint{{"↑↓", "scroll"}, {"/", "filter"}} }

func (p *textPage) draw(b *browser, height int) []string {
	var lines []string
	for _, s := range p.text {
		if title, isTitle := strings.CutPrefix(s, titleMark); isTitle {
			lines = append(lines, " "+heading.text(title))
		} else if contains(s, p.search) {
			lines = append(lines, paragraph(s, b.width)...)
		}
	}
	p.length, p.height = len(lines), height
	p.limit(len(lines) - height + 1)
	if lines = lines[p.cursor:]; len(lines) > height {
		lines[height-1] = " " + faint.text("↓ more")
	}
	return lines
}

// titleMark starts a line that is a title.
const titleMark = "\x00"

func information(s top.Summary, name string, info []string) []string {
	var lines []string
	if name != "" {
		lines = []string{titleMark + "Name", name, ""}
	}
	lines = append(lines, titleMark+"Notes")
	for _, note := range s.Notes {
		lines = append(lines, note, "")
	}
	if len(s.Notes) == 0 {
		lines = append(lines, "None: nothing is known to be missing.", "")
	}
	if len(info) > 0 {
		lines = append(lines, titleMark+"Recording")
	}
	return append(lines, info...)
}

const (
	commonKeys = titleMark + `Everywhere
1 2 3 4    programs, functions, flame graph, maps
Tab        next event or, with only one, next view
↑ ↓        move; also PgUp, PgDn, Space, Home, End
Enter      go in: program, function, code
Esc ←      go back, or zoom out
/          filter a list; find in code and flame graphs
i          the whole name, notes on what is missing, the recording's header
F          shares of all samples, or of those shown
? h F1     these keys
q Ctrl-C   quit; q first leaves code and help
`
	liveKeys = titleMark + `Live
f          pause and resume
z          the last interval alone, or earlier ones too with decay
w          save the last half minute as a recording
d          on a program: the distribution of its run times, measured while shown
`
	viewKeys = titleMark + `Programs and functions
a          annotate: the code of a whole program, or of a function
< > R      sort by the previous or next column; reverse
m          merge identical copies of a program, or part them
+ → ←      expand or collapse one level of callers (←) and callees (→)
e E C      expand this row fully; expand all rows; collapse all
d t        zoom into the row's object or thread, and out again
k U K      only the kernel and BPF (k or U); only user code (K)

` + titleMark + `Code
s b a      show or hide source, bytecode, assembly
Tab        next hottest line; Shift-Tab the one before; H the hottest
Enter      follow a call or a jump, or open a fold
e          unfold all cold code, or fold it again
n          find the next match
t          percentages, samples or periods
p          shares of this code, or of all samples
← →        scroll sideways
< >        previous or next match of the name given to annotate

` + titleMark + `Flame graph
↑ ↓ ← →    caller, heaviest callee, neighbours; H the hottest frame
Enter a    zoom into the frame; annotate it
Colours    purple is BPF, orange the kernel, green user code`
)

func keyHelp(live bool) []string {
	sections := []string{commonKeys, viewKeys}
	if live {
		sections = slices.Insert(sections, 1, liveKeys)
	}
	return strings.Split(strings.Join(sections, "\n"), "\n")
}
