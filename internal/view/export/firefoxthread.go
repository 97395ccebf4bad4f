package export

import (
	"bufio"
	"fmt"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/stacks"
)

// firefoxThread writes one thread after another. Each has tables of its own, which are stored
// column by column and can run to millions of rows, so they are written as text at once.
type firefoxThread struct {
	*stacks.Profile
	names    []string // by frame
	weighing weighing
	out      *bufio.Writer

	track       *track
	frames      []int32                 // by row, as indexes into Frames; a frame and its function have the same row
	frameRows   []int32                 // the reverse, plus 1
	stackOf     []int32                 // the row of each entry's stack
	stackFrames []int32                 // by stack, the row of its frame
	latest      []stackRow              // the latest stack and its prefixes, from the root on
	texts       distinct.Values[string] // the thread's strings
}

type stackRow struct{ row, frame int32 }

func newFirefoxThread(p *stacks.Profile, w weighing, out *bufio.Writer) *firefoxThread {
	return &firefoxThread{
		Profile: p, names: frameNames(p.Frames), weighing: w, out: out,
		stackOf: make([]int32, p.Len()), frameRows: make([]int32, len(p.Frames)),
	}
}

// quote returns a name as a JSON string.
func quote(name string) []byte { return safetext.AppendJSON(nil, safetext.String(name)) }

// begin writes as far as the first column of the table of stacks.
func (f *firefoxThread) begin(t *track, processName string) {
	for _, frame := range f.frames {
		f.frameRows[frame] = 0
	}
	f.track = t
	f.frames = f.frames[:0]
	f.stackFrames = f.stackFrames[:0]
	f.latest = f.latest[:0]
	f.texts = distinct.Values[string]{}
	fmt.Fprintf(f.out, `{"name":%s,"processName":%s,"pid":"%d","tid":%d,"isMainThread":%t,`, quote(t.name), quote(processName), t.pid, t.tid, t.pid == t.tid)
	f.out.WriteString(`"processType":"default","processStartupTime":0,"processShutdownTime":null,"registerTime":0,"unregisterTime":null,` +
		`"pausedRanges":[],"nativeSymbols":{"length":0,"libIndex":[],"address":[],"name":[],"functionSize":[]},"stackTable":{"prefix":[`)
}

// addStack writes the rows that the stack of some entries does not share with the one before.
func (f *firefoxThread) addStack(frames, entries []int32) {
	for depth, frame := range frames {
		if depth < len(f.latest) && f.latest[depth].frame == frame {
			continue
		}
		if f.frameRows[frame] == 0 {
			f.frames = append(f.frames, frame)
			f.frameRows[frame] = int32(len(f.frames))
		}
		row := len(f.stackFrames)
		if depth == 0 {
			f.out.Write(append(f.item(row), "null"...))
		} else {
			f.out.Write(strconv.AppendInt(f.item(row), int64(f.latest[depth-1].row), 10))
		}
		f.latest = append(f.latest[:depth], stackRow{int32(row), frame})
		f.stackFrames = append(f.stackFrames, f.frameRows[frame]-1)
	}
	for _, entry := range entries {
		f.stackOf[entry] = f.latest[len(frames)-1].row
	}
}

// end writes the rest of the thread.
func (f *firefoxThread) end() {
	fmt.Fprintf(f.out, `],"length":%d`, len(f.stackFrames))
	f.numbers("frame", len(f.stackFrames), func(i int) int { return int(f.stackFrames[i]) })
	f.writeSamples()
	f.writeFrames()
	f.writeMarkers()
	f.out.WriteByte('}')
	f.column("stringArray", len(f.texts.Entries), func(b []byte, i int) []byte { return append(b, quote(f.texts.Entries[i])...) })
	f.out.WriteByte('}')
}

