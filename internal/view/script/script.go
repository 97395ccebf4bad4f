// Package script prints each sample of a recording, in the layout of perf script or as JSON.
package script

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Options chooses what script prints.
type Options struct {
	Fields      []FieldChoice
	JSON        bool
	HideStacks  bool
	Nanoseconds bool
	// RelativeTime counts from the first line, and DeltaTime from the line before.
	RelativeTime, DeltaTime bool
	FullSourcePath          bool
	Records                 []perffile.RecordType // shown beside the samples
	Filter                  resolve.Filter
}

// scriptPrinter prints samples one by one. Text that repeats, for a thread or
// a frame, is rendered once and copied after that.
type scriptPrinter struct {
	Options
	session *resolve.Session
	out     *scriptOutput
	layouts []*sampleLayout // by event index
	frames  map[scriptFields]*frameCache
	scratch []byte
	pieces  map[string]uint32 // the numbers of those that out has been given

	samples, firstTime, lastTime uint64
}

// sampleLayout is how the samples of one event are printed.
type sampleLayout struct {
	fields  scriptFields
	stacks  bool
	name    string              // of the event, padded
	threads intmap.Map[*string] // the start of a line, by Thread.Serial
	frames  *frameCache
}

// Write runs a session and prints it as perf script does, or as a line of JSON for each sample.
// It returns how many samples passed the filter.
func Write(out io.Writer, s *resolve.Session, opts Options) (samples uint64, err error) {
	p := &scriptPrinter{
		Options: opts, session: s, out: newScriptOutput(out),
		frames: map[scriptFields]*frameCache{}, pieces: map[string]uint32{},
	}
	if p.printsOnlyStacks() {
		s.MergeAddresses(func(*resolve.Function) bool { return true })
	}
	handler := resolve.Handler{Sample: p.sample}
	if len(opts.Records) > 0 {
		handler.Record = p.record
	}
	if s.Reader().Progress() < 0 { // someone may be watching a live stream
		handler.Round = p.out.flush
	}
	err = s.Run(handler)
	return p.samples, cmp.Or(p.out.close(), err)
}

// printsOnlyStacks reports whether all places are shown as lines of stacks, with
// nothing but their offset to tell those of one function apart.
func (p *scriptPrinter) printsOnlyStacks() bool {
	for _, e := range p.session.Header().Events {
		if e.Attr.IsDummy() {
			continue
		}
		l, err := p.layout(e) // the error counts once the event has a sample
		if err != nil || !l.stacks || l.fields&(fieldSourceLine|fieldDSOOffset) != 0 {
			return false
		}
	}
	return !p.JSON
}

func (p *scriptPrinter) layout(e *perffile.Event) (*sampleLayout, error) {
	if e.Index < len(p.layouts) && p.layouts[e.Index] != nil {
		return p.layouts[e.Index], nil
	}
	l := &sampleLayout{stacks: !p.HideStacks && e.Attr.SampleType&perffile.SampleCallchain != 0}
	var err error
	if l.fields, err = fieldsFor(e, p.Fields, l.stacks, p.JSON); err != nil {
		return nil, err
	}
	if l.fields&fieldTimeOfDay != 0 && p.session.Header().Clock == nil {
		return nil, errors.New("the field tod needs the recording's clock data; record with -k")
	}
	l.stacks = l.stacks && l.fields&fieldIP != 0
	width := 0
	for _, other := range p.session.Header().Events {
		width = max(width, len(other.Name))
	}
	l.name = table.AlignRight(safetext.String(e.Name), width) + ": "
	l.frames = p.frameCache(l.fields)
	if l.fields&fieldIP == 0 && l.fields&(fieldBranches|fieldBranchSymbols) != 0 && !p.JSON {
		l.frames = p.frameCache(l.fields &^ fieldDSO) // it describes the branches
	}
	p.layouts = append(p.layouts, make([]*sampleLayout, max(0, e.Index+1-len(p.layouts)))...)
	p.layouts[e.Index] = l
	return l, nil
}

func (p *scriptPrinter) sample(s *resolve.Sample) error {
	p.samples++
	l, err := p.layout(s.Event)
	if err != nil || l.fields == 0 {
		return err
	}
	if p.JSON {
		p.out.text = p.appendSampleJSON(p.out.text, l, s)
		return p.out.flushIfFull()
	}
	b := p.appendHeading(p.out.text, l, s.Thread, s.SampleID, s.Mode())
	if l.fields&fieldPeriod != 0 {
		b = append(appendNumber(b, s.Period, 10, 10), ' ')
	}
	if l.fields&fieldEvent != 0 {
		b = append(b, l.name...)
	}
	if l.fields&(fieldTrace|fieldAddr|fieldWeight|fieldCgroup|fieldProg) != 0 {
		b = p.appendDetails(b, l, s)
	}
	switch {
	case l.stacks:
		b = append(b, '\n')
		p.out.text = b
		p.printStack(l.frames, s.Stack)
	case l.fields&fieldIP != 0:
		b = l.frames.appendPlace(appendAddress(append(b, ' '), s.IP), s.Leaf)
	case l.fields&fieldAddr == 0:
		b = l.frames.appendPlace(b, s.Leaf)
	}
	if l.fields&(fieldBranches|fieldBranchSymbols) != 0 {
		b = p.appendBranches(b, l, s)
	}
	if l.fields&fieldPhysAddr != 0 {
		b = appendNumber(b, s.PhysAddr, 16, 16)
	}
	p.out.text = append(b, '\n')
	return p.out.flushIfFull()
}

