package export

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/intmap"
	"github.com/bpfprof/bpfprof/internal/resolve"
	"github.com/bpfprof/bpfprof/internal/safetext"
)

// geckoThread writes one thread, which has tables of its own. They can run to
// millions of rows, so they are written as text at once.
type geckoThread struct {
	*Profile
	out *bufio.Writer

	frames []*resolve.Location
	// The maps hold an index + 1.
	frameOf   intmap.Map[int32] // by the Table's frame
	stackAt   intmap.Map[int32] // by prefix and frame
	callersAt intmap.Map[int32] // by Entry.callers
}

// quote returns a name as a JSON string.
func quote(name string) string {
	quoted, _ := json.Marshal(safetext.String(name)) // cannot fail for a string
	return string(quoted)
}

func (g *geckoThread) write(t *track, processName string) {
	fmt.Fprintf(g.out, `{"name":%s,"processName":%s,"processType":"default","pid":%d,"tid":%d,"registerTime":0,"unregisterTime":null`,
		quote(t.name), quote(processName), t.pid, t.tid)

	g.out.WriteString(`,"stackTable":{"schema":{"prefix":0,"frame":1},"data":[`)
	stacks := make([]int32, len(t.ticks))
	for i, tick := range t.ticks {
		stacks[i] = g.stack(&g.Entries[tick.Entry]) - 1
	}

	g.out.WriteString(`]},"samples":{"schema":{"stack":0,"time":1,"responsiveness":2},"data":[`)
	for i, tick := range t.ticks {
		row := append(strconv.AppendInt(g.row(i), int64(stacks[i]), 10), ',')
		g.out.Write(append(strconv.AppendFloat(row, milliseconds(tick.Time), 'f', -1, 64), ",0]"...))
	}

	g.out.WriteString(`]},"frameTable":{"schema":{"location":0,"relevantForJS":1,"innerWindowID":2,` +
		`"implementation":3,"line":4,"column":5,"category":6,"subcategory":7},"data":[`)
	var texts []string
	for i, l := range g.frames {
		g.out.Write(fmt.Appendf(g.row(i), "%d,false,0,null,null,null,%d,0]", i, CategoryOf(l)))
		texts = append(texts, geckoLocation(l))
	}

	g.out.WriteString(`]},"markers":{"schema":{"name":0,"startTime":1,"endTime":2,"phase":3,"category":4,"data":5},"data":[`)
	for i, m := range t.markers {
		name := slices.Index(texts[len(g.frames):], m.name)
		if name < 0 {
			name, texts = len(texts)-len(g.frames), append(texts, m.name)
		}
		const instant = 0
		g.out.Write(fmt.Appendf(g.row(i), `%d,%f,null,%d,%d,{"type":"BPFProgram","program":%s,"id":"%d","tag":%s,"programType":%s,"attach":%s}]`,
			len(g.frames)+name, milliseconds(m.time), instant, CategoryBPF,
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
func geckoLocation(l *resolve.Location) string {
	name := frameName(l)
	if l.Function != nil && l.Function.Inlined {
		name += " (inlined)"
	}
	return name + " (in " + strings.NewReplacer("(", "[", ")", "]").Replace(l.Object.Name) + ")"
}

// stack returns the row + 1 of an entry's stack, and writes the rows that are new.
func (g *geckoThread) stack(e *Entry) int32 {
	prefix := g.callersAt.Get(uint64(e.callers))
	if callers := g.callers.At(e.callers); prefix == 0 && len(callers) > 0 {
		for _, frame := range slices.Backward(callers) {
			prefix = g.extend(prefix, frame)
		}
		g.callersAt.Put(uint64(e.callers), prefix)
	}
	return g.extend(prefix, e.leaf)
}

func (g *geckoThread) extend(prefix, frame int32) int32 {
	key := uint64(prefix)<<32 | uint64(frame)
	if stack := g.stackAt.Get(key); stack != 0 {
		return stack
	}
	if g.frameOf.Get(uint64(frame)) == 0 {
		g.frames = append(g.frames, g.Frames[frame])
		g.frameOf.Put(uint64(frame), int32(len(g.frames)))
	}
	row := g.row(g.stackAt.Len())
	if prefix == 0 {
		row = append(row, "null"...)
	} else {
		row = strconv.AppendInt(row, int64(prefix-1), 10)
	}
	g.out.Write(append(strconv.AppendInt(append(row, ','), int64(g.frameOf.Get(uint64(frame))-1), 10), ']'))
	stack := int32(g.stackAt.Len()) + 1
	g.stackAt.Put(key, stack)
	return stack
}
