//go:build linux

package recorder

import (
	"errors"
	"fmt"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// A cacher copies each binary to the build-id cache when it is first sampled,
// while its process most likely still runs. It works in the background.
type cacher struct {
	queued map[object]bool
	queue  chan sampledObject
	done   chan struct{}
}

func newCacher(dir buildcache.Dir, notes *notebook) *cacher {
	c := &cacher{queued: map[object]bool{}, queue: make(chan sampledObject, maxKnownFiles), done: make(chan struct{})}
	go func() {
		defer close(c.done)
		for o := range c.queue {
			// A binary that is gone is named by the report, if it is needed.
			if err := o.addTo(dir); err != nil && !errors.Is(err, buildcache.ErrGone) {
				notes.add(topicCache, fmt.Sprintf("sampled binaries could not be copied to %s, so their symbols are lost if they change (%v); -N turns the copying off", dir, err))
			}
		}
	}()
	return c
}

func (o sampledObject) addTo(dir buildcache.Dir) error {
	file := o.object.Value()
	if file.path == procfile.VDSO {
		_, err := dir.AddVDSO()
		return err
	}
	return dir.Add(file.path, int(o.pid), elfobj.BuildID(file.buildID))
}

func (c *cacher) add(objects []sampledObject) {
	if len(c.queued) >= maxKnownFiles {
		clear(c.queued)
	}
	for _, o := range objects {
		if c.queued[o.object] || o.object.Value().mode != perffile.ModeUser {
			continue
		}
		select {
		case c.queue <- o:
			c.queued[o.object] = true
		default: // its next sample brings it back
		}
	}
}

// close waits for the copies.
func (c *cacher) close() {
	close(c.queue)
	<-c.done
}

// startCaching is a step of the start. It comes before the command is released.
func (s *starter) startCaching() error {
	if s.options.Cache != "" {
		s.cacher = newCacher(s.options.Cache, s.notes)
	}
	return nil
}

// noteHit is told of each mapping that a sample of a process touches. c may be nil.
func (c *cacher) noteHit(*mapping, int32) {}

// takeBatch is called after each batch has been made.
func (c *cacher) takeBatch(b *batch, _ *processes) { c.add(b.objects) }
