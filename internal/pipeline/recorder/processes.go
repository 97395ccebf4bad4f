//go:build linux

package recorder

import (
	"maps"
	"slices"
	"sort"
	"unique"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// An object is a mapped file. All its mappings share one copy of the description.
type object = unique.Handle[objectInfo]

type objectInfo struct {
	mode              perffile.CPUMode
	path, buildID     string
	major, minor      uint32
	inode, generation uint64
}

type mapping struct {
	start, end, offset uint64
	prot, flags        uint32
	object             object
}

type process struct {
	threads  map[int32]string // their names
	mappings []mapping        // in order, without overlap
	shared   bool             // mappings belongs to a parent or a child as well

	// A batch's samples are looked at after its other records, so what was
	// mapped before an exec is kept until the next batch.
	execTime   uint64
	beforeExec []mapping
}

// kernelPID owns the mappings of the kernel and its modules.
const kernelPID = -1

// processes follows who is running what.
type processes struct {
	byPID  map[int32]*process
	exited []perffile.Task // in this batch
	execed []*process
}

func (ps *processes) get(pid int32) *process {
	p := ps.byPID[pid]
	if p == nil {
		p = &process{threads: map[int32]string{}}
		ps.byPID[pid] = p
	}
	return p
}

// settle lets go of what the last batch ended.
func (ps *processes) settle() {
	for _, task := range ps.exited {
		if p := ps.byPID[task.PID]; p != nil {
			if delete(p.threads, task.TID); len(p.threads) == 0 {
				delete(ps.byPID, task.PID)
			}
		}
	}
	for _, p := range ps.execed {
		p.execTime, p.beforeExec = 0, nil
	}
	ps.exited, ps.execed = nil, nil
}

func (ps *processes) task(t perffile.Task) {
	if t.Exit {
		ps.exited = append(ps.exited, t)
		return
	}
	var name string
	parent := ps.byPID[t.ParentPID]
	if parent != nil {
		name = parent.threads[t.ParentTID]
	}
	if t.PID != t.ParentPID {
		delete(ps.byPID, t.PID)
		if child := ps.get(t.PID); parent != nil {
			child.mappings, child.shared, parent.shared = parent.mappings, true, true
		}
	}
	ps.revive(t.PID, t.TID, name)
}

// revive names a thread, whose id may be that of one that ended in this batch.
func (ps *processes) revive(pid, tid int32, name string) {
	ps.get(pid).threads[tid] = name
	const recent = 64 // ids come back at once only through exec, which takes the main thread's
	for i := max(0, len(ps.exited)-recent); i < len(ps.exited); i++ {
		if ps.exited[i].TID == tid {
			ps.exited[i].TID = -1
		}
	}
}

func (ps *processes) comm(c perffile.Comm, time uint64) {
	if p := ps.get(c.PID); c.Exec {
		clear(p.threads)
		p.execTime, p.beforeExec, p.mappings = time, p.mappings, nil
		ps.execed = append(ps.execed, p)
	}
	ps.revive(c.PID, c.TID, c.Name)
}

func (ps *processes) mmap(m perffile.Mmap) {
	p := ps.get(m.PID)
	if p.shared {
		p.mappings, p.shared = slices.Clone(p.mappings), false
	}
	added := mapping{m.Addr, m.Addr + m.Len, m.Offset, m.Prot, m.Flags, unique.Make(objectInfo{
		m.Mode, m.Path, string(m.BuildID), m.Major, m.Minor, m.Inode, m.Generation,
	})}
	first := firstEndingAfter(p.mappings, added.start)
	last := first
	for last < len(p.mappings) && p.mappings[last].start < added.end {
		last++
	}
	parts := append(make([]mapping, 0, 3), added)
	if first < last && p.mappings[first].start < added.start {
		below := p.mappings[first]
		below.end = added.start
		parts = slices.Insert(parts, 0, below)
	}
	if first < last && p.mappings[last-1].end > added.end {
		above := p.mappings[last-1]
		above.start, above.offset = added.end, above.offset+added.end-above.start
		parts = append(parts, above)
	}
	p.mappings = slices.Replace(p.mappings, first, last, parts...)
}

func firstEndingAfter(mappings []mapping, addr uint64) int {
	return sort.Search(len(mappings), func(i int) bool { return mappings[i].end > addr })
}

func mappingAt(mappings []mapping, addr uint64) *mapping {
	if i := firstEndingAfter(mappings, addr); i < len(mappings) && mappings[i].start <= addr {
		return &mappings[i]
	}
	return nil
}

// mappingsAt returns what a process had mapped at a time within this batch.
func (ps *processes) mappingsAt(pid int32, time uint64) []mapping {
	switch p := ps.byPID[pid]; {
	case p == nil:
		return nil
	case time < p.execTime:
		return p.beforeExec
	default:
		return p.mappings
	}
}

// appendRecords describes all processes, the kernel first.
func (ps *processes) appendRecords(b []byte, event *perffile.Event) []byte {
	for _, pid := range slices.Sorted(maps.Keys(ps.byPID)) {
		p := ps.byPID[pid]
		for _, tid := range slices.Sorted(maps.Keys(p.threads)) {
			if name := p.threads[tid]; name != "" {
				b = perffile.Comm{PID: pid, TID: tid, Name: name}.Append(b, event, perffile.SampleID{})
			}
		}
		for _, m := range p.mappings {
			o := m.object.Value()
			b = perffile.Mmap{
				Mode: o.mode, PID: pid, TID: max(pid, 0), Addr: m.start, Len: m.end - m.start, Offset: m.offset,
				Major: o.major, Minor: o.minor, Inode: o.inode, Generation: o.generation, BuildID: []byte(o.buildID),
				Prot: m.prot, Flags: m.flags, Path: o.path,
			}.Append(b, event, perffile.SampleID{})
		}
	}
	return b
}
