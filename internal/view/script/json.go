package script

import (
	"strconv"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/tracefmt"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// jsonObject appends members to an object. encoding/json would take several
// times as long as all the rest of script.
type jsonObject []byte

func (o jsonObject) key(name string) jsonObject {
	if o[len(o)-1] != '{' {
		o = append(o, ',')
	}
	return append(safetext.AppendJSON(o, name), ':')
}

func (o jsonObject) text(name, value string) jsonObject {
	return safetext.AppendJSON(o.key(name), value)
}

func (o jsonObject) signed(name string, value int32) jsonObject {
	return strconv.AppendInt(o.key(name), int64(value), 10)
}

func (o jsonObject) number(name string, value uint64) jsonObject {
	return strconv.AppendUint(o.key(name), value, 10)
}

// address is a string, as a JSON number cannot hold 64 bits.
func (o jsonObject) address(name string, value uint64) jsonObject {
	return append(appendHex(append(o.key(name), '"'), value), '"')
}

// The fields below are documented in docs/report.md.

func (p *scriptPrinter) appendSampleJSON(b []byte, l *sampleLayout, s *resolve.Sample) []byte {
	o, fields := jsonObject(append(b, '{')), l.fields
	if fields&fieldComm != 0 {
		o = o.text("comm", s.Thread.Comm)
	}
	if fields&fieldPID != 0 {
		o = o.signed("pid", s.PID)
	}
	if fields&fieldTID != 0 {
		o = o.signed("tid", s.TID)
	}
	if fields&fieldCPU != 0 {
		o = o.signed("cpu", s.CPU)
	}
	if fields&fieldMisc != 0 {
		o = o.text("mode", resolve.ModeName(s.Mode()))
	}
	if fields&fieldTime != 0 {
		o = o.number("time_ns", p.shownTime(s.Time))
	}
	if fields&fieldTimeOfDay != 0 {
		o = o.text("tod", p.timeOfDay(s.Time).UTC().Format(time.RFC3339Nano))
	}
	if fields&fieldEvent != 0 {
		o = o.text("event", s.Event.Name)
	}
	if fields&fieldPeriod != 0 {
		o = o.number("period", s.Period)
	}
	if fields&fieldProg != 0 && s.Load != nil {
		o = o.text("prog", s.Load.Name()).number("prog_id", uint64(s.Load.ID))
	}
	o = p.extrasAsJSON(o, fields, s)
	o = l.frames.frameMembers(o, resolve.Frame{IP: s.IP, Location: s.Leaf})
	if l.stacks {
		o = closeArray(l.frames.appendStackJSON(append(o.key("stack"), '['), s.Stack))
	}
	return append(o, "}\n"...)
}

// closeArray ends an array whose elements each end in a comma.
func closeArray(b []byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, ']')
}

func (p *scriptPrinter) extrasAsJSON(o jsonObject, fields scriptFields, s *resolve.Sample) jsonObject {
	if fields&fieldAddr != 0 {
		o = o.address("addr", s.Addr)
	}
	if fields&fieldPhysAddr != 0 {
		o = o.address("phys_addr", s.PhysAddr)
	}
	if fields&fieldWeight != 0 {
		o = o.number("weight", s.SampleExtras.Weight)
	}
	if fields&fieldCgroup != 0 {
		o = o.text("cgroup", p.session.Cgroup(s.Cgroup))
	}
	if format := p.session.TraceFormat(s.Event); format != nil && fields&fieldTrace != 0 {
		p.scratch = p.session.AppendTrace(p.scratch[:0], s)
		o = append(o.text("trace", string(p.scratch)).key("fields"), '{')
		for name, value := range format.Fields(s.Raw) {
			if value.Kind == tracefmt.Address || value.Kind == tracefmt.String {
				o = o.text(name, string(value.AppendText(p.scratch[:0])))
			} else {
				o = value.AppendText(o.key(name))
			}
		}
		o = append(o, '}')
	}
	if fields&(fieldBranches|fieldBranchSymbols) != 0 {
		o = append(o.key("branches"), '[')
		for _, branch := range s.Branches {
			if o = append(o, '{').address("from", branch.From).address("to", branch.To); fields&fieldBranchSymbols != 0 {
				o = o.text("from_symbol", p.session.Locate(s, branch.From).Name()).text("to_symbol", p.session.Locate(s, branch.To).Name())
			}
			o = append(o, "},"...)
		}
		o = closeArray(o)
	}
	return o
}

// jsonFrame is a location as an element of a stack, at the address that it had last.
type jsonFrame struct {
	ip   uint64
	text []byte
}

func (c *frameCache) appendStackJSON(b []byte, stack []resolve.Frame) []byte {
	for _, frame := range stack {
		cached := entry(&c.objects, frame.Location)
		if cached.text == nil || cached.ip != frame.IP {
			*cached = jsonFrame{frame.IP, append(c.frameMembers(append(cached.text[:0], '{'), frame), "},"...)}
		}
		b = append(b, cached.text...)
	}
	return b
}

func (c *frameCache) frameMembers(o jsonObject, frame resolve.Frame) jsonObject {
	if c.fields&fieldIP != 0 {
		o = o.address("ip", frame.IP)
	}
	if f := frame.Function; f != nil && c.fields&fieldSym != 0 {
		if o = o.text("symbol", f.Name); c.fields&fieldSymOffset != 0 {
			o = o.address("offset", frame.Addr-f.Start)
		}
		if f.Inlined {
			o = append(o.key("inlined"), "true"...)
		}
	}
	if c.fields&fieldDSO != 0 {
		o = o.text("dso", frame.Object.Path)
	}
	if c.fields&fieldDSOOffset != 0 && frame.Object.Kind == resolve.KindUser {
		o = o.address("dso_offset", frame.Addr)
	}
	// BPF lines cost nothing to look up; the others need DWARF.
	if c.fields&fieldSourceLine != 0 || c.fields&fieldSym != 0 && frame.Object.Kind == resolve.KindBPF {
		if line, ok := frame.Line(); ok {
			o = o.text("file", line.File).number("line", uint64(line.Number))
		}
	}
	return o
}
