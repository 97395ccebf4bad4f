//go:build linux

package recorder

import (
	"slices"
	"strings"
	"time"

	"github.com/bpfprof/bpfprof/internal/base/files"
	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// longestPostponement serves recordings that have no end.
const longestPostponement = time.Minute

// A postponedCopy is a sampled binary that is held and not copied yet. In a
// recording of whole CPUs, the copying would be among the samples.
type postponedCopy struct {
	sampled sampledObject
	held    *heldBinary
	due     time.Time
}

// postpone reports whether the copy of o can wait.
func (c *cacher) postpone(o sampledObject) bool {
	m := o.mapped()
	if !c.cpuWide || m.IsAnonymous() || m.IsJITDump() || !strings.HasPrefix(m.Path, "/") {
		return false
	}
	if slices.ContainsFunc(c.postponed, func(p postponedCopy) bool { return p.sampled.object == o.object }) {
		return true
	}
	if _, kept := c.kept[o.object]; kept || len(c.postponed) >= c.holder.room || !isRunning(o.pid) {
		return false
	}
	if id := elfobj.BuildID(m.BuildID); id.Known() && (files.Exists(c.dir.Link(id)) || hasOwnDebugFile(o.pid, id)) {
		return false
	}
	held := c.holder.take(o.object)
	if held == nil {
		held = openBinary(&m)
	}
	if held == nil {
		return false
	}
	held.user = presence{pid: o.pid}
	c.postponed = append(c.postponed, postponedCopy{o, held, time.Now().Add(longestPostponement)})
	return true
}

// hasOwnDebugFile reports whether a process is in a container with a debug file, which only it gives access to.
func hasOwnDebugFile(pid int32, id elfobj.BuildID) bool {
	name := buildcache.Dir(buildcache.SystemDebugDir).Link(id) + ".debug"
	return !files.Exists(name) && files.Exists(procfile.Root(int(pid))+name)
}

// copyPostponed makes the copies that are due, or whose process has ended; with last, all.
func (c *cacher) copyPostponed(now time.Time, last bool) {
	c.postponed = slices.DeleteFunc(c.postponed, func(p postponedCopy) bool {
		due := last || now.After(p.due) || p.held.user.isOver(now)
		if due {
			c.saveBinary(p.sampled, p.held)
		}
		return due
	})
}