func (f *firefoxThread) writeSamples() {
	ticks := &f.track.ticks
	column := func(name string, value func([]byte, stacks.Tick) []byte) {
		f.out.WriteString(`,"` + name + `":[`)
		for i, tick := range ticks.All() {
			f.out.Write(value(f.item(i), tick))
		}
		f.out.WriteByte(']')
	}
	f.nextTable("samples", ticks.Len())
	column("stack", func(b []byte, t stacks.Tick) []byte { return strconv.AppendInt(b, int64(f.stackOf[t.Entry]), 10) })
	column("time", func(b []byte, t stacks.Tick) []byte { return strconv.AppendFloat(b, milliseconds(t.Time), 'f', -1, 64) })
	f.out.WriteString(`,"weightType":"` + f.weighing.kind + `"`)
	if f.weighing.one == 0 {
		f.out.WriteString(`,"weight":null`)
		return
	}
	const digits = 7
	column("weight", func(b []byte, t stacks.Tick) []byte {
		return strconv.AppendFloat(b, float64(t.Period)/f.weighing.one, 'g', digits, 64)
	})
}

func (f *firefoxThread) writeFrames() {
	rows := len(f.frames)
	f.nextTable("frameTable", rows)
	f.numbers("func", rows, func(i int) int { return i })
	f.numbers("category", rows, func(i int) int { return int(ident.CategoryOf(f.Frames[f.frames[i]])) })
	f.constants(rows, "-1", "address")
	f.constants(rows, "0", "subcategory", "inlineDepth", "innerWindowID")
	f.constants(rows, "null", "nativeSymbol", "line", "column")

	var objects distinct.Values[string]
	f.nextTable("funcTable", rows)
	f.numbers("name", rows, func(i int) int { return f.texts.IndexOf(f.functionName(f.frames[i])) })
	f.numbers("resource", rows, func(i int) int { return objects.IndexOf(f.Frames[f.frames[i]].Object.Name) })
	f.constants(rows, "false", "isJS", "relevantForJS")
	f.constants(rows, "null", "fileName", "lineNumber", "columnNumber")

	const library = "1"
	rows = len(objects.Entries)
	f.nextTable("resourceTable", rows)
	f.numbers("name", rows, func(i int) int { return f.texts.IndexOf(objects.Entries[i]) })
	f.constants(rows, library, "type")
	f.constants(rows, "null", "lib", "host")
}

func (f *firefoxThread) functionName(frame int32) string {
	if function := f.Frames[frame].Function; function != nil && function.Inlined {
		return f.names[frame] + " (inlined)"
	}
	return f.names[frame]
}

func (f *firefoxThread) writeMarkers() {
	const instant = "0"
	markers := f.track.markers
	rows := len(markers)
	f.nextTable("markers", rows)
	f.numbers("name", rows, func(i int) int { return f.texts.IndexOf(markers[i].name) })
	f.numbers("category", rows, func(int) int { return int(ident.CategoryBPF) })
	f.constants(rows, instant, "phase")
	f.constants(rows, "null", "endTime")
	f.column("startTime", rows, func(b []byte, i int) []byte { return fmt.Appendf(b, "%f", milliseconds(markers[i].time)) })
	f.column("data", rows, func(b []byte, i int) []byte {
		load := markers[i].load
		return fmt.Appendf(b, `{"type":"BPFProgram","program":%s,"id":"%d","tag":%s,"programType":%s,"attach":%s}`,
			quote(load.Name()), load.ID, quote(load.Tag), quote(load.Type()), quote(load.Attach()))
	})
}

// nextTable ends a table and begins another.
func (f *firefoxThread) nextTable(name string, rows int) {
	fmt.Fprintf(f.out, `},"%s":{"length":%d`, name, rows)
}

func (f *firefoxThread) column(name string, rows int, appendValue func(b []byte, row int) []byte) {
	f.out.WriteString(`,"` + name + `":[`)
	for i := range rows {
		f.out.Write(appendValue(f.item(i), i))
	}
	f.out.WriteByte(']')
}

func (f *firefoxThread) numbers(name string, rows int, value func(row int) int) {
	f.column(name, rows, func(b []byte, i int) []byte { return strconv.AppendInt(b, int64(value(i)), 10) })
}

// constants writes columns that have the same value in every row.
func (f *firefoxThread) constants(rows int, value string, names ...string) {
	for _, name := range names {
		f.column(name, rows, func(b []byte, _ int) []byte { return append(b, value...) })
	}
}

// item starts item i of a list.
func (f *firefoxThread) item(i int) []byte {
	if i == 0 {
		return f.out.AvailableBuffer()
	}
	return append(f.out.AvailableBuffer(), ',')
}
