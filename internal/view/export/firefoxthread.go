package export

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// geckoThread writes one thread after another. Each has tables of its own, which
// can run to millions of rows, so they are written as text at once.
type geckoThread struct {
	*stacks.Profile
	names []string // by frame
	out   *bufio.Writer

	track     *track
	frames    []int32      // by row, as indexes into Frames
	frameRows []int32      // the reverse, plus 1
	stackOf   []int32      // the row of each entry's stack
	rows      int          // rows so far
	latest    []geckoStack // the latest stack and its prefixes, from the root on
}

type geckoStack struct{ row, frame int32 }

// quote returns a name as a JSON string.
func quote(name string) string {
	quoted, _ := json.Marshal(safetext.String(name)) // cannot fail for a string
	return string(quoted)
}

// begin writes as far as the rows of the table of stacks.
func (g *geckoThread) begin(t *track, processName string) {
	for _, frame := range g.frames {
		g.frameRows[frame] = 0
	}
	g.track, g.frames, g.rows, g.latest = t, g.frames[:0], 0, g.latest[:0]
	fmt.Fprintf(g.out, `{"name":%s,"processName":%s,"processType":"default","pid":%d,"tid":%d,"registerTime":0,"unregisterTime":null`,
		quote(t.name), quote(processName), t.pid, t.tid)
	g.out.WriteString(`,"stackTable":{"schema":{"prefix":0,"frame":1},"data":[`)
}

// addStack writes the rows that the stack of some entries does not share with the one before.
func (g *geckoThread) addStack(frames, entries []int32) {
	for depth, frame := range frames {
		if depth < len(g.latest) && g.latest[depth].frame == frame {
			continue
		}
		if g.frameRows[frame] == 0 {
			g.frames = append(g.frames, frame)
			g.frameRows[frame] = int32(len(g.frames))
		}
		row := g.row(g.rows)
		if depth == 0 {
			row = append(row, "null"...)
		} else {
			row = strconv.AppendInt(row, int64(g.latest[depth-1].row), 10)
		}
		g.out.Write(append(strconv.AppendInt(append(row, ','), int64(g.frameRows[frame]-1), 10), ']'))
		g.latest = append(g.latest[:depth], geckoStack{int32(g.rows), frame})
		g.rows++
	}
	for _, entry := range entries {
		g.stackOf[entry] = g.latest[len(frames)-1].row
	}
}

// end writes the other tables.
func (g *geckoThread) end() {
	g.out.WriteString(`]},"samples":{"schema":{"stack":0,"time":1,"responsiveness":2},"data":[`)
	for i, tick := range g.track.ticks.All() {
		row := append(strconv.AppendInt(g.row(i), int64(g.stackOf[tick.Entry]), 10), ',')
		g.out.Write(append(strconv.AppendFloat(row, milliseconds(tick.Time), 'f', -1, 64), ",0]"...))
	}

	g.out.WriteString(`]},"frameTable":{"schema":{"location":0,"relevantForJS":1,"innerWindowID":2,` +
		`"implementation":3,"line":4,"column":5,"category":6,"subcategory":7},"data":[`)
	var texts []string
	for i, frame := range g.frames {
		l := g.Frames[frame]
		g.out.Write(fmt.Appendf(g.row(i), "%d,false,0,null,null,null,%d,0]", i, ident.CategoryOf(l)))
		texts = append(texts, geckoLocation(l, g.names[frame]))
	}

	g.out.WriteString(`]},"markers":{"schema":{"name":0,"startTime":1,"endTime":2,"phase":3,"category":4,"data":5},"data":[`)
	for i, m := range g.track.markers {
		name := slices.Index(texts[len(g.frames):], m.name)
		if name < 0 {
			name, texts = len(texts)-len(g.frames), append(texts, m.name)
		}
		const instant = 0
		g.out.Write(fmt.Appendf(g.row(i), `%d,%f,null,%d,%d,{"type":"BPFProgram","program":%s,"id":"%d","tag":%s,"programType":%s,"attach":%s}]`,
			len(g.frames)+name, milliseconds(m.time), instant, ident.CategoryBPF,
			quote(m.load.Name()), m.load.ID, quote(m.load.Tag), quote(m.load.Type()), quote(m.load.Attach())))
	}

	for i, text := range texts {
		texts[i] = quote(text)
	}
	g.out.WriteString(`]},"stringTable":[` + strings.Join(texts, ",") + "]}")
}

// row starts row i of a table.
func (g *geckoThread) row(i int) []byte {
	if i == 0 {
		return append(g.out.AvailableBuffer(), '[')
	}
	return append(g.out.AvailableBuffer(), ",["...)
}

// geckoLocation spells a frame as the profiler's parser expects native code.
func geckoLocation(l *resolve.Location, name string) string {
	if l.Function != nil && l.Function.Inlined {
		name += " (inlined)"
	}
	return name + " (in " + squareBrackets.Replace(l.Object.Name) + ")"
}

var squareBrackets = strings.NewReplacer("(", "[", ")", "]")
