package agent

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/view/otlp"
)

// processes knows the executable and the container of each process, also of
// those that are gone by the time their samples are read.
type processes struct {
	proc    string // where procfs is
	byPID   map[int32]*process
	epoch   uint64 // what was read from procfs holds until this changes
	lastAge uint64
}

type process struct {
	otlp.Process
	parent     int32  // 0 if unknown
	awaitsFile bool   // the first mapping after exec is the executable's
	readIn     uint64 // the epoch in which its cgroup was read
	seenIn     uint64 // the last epoch with a record or a sample of it
	exited     bool
}

func newProcesses(proc string) processes {
	return processes{proc: proc, byPID: map[int32]*process{}, epoch: 1}
}

func (ps *processes) path(pid int32, name string) string {
	return filepath.Join(ps.proc, strconv.Itoa(int(pid)), name)
}

// get returns a process, which was running before the agent if it is not known.
func (ps *processes) get(pid int32) *process {
	p := ps.byPID[pid]
	if p == nil {
		p = &process{}
		target, _ := os.Readlink(ps.path(pid, "exe")) // kernel threads have none
		p.Executable, _ = procfile.CutDeleted(target)
		ps.byPID[pid] = p
	}
	p.seenIn = ps.epoch
	return p
}

// apply ignores decoding errors: the records are the kernel's or the recorder's.
func (ps *processes) apply(rec *perffile.Record) {
	switch rec.Type {
	case perffile.RecordFork:
		if task, _ := rec.Task(); task.PID != task.ParentPID && !task.Synthesized {
			inherited := otlp.Process{Executable: ps.get(task.ParentPID).Executable}
			ps.byPID[task.PID] = &process{Process: inherited, parent: task.ParentPID, seenIn: ps.epoch}
		}
	case perffile.RecordComm:
		comm, _ := rec.Comm()
		if p := ps.get(comm.PID); comm.Exec {
			p.Executable, p.awaitsFile, p.readIn, p.exited = "", true, 0, false
		}
	case perffile.RecordMmap2:
		m, _ := rec.Mmap()
		if p := ps.byPID[m.PID]; p != nil && p.awaitsFile && strings.HasPrefix(m.Path, "/") && !strings.HasPrefix(m.Path, "//") {
			p.Executable, _ = procfile.CutDeleted(m.Path)
			p.awaitsFile = false
		}
	case perffile.RecordExit:
		task, _ := rec.Task()
		if p := ps.byPID[task.PID]; p != nil && task.PID == task.TID {
			p.exited, p.seenIn = true, ps.epoch
		}
	}
}

func (ps *processes) describe(pid int32) otlp.Process {
	if pid <= 0 {
		return otlp.Process{}
	}
	p := ps.get(pid)
	if p.readIn == ps.epoch {
		return p.Process
	}
	p.readIn = ps.epoch
	if cgroups, err := os.ReadFile(ps.path(pid, "cgroup")); err == nil {
		p.Cgroup, p.ContainerID = parseCgroups(string(cgroups))
	} else if p.Cgroup == "" && ps.byPID[p.parent] != nil {
		// A process too brief to be asked is in its parent's container. Its
		// cgroup stays unknown, as service managers move their children.
		p.ContainerID = ps.describe(p.parent).ContainerID
	}
	return p.Process
}

// age lets go of ended processes, and has cgroups read again, since processes move.
func (ps *processes) age(now uint64) {
	const epochLength, quietEpochs = uint64(5 * time.Second), 120
	if now-ps.lastAge < epochLength {
		return
	}
	// An exit record may have been lost, so the long quiet go too; get brings back those that live.
	maps.DeleteFunc(ps.byPID, func(_ int32, p *process) bool {
		return p.exited && p.seenIn < ps.epoch || p.seenIn+quietEpochs < ps.epoch
	})
	ps.lastAge, ps.epoch = now, ps.epoch+1
}

// parseCgroups reads /proc/PID/cgroup. It prefers the unified hierarchy's path.
func parseCgroups(text string) (cgroup, container string) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 {
			continue
		}
		path, _ := procfile.CutDeleted(fields[2])
		if cgroup == "" || cgroup == "/" || fields[0] == "0" && path != "/" {
			cgroup = path
		}
		if id := containerID(path); id != "" {
			container = id
		}
	}
	return cgroup, container
}

// containerID finds the innermost of the ids with which Docker, containerd, CRI-O and
// Podman name a container's cgroup, as in cri-containerd-ID.scope or /docker/ID.
func containerID(path string) string {
	const length = 64
	for _, element := range slices.Backward(strings.Split(path, "/")) {
		element = strings.TrimSuffix(element, ".scope")
		id := element[strings.LastIndexAny(element, "-:")+1:]
		// conmon watches a container from outside.
		if len(id) == length && strings.Trim(id, "0123456789abcdef") == "" && !strings.Contains(element, "conmon") {
			return id
		}
	}
	return ""
}
