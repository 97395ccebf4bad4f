package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/base/table"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Tasks is the tree of a recording's threads, as perf report --tasks shows it. The zero value is empty.
type Tasks struct {
	roots []*task
	byTID map[int32]*task // the latest with each id
}

type task struct {
	pid, tid  int32
	parentTID int32 // -1 if unknown
	comm      string
	children  []*task
	mappings  *mapping // of a process's first thread
}

// mapping is a list, newest first, whose tail a child shares with its parent.
type mapping struct {
	perffile.Mmap
	earlier *mapping
}

// Add takes a record. They must come in time order.
func (t *Tasks) Add(rec *perffile.Record) error {
	switch rec.Type {
	case perffile.RecordFork:
		if fork, err := rec.Task(); err == nil {
			t.addFork(fork)
		}
	case perffile.RecordComm:
		if comm, err := rec.Comm(); err == nil {
			named := t.find(comm.PID, comm.TID)
			named.comm = comm.Name
			if comm.Exec {
				named.mappings = nil
			}
		}
	case perffile.RecordMmap, perffile.RecordMmap2:
		if m, err := rec.Mmap(); err == nil && m.Mode == perffile.ModeUser {
			process := t.find(m.PID, m.PID)
			m.BuildID = nil // it points into the record
			process.mappings = &mapping{m, process.mappings}
		}
	}
	return nil
}

func (t *Tasks) addFork(fork perffile.Task) {
	child := &task{pid: fork.PID, tid: fork.TID, parentTID: fork.ParentTID}
	parent := t.find(fork.ParentPID, fork.ParentTID)
	// A task that was running already may have been seen as another's parent.
	if known := t.byTID[fork.TID]; known != nil && fork.Synthesized {
		known.parentTID = fork.ParentTID
		return
	}
	child.comm = parent.comm
	if fork.PID == fork.TID && !fork.Synthesized {
		child.mappings = t.find(fork.ParentPID, fork.ParentPID).mappings
	}
	parent.children = append(parent.children, child)
	t.byTID[fork.TID] = child
}

func (t *Tasks) find(pid, tid int32) *task {
	if t.byTID == nil {
		t.byTID = map[int32]*task{}
	}
	if t.byTID[tid] == nil {
		t.byTID[tid] = &task{pid: pid, tid: tid, parentTID: -1}
		t.roots = append(t.roots, t.byTID[tid])
	}
	return t.byTID[tid]
}

// Write prints each thread under its parent and, if asked, the last mappings of each process.
func (t *Tasks) Write(out io.Writer, withMappings bool) error {
	const deepest = 64 // so that a chain of forks does not make ever longer lines
	type visit struct {
		*task
		depth int
	}
	w := bufio.NewWriter(out)
	w.WriteString("#      pid      tid     ppid  comm\n")
	var pending []visit
	push := func(tasks []*task, depth int) {
		for _, next := range slices.Backward(tasks) {
			pending = append(pending, visit{next, min(depth, deepest)})
		}
	}
	push(t.roots, 0)
	for len(pending) > 0 {
		v := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		indent := table.Spaces(v.depth)
		comm := cmp.Or(safetext.String(v.comm), fmt.Sprintf(":%d", v.tid))
		fmt.Fprintf(w, "  %8d %8d %8d |%s%s\n", v.pid, v.tid, v.parentTID, indent, comm)
		if withMappings {
			writeMappings(w, v.mappings, table.Spaces(32)+indent)
		}
		push(v.children, v.depth+1)
	}
	return w.Flush()
}

func writeMappings(w *bufio.Writer, newest *mapping, indent string) {
	byAddress := map[uint64]*mapping{}
	for m := newest; m != nil; m = m.earlier {
		byAddress[m.Addr] = cmp.Or(byAddress[m.Addr], m)
	}
	for _, address := range slices.Sorted(maps.Keys(byAddress)) {
		m := byAddress[address]
		fmt.Fprintf(w, "%s%x-%x %s %08x %d %s\n", indent, m.Addr, m.Addr+m.Len, m.Permissions(), m.Offset, m.Inode, safetext.String(m.Path))
	}
}
