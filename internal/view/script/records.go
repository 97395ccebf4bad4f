package script

import (
	"fmt"
	"slices"
	"strings"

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
	details, about := describeRecord(rec, task{id.PID, id.TID})
	subject := p.session.Thread(about.pid, about.tid)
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

type task struct{ pid, tid int32 }

// describeRecord returns what follows a record's type, and the task that it is
// about, which is its cause unless it names another. What does not decode is zero.
func describeRecord(rec *perffile.Record, cause task) (details string, about task) {
	switch rec.Type {
	case perffile.RecordMmap, perffile.RecordMmap2:
		m, _ := rec.Mmap()
		return describeMapping(m, rec.Type), task{max(m.PID, 0), m.TID}
	case perffile.RecordComm:
		c, _ := rec.Comm()
		if details = fmt.Sprintf(": %s:%d/%d", c.Name, c.PID, c.TID); c.Exec {
			details = " exec" + details
		}
		return details, task{c.PID, c.TID}
	case perffile.RecordFork, perffile.RecordExit:
		t, _ := rec.Task()
		return fmt.Sprintf("(%d:%d):(%d:%d)", t.PID, t.TID, t.ParentPID, t.ParentTID), task{t.PID, t.TID}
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
	case perffile.RecordNamespaces:
		n, _ := rec.Namespaces()
		return describeNamespaces(n), task{n.PID, n.TID}
	}
	return details, cause
}

func describeNamespaces(n perffile.Namespaces) string {
	var links []string
	for i, link := range n.Links {
		links = append(links, fmt.Sprintf("%d/%s: %d/%#x", i, perffile.NamespaceKinds[i], link.Device, link.Inode))
	}
	return fmt.Sprintf(" %d/%d - nr_namespaces: %d [%s]", n.PID, n.TID, len(links), strings.Join(links, ", "))
}

func describeMapping(m perffile.Mmap, typ perffile.RecordType) string {
	hex := func(n uint64) string {
		if n == 0 {
			return "0"
		}
		return fmt.Sprintf("%#x", n)
	}
	start := fmt.Sprintf(" %d/%d: [%s(%s) @ %s", m.PID, m.TID, hex(m.Addr), hex(m.Len), hex(m.Offset))
	if typ == perffile.RecordMmap {
		return fmt.Sprintf("%s]: %c %s", start, "rx"[min(m.Prot&perffile.ProtExec, 1)], m.Path)
	}
	file := fmt.Sprintf("%02x:%02x %d %d", m.Major, m.Minor, m.Inode, m.Generation)
	if m.BuildID != nil {
		file = fmt.Sprintf("<%x>", m.BuildID)
	}
	return fmt.Sprintf("%s %s]: %s %s", start, file, m.Permissions(), m.Path)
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
