package script

import (
	"fmt"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// record prints a side-band record, if its type was asked for.
func (p *scriptPrinter) record(rec *perffile.Record) error {
	if !slices.Contains(p.Records, rec.Type) {
		return nil
	}
	text := "PERF_RECORD_" + rec.Type.String()
	if rec.Type == perffile.RecordFinishedRound {
		p.out.text = append(p.out.text, text+"\n"...)
		return p.out.flushIfFull()
	}
	events := p.session.Header().Events
	event := rec.Event
	if event == nil || event.Attr.IsDummy() {
		event = events[max(0, slices.IndexFunc(events, func(e *perffile.Event) bool { return !e.Attr.IsDummy() }))]
	}
	l, err := p.layout(event)
	if err != nil {
		return err
	}
	id := perffile.SampleID{PID: -1, TID: -1, CPU: -1}
	if rec.Event != nil {
		id = rec.Event.ParseSampleID(rec)
	}
	details, subject := p.describeRecord(rec)
	if subject == nil {
		subject = p.session.Thread(id.PID, id.TID)
	}
	if !p.Filter.KeepsThread(subject) || id.Time != 0 && !p.Filter.InTimes(id.Time) {
		return nil
	}
	// perf names the task that the record is about, but numbers the one that caused it.
	shown := &resolve.Thread{PID: id.PID, TID: id.TID, Comm: subject.Comm}
	if p.JSON {
		o := append(jsonObject(p.out.text), '{').text("record", rec.Type.String()).text("comm", shown.Comm)
		o = o.signed("pid", id.PID).signed("tid", id.TID).signed("cpu", id.CPU).number("time_ns", p.shownTime(id.Time))
		p.out.text = append(o.text("text", text+details), "}\n"...)
	} else {
		p.out.text = append(p.appendHeading(p.out.text, l, shown, id, rec.Mode()), safetext.String(text+details)+"\n"...)
	}
	return p.out.flushIfFull()
}

// describeRecord returns what follows a record's type, and the task that it is
// about, if any. The session has already dropped records that do not decode.
func (p *scriptPrinter) describeRecord(rec *perffile.Record) (details string, subject *resolve.Thread) {
	switch rec.Type {
	case perffile.RecordMmap, perffile.RecordMmap2:
		m, _ := rec.Mmap()
		return describeMapping(m, rec.Type), p.session.Thread(max(m.PID, 0), m.TID)
	case perffile.RecordComm:
		c, _ := rec.Comm()
		if details = fmt.Sprintf(": %s:%d/%d", c.Name, c.PID, c.TID); c.Exec {
			details = " exec" + details
		}
		return details, p.session.Thread(c.PID, c.TID)
	case perffile.RecordFork, perffile.RecordExit:
		t, _ := rec.Task()
		return fmt.Sprintf("(%d:%d):(%d:%d)", t.PID, t.TID, t.ParentPID, t.ParentTID), p.session.Thread(t.PID, t.TID)
	case perffile.RecordKsymbol:
		k, _ := rec.Ksymbol()
		flags := "0x0"
		if k.Unregister {
			flags = "0x1"
		}
		details = fmt.Sprintf(" addr %x len %d type %d flags %s name %s", k.Addr, k.Len, k.Type, flags, k.Name)
	case perffile.RecordBPFEvent:
		e, _ := rec.BPFEvent()
		details = fmt.Sprintf(" type %d, flags %d, id %d", e.Type, e.Flags, e.ID)
	case perffile.RecordLost, perffile.RecordLostSamples:
		lost, _ := rec.Lost()
		details = fmt.Sprintf(" lost %d", lost.Count)
	case perffile.RecordCgroup:
		g, _ := rec.Cgroup()
		details = fmt.Sprintf(" cgroup: %d %s", g.ID, g.Path)
	case perffile.RecordSwitch, perffile.RecordSwitchCPUWide:
		details = describeSwitch(rec)
	}
	return details, nil
}

func describeMapping(m perffile.Mmap, typ perffile.RecordType) string {
	hex := func(n uint64) string {
		if n == 0 {
			return "0"
		}
		return fmt.Sprintf("%#x", n)
	}
	letter := func(bits, bit uint32, letters string) byte { return letters[min(bits&bit, 1)] }
	start := fmt.Sprintf(" %d/%d: [%s(%s) @ %s", m.PID, m.TID, hex(m.Addr), hex(m.Len), hex(m.Offset))
	if typ == perffile.RecordMmap {
		return fmt.Sprintf("%s]: %c %s", start, letter(m.Prot, perffile.ProtExec, "rx"), m.Path)
	}
	file := fmt.Sprintf("%02x:%02x %d %d", m.Major, m.Minor, m.Inode, m.Generation)
	if m.BuildID != nil {
		file = fmt.Sprintf("<%x>", m.BuildID)
	}
	return fmt.Sprintf("%s %s]: %c%c%c%c %s", start, file, letter(m.Prot, perffile.ProtRead, "-r"), letter(m.Prot, perffile.ProtWrite, "-w"),
		letter(m.Prot, perffile.ProtExec, "-x"), letter(m.Flags, perffile.MapShared, "ps"), m.Path)
}

func describeSwitch(rec *perffile.Record) string {
	direction, peer := "IN", "prev"
	if rec.Misc&perffile.MiscSwitchOut != 0 {
		if direction, peer = "OUT", "next"; rec.Misc&perffile.MiscSwitchPreempted != 0 {
			direction = "OUT preempt"
		}
	}
	if rec.Type == perffile.RecordSwitch {
		return fmt.Sprintf(" %-11s", direction)
	}
	pid, tid := rec.SwitchPeer()
	return fmt.Sprintf(" %-11s  %s pid/tid: %5d/%-5d", direction, peer, pid, tid)
}
