package page

import (
	"cmp"
	"fmt"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

type process struct {
	PID  int32 `json:"pid"`
	Name text  `json:"name"`
	// Frame is the root of its stacks. Where it is one of a crowd, Group is, unless it is shown alone.
	Frame int32 `json:"frame"`
	Group int32 `json:"group"`
}

type thread struct {
	Process int   `json:"process"`
	TID     int32 `json:"tid"`
	Name    text  `json:"name"` // the latest
}

// namedThread is a resolve.Thread in terms that outlast its session.
type namedThread struct {
	pid, tid int32
	comm     string
}

// threadTable lists the processes and threads that have samples.
type threadTable struct {
	processes distinct.Values[process] // without frames
	threads   distinct.Values[thread]  // without names
	names     map[int]text             // of threads
	indexes   map[namedThread]int

	// These are of the current recording.
	seen    []bool // by Serial
	pending []pendingThread
}

type pendingThread struct{ own, main *resolve.Thread }

func (t *threadTable) see(session *resolve.Session, own *resolve.Thread) {
	for int(own.Serial) >= len(t.seen) {
		t.seen = append(t.seen, false)
	}
	if !t.seen[own.Serial] {
		t.seen[own.Serial] = true
		t.pending = append(t.pending, pendingThread{own, session.Thread(own.PID, own.PID)})
	}
}

// finish waits for the end of a recording, since a process is named after the program that it ran last.
func (t *threadTable) finish() {
	if t.indexes == nil {
		t.indexes = map[namedThread]int{}
		t.names = map[int]text{}
	}
	for _, p := range t.pending {
		key := namedThread{p.own.PID, p.own.TID, p.own.Comm}
		if _, known := t.indexes[key]; known {
			continue
		}
		owner := t.processes.IndexOf(process{PID: key.pid, Name: text(p.main.LatestComm())})
		t.indexes[key] = t.threads.IndexOf(thread{Process: owner, TID: key.tid})
		t.names[t.indexes[key]] = text(key.comm)
	}
	t.seen = nil
	t.pending = nil
}

func (t *threadTable) indexOf(own *resolve.Thread) int {
	return t.indexes[namedThread{own.PID, own.TID, own.Comm}]
}

func (t *threadTable) threadList() []thread {
	list := t.threads.List()
	for i := range list {
		list[i].Name = t.names[i]
	}
	return list
}

// processList gives each process its frames. samples has the number of each one's. The hundreds of
// brief processes of a build would each be too narrow to draw, so light namesakes share a root.
func (t *threadTable) processList(samples []uint64, frames *frameTable) []process {
	const lightShare, crowd = 0.01, 4
	var all uint64
	for _, n := range samples {
		all += n
	}
	isLight := func(i int) bool { return float64(samples[i]) < lightShare*float64(all) }
	list := t.processes.List()
	light := map[text]int{}
	for i, p := range list {
		if isLight(i) {
			light[p.Name]++
		}
	}
	for i := range list {
		p := &list[i]
		name := cmp.Or(p.Name, unknownName)
		p.Frame = frames.add(frame{Name: text(fmt.Sprintf("%s (%d)", name, p.PID)), Kind: processFrame})
		p.Group = p.Frame
		if isLight(i) && light[p.Name] >= crowd {
			p.Group = frames.shared(frame{Name: text(fmt.Sprintf("%s (%d processes)", name, light[p.Name])), Kind: processFrame})
		}
	}
	return list
}
