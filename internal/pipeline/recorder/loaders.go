//go:build linux

package recorder

import (
	"maps"
	"strconv"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// A loader is who loaded a program. Its parts are zero if unknown.
type loader struct {
	thread  string
	process bpfprog.Owner
}

// findLoader must be called at once, since a loader such as bpftool soon exits.
// It finds nothing for a thread outside our PID namespace.
func findLoader(pid, tid int32) loader {
	if tid <= 0 {
		return loader{}
	}
	thread := readText(procPath(int(pid), "task/"+strconv.Itoa(int(tid))+"/comm"))
	process := thread
	if pid != tid {
		process = readText(procPath(int(pid), "comm"))
	}
	if process == "" {
		return loader{thread: thread}
	}
	return loader{thread, bpfprog.Owner{PID: int(pid), Comm: process}}
}

// nameLoaders names the threads that loaded this batch's programs and that no
// event follows: loads are seen on the whole machine, whatever the target.
func (e *editor) nameLoaders(b *batch) {
	if e.programs == nil || e.source.coverage.cpuWide {
		return
	}
	for rec := range perffile.Records(b.sideBand) {
		if rec.Type != perffile.RecordBPFEvent {
			continue
		}
		event, _ := rec.BPFEvent()
		known, at := e.programs.lookup(event.ID), e.first.ParseSampleID(rec)
		if event.Type != perffile.BPFLoad || known == nil || known.loader == "" {
			continue
		}
		if p := e.state.processes.byPID[at.PID]; p != nil && (len(p.mappings) > 0 || p.threads[at.TID] == known.loader) {
			continue
		}
		at.Time--
		e.add(b, perffile.Comm{PID: at.PID, TID: at.TID, Name: known.loader}.Append(nil, e.first, at))
		e.loaders[at.TID] = at.PID
	}
	// No record will tell of their exits.
	maps.DeleteFunc(e.loaders, func(tid, pid int32) bool { return e.retireIfEnded(b, pid, tid) })
}
