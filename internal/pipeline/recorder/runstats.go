//go:build linux

package recorder

import (
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

// A program takes its counts with it when it is unloaded. So one that is new or
// running is held open, which keeps it loaded but not attached, until it has
// been idle for a while.
const (
	holdIdle = 2 * time.Second
	maxHeld  = 512
)

// A runCounter follows the kernel's run statistics.
type runCounter struct {
	enabled io.Closer
	hurry   func() // asks for a round, whose advance makes room
	last    map[uint32]bpfprog.RunStats
	held    map[uint32]*heldProgram
}

type heldProgram struct {
	fd     int
	active time.Time
}

func newRunCounter(hurry func()) (*runCounter, error) {
	enabled, err := bpfprog.EnableRunStats()
	if err != nil {
		return nil, err
	}
	c := &runCounter{enabled: enabled, hurry: hurry, held: map[uint32]*heldProgram{}}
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
func (c *runCounter) advance() map[uint32]bpfprog.RunStats {
	current, err := bpfprog.ReadAllRunStats()
	if err != nil {
		return nil // the next call catches up
	}
	now, gains := time.Now(), map[uint32]bpfprog.RunStats{}
	for id, stats := range current {
		if stats == c.last[id] {
			continue
		}
		gains[id] = stats.Sub(c.last[id])
		if held := c.held[id]; held != nil {
			held.active = now
		} else if fd, err := bpfprog.OpenID(id); err == nil {
			c.held[id] = &heldProgram{fd, now}
		}
	}
	c.last = current
	crowded := len(c.held) >= maxHeld/2
	for id, held := range c.held {
		if idle := now.Sub(held.active); idle > holdIdle || crowded && idle > 0 {
			unix.Close(held.fd)
			delete(c.held, id)
		}
	}
	return gains
}

func (c *runCounter) close() {
	for _, held := range c.held {
		unix.Close(held.fd)
	}
	c.enabled.Close()
}