// appendHeading appends what samples and other records begin with.
func (p *scriptPrinter) appendHeading(b []byte, l *sampleLayout, t *resolve.Thread, id perffile.SampleID, mode perffile.CPUMode) []byte {
	start := l.threads.Get(uint64(t.Serial))
	if start == nil || t.Serial == 0 {
		start = new(l.threadText(t))
		l.threads.Put(uint64(t.Serial), start)
	}
	b = append(b, *start...)
	if l.fields&fieldCPU != 0 && id.CPU >= 0 {
		b = append(appendZeroPadded(append(b, '['), uint64(id.CPU), 3), "] "...)
	} else if l.fields&fieldCPU != 0 {
		b = append(b, "[-01] "...)
	}
	if l.fields&fieldMisc != 0 {
		b = appendSpaces(append(b, " KUHGg  "[mode&7]), 5)
	}
	if l.fields&fieldTimeOfDay != 0 {
		b = append(p.timeOfDay(id.Time).AppendFormat(b, "2006-01-02 15:04:05"+p.fraction()), ' ')
	}
	if l.fields&fieldTime != 0 {
		t := p.shownTime(id.Time)
		if b = append(appendNumber(b, t/1e9, 10, 5), '.'); p.Nanoseconds {
			b = appendZeroPadded(b, t%1e9, 9)
		} else {
			b = appendZeroPadded(b, t%1e9/1e3, 6)
		}
		b = append(b, ": "...)
	}
	return b
}

func (p *scriptPrinter) fraction() string {
	if p.Nanoseconds {
		return ".000000000"
	}
	return ".000000"
}

func (p *scriptPrinter) timeOfDay(t uint64) time.Time {
	wall, _ := p.session.Header().WallTime(t) // layout has checked
	return wall
}

func (p *scriptPrinter) shownTime(t uint64) uint64 {
	previous := cmp.Or(p.lastTime, t)
	p.firstTime, p.lastTime = cmp.Or(p.firstTime, t), t
	switch {
	case p.RelativeTime:
		return t - min(t, p.firstTime)
	case p.DeltaTime:
		return t - min(t, previous)
	}
	return t
}

func (l *sampleLayout) threadText(t *resolve.Thread) string {
	var text string
	if l.fields&fieldComm != 0 && l.stacks {
		text = safetext.String(t.Comm) + " "
	} else if l.fields&fieldComm != 0 {
		text = table.AlignRight(safetext.String(t.Comm), 16) + " "
	}
	switch l.fields & (fieldPID | fieldTID) {
	case fieldPID | fieldTID:
		text += fmt.Sprintf("%7d/%-7d ", t.PID, t.TID)
	case fieldPID:
		text += fmt.Sprintf("%7d ", t.PID)
	case fieldTID:
		text += fmt.Sprintf("%7d ", t.TID)
	}
	return text
}

func (p *scriptPrinter) appendDetails(b []byte, l *sampleLayout, s *resolve.Sample) []byte {
	start := len(b)
	if l.fields&fieldTrace != 0 {
		p.scratch = p.session.AppendTrace(p.scratch[:0], s)
		if slices.ContainsFunc(p.scratch, func(c byte) bool { return c < ' ' || c > '~' }) {
			b = append(b, safetext.String(string(p.scratch))...)
		} else {
			b = append(b, p.scratch...)
		}
	}
	if l.fields&fieldAddr != 0 {
		b = appendNumber(b, s.Addr, 16, 16)
		if isPageFault(&s.Event.Attr) {
			b = p.frameCache(l.fields&^fieldSourceLine).appendPlace(b, p.session.Locate(s, s.Addr))
		}
	}
	if l.fields&fieldWeight != 0 {
		b = appendNumber(b, s.SampleExtras.Weight, 10, 16)
	}
	if l.fields&fieldCgroup != 0 {
		b = append(append(b, ' '), safetext.String(cmp.Or(p.session.Cgroup(s.Cgroup), "unknown"))...)
	}
	if l.fields&fieldProg == 0 {
		return b
	}
	if len(b) > start && b[len(b)-1] != ' ' {
		b = append(b, ' ')
	}
	if s.Load == nil {
		return append(b, "- "...)
	}
	return append(append(b, safetext.String(s.Load.Name())...), ' ')
}

// isPageFault reports whether the event's addresses are worth naming.
func isPageFault(a *perffile.Attr) bool {
	const faults, minorFaults, majorFaults = 2, 5, 6
	return a.Type == perffile.TypeSoftware && (a.Config == faults || a.Config == minorFaults || a.Config == majorFaults)
}

func (p *scriptPrinter) appendBranches(b []byte, l *sampleLayout, s *resolve.Sample) []byte {
	appendEnd := func(addr uint64) {
		if l.fields&fieldBranches != 0 {
			b = appendHex(b, addr)
		} else {
			b = appendSymbol(b, p.session.Locate(s, addr), true)
		}
		if l.fields&fieldDSO != 0 {
			b = append(append(append(b, " ("...), safetext.String(p.session.Locate(s, addr).Object.Path)...), ')')
		}
	}
	for _, branch := range s.Branches {
		b = append(b, ' ')
		appendEnd(branch.From)
		b = append(b, '/')
		appendEnd(branch.To)
		f := branch.Flags
		b = fmt.Appendf(b, "/%c/%c/%c/%d/ ", "-MPM"[f&3], "-X"[f>>2&1], "-A"[f>>3&1], f>>4&0xffff)
	}
	return b
}
