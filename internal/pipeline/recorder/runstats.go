//go:build linux

package recorder

import (
	"io"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// A program takes its counts with it when it is unloaded. So one that is new or
// running is held open, which keeps it loaded but not attached, until it has
// been idle for a while. Those that have been read can lose only one round, so
// they leave half of the descriptors to new ones.
const (
	holdIdle    = 2 * time.Second
	maxHeld     = 512
	maxHeldRead = maxHeld / 2
)

// A runSpan is the time between two readings, on the samples' clock. It is zero
// without run statistics.
type runSpan struct{ from, to uint64 }

// A runCounter follows the kernel's run statistics.
type runCounter struct {
	enabled io.Closer
	hurry   func() // asks for a round, whose advance makes room
	now     func() uint64
	readAt  uint64
	last    map[uint32]bpfprog.RunStats
	held    map[uint32]*heldProgram
}

type heldProgram struct {
	fd     int
	active time.Time
}

func newRunCounter(hurry func(), now func() uint64) (*runCounter, error) {
	enabled, err := bpfprog.EnableRunStats()
	if err != nil {
		return nil, err
	}
	c := &runCounter{enabled: enabled, hurry: hurry, now: now, readAt: now(), held: map[uint32]*heldProgram{}}
	if c.last, err = bpfprog.ReadAllRunStats(); err != nil {
		enabled.Close()
		return nil, err
	}
	return c, nil
}

// hold takes over fd, if it wants it.
func (c *runCounter) hold(id uint32, fd int) bool {
	if _, old := c.last[id]; old || c.held[id] != nil || len(c.held) >= maxHeld {
		return false
	}
	c.held[id] = &heldProgram{fd, time.Now()}
	if len(c.held) > maxHeld*3/4 {
		c.hurry()
	}
	return true
}

// advance returns what each program that ran has counted since the last call.
func (c *runCounter) advance() (map[uint32]bpfprog.RunStats, runSpan) {
	current, err := bpfprog.ReadAllRunStats()
	if err != nil {
		return nil, runSpan{} // the next call catches up
	}
	span := runSpan{c.readAt, c.now()}
	gains := map[uint32]bpfprog.RunStats{}
	for id, stats := range current {
		if stats != c.last[id] {
			gains[id] = stats.Sub(c.last[id])
		}
	}
	c.last = current
	c.readAt = span.to
	c.holdRunning(gains)
	return gains, span
}

// holdRunning holds the programs that ran lately, or as many as there is room
// for. It prefers the newest, which are the likeliest to go.
func (c *runCounter) holdRunning(gains map[uint32]bpfprog.RunStats) {
	now := time.Now()
	var running, resting []uint32
	for id := range gains {
		running = append(running, id)
	}
	for id, held := range c.held {
		if _, ran := gains[id]; !ran && now.Sub(held.active) <= holdIdle {
			resting = append(resting, id)
		}
	}
	slices.Sort(running)
	slices.Sort(resting)
	wanted := append(resting, running...)
	wanted = wanted[max(0, len(wanted)-maxHeldRead):]
	for id, held := range c.held {
		if !slices.Contains(wanted, id) {
			unix.Close(held.fd)
			delete(c.held, id)
		}
	}
	for _, id := range running[max(0, len(running)-maxHeldRead):] {
		if held := c.held[id]; held != nil {
			held.active = now
		} else if fd, err := bpfprog.OpenID(id); err == nil {
			c.held[id] = &heldProgram{fd, now}
		}
	}
}

func (c *runCounter) close() {
	for _, held := range c.held {
		unix.Close(held.fd)
	}
	c.enabled.Close()
}
