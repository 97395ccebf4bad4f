//go:build linux

package recorder

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unique"

	"github.com/bpfprof/bpfprof/internal/base/procfile"
	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

const topicKept = "kept-files"

// A cacher copies to the cache what names the samples of user code: a binary when
// it is first sampled, and a perf map or jitdump when its process or the
// recording ends. It works in the background.
type cacher struct {
	dir     buildcache.Dir
	notes   *notebook
	clock   int32
	cpuWide bool
	holder  *holder
	watch   *mappingWatch
	queue   chan sampledBatch
	done    chan struct{}

	// These belong to the goroutine that makes batches.
	queued    map[object]bool // those with a build id
	withoutID map[sampledObject]bool

	// These belong to the one that copies.
	keeper    *buildcache.Keeper
	kept      map[object]fileStamp
	postponed []postponedCopy
}

// A sampledBatch is what the samples of a batch touched.
type sampledBatch struct {
	began   time.Time
	objects []sampledObject
}

// A fileStamp changes when a file is written to, but not when it is deleted.
type fileStamp struct{ size, modified int64 }

// startCaching is a step of the start. It comes before the command is released.
func (s *starter) startCaching() error {
	dir := s.options.Cache
	if dir == "" || s.options.Sampling.NoBuildIDs {
		return nil
	}
	c := &cacher{
		dir: dir, notes: s.notes, clock: s.source.clock, cpuWide: s.source.coverage.cpuWide, holder: newHolder(),
		queue: make(chan sampledBatch, maxKnownFiles), done: make(chan struct{}),
		queued: map[object]bool{}, withoutID: map[sampledObject]bool{},
		keeper: dir.NewKeeper(buildcache.RecordingOf(&s.format.header), buildcache.KeptLimit), kept: map[object]fileStamp{},
	}
	c.watch = watchMappings(s.source.tracker, &s.source.coverage, c.holder)
	s.cacher = c
	s.editor.describer.buildIDs.held = c.holder
	s.editor.scanner.cacher = c
	go c.run()
	return nil
}

func objectOf(m *perffile.Mmap) object {
	return unique.Make(objectInfo{
		mode: m.Mode, path: m.Path, buildID: string(m.BuildID), major: m.Major, minor: m.Minor, inode: m.Inode, generation: m.Generation,
	})
}

// mapped returns as much of the record of a mapping as says which file it is.
func (o sampledObject) mapped() perffile.Mmap {
	info := o.object.Value()
	return perffile.Mmap{
		Mode: info.mode, PID: o.pid, Path: info.path, BuildID: []byte(info.buildID),
		Major: info.major, Minor: info.minor, Inode: info.inode, Generation: info.generation,
	}
}

// noteHit is told of each mapping that a sample of a process touches. c may be nil.
func (c *cacher) noteHit(m *mapping, pid int32) {
	if c != nil && m.prot&perffile.ProtExec != 0 && m.object.Value().buildID == "" {
		c.withoutID[sampledObject{m.object, pid}] = true
	}
}

// takeBatch is called after each batch has been made.
func (c *cacher) takeBatch(b *batch, ps *processes) {
	work := sampledBatch{began: b.time}
	add := func(o sampledObject) {
		info := o.object.Value()
		if info.mode != perffile.ModeUser || c.queued[o.object] {
			return
		}
		work.objects = append(work.objects, o)
		if info.buildID != "" {
			c.queued[o.object] = true
		}
	}
	for _, o := range b.objects {
		add(o)
	}
	for o := range c.withoutID {
		add(o)
		if m := o.mapped(); m.IsAnonymous() {
			addNamesOfAnonymous(o.pid, ps.mappingsAt(o.pid, b.last), add)
		}
	}
	clear(c.withoutID)
	if len(c.queued) >= maxKnownFiles {
		clear(c.queued)
	}
	select {
	case c.queue <- work:
	default:
		clear(c.queued) // their next samples bring them back
	}
}

// addNamesOfAnonymous adds the files that can name a process's anonymous code:
// jitdumps, and binaries that adjoin it, whose text may have been moved there.
func addNamesOfAnonymous(pid int32, mappings []mapping, add func(sampledObject)) {
	isAnonymousCode := func(i int) bool {
		m := sampledObject{mappings[i].object, pid}.mapped()
		return m.IsAnonymous() && mappings[i].prot&perffile.ProtExec != 0
	}
	for i, at := range mappings {
		o := sampledObject{at.object, pid}
		m := o.mapped()
		if m.IsAnonymous() || at.prot&perffile.ProtExec == 0 {
			continue
		}
		follows := i > 0 && mappings[i-1].end == at.start && isAnonymousCode(i-1)
		precedes := i+1 < len(mappings) && mappings[i+1].start == at.end && isAnonymousCode(i+1)
		if m.IsJITDump() || follows || precedes {
			add(o)
		}
	}
}

func (c *cacher) run() {
	defer close(c.done)
	defer c.keeper.Close()
	for work := range c.queue {
		for _, o := range work.objects {
			c.save(o)
		}
		c.copyPostponed(work.began, false)
		c.keepGenerators(c.holder.sweep(work.began, false))
	}
	c.copyPostponed(time.Now(), true)
	c.keepGenerators(c.holder.sweep(time.Now(), true))
}

func (c *cacher) save(o sampledObject) {
	if m := o.mapped(); m.IsAnonymous() || m.IsJITDump() {
		if !c.holder.noteGenerated(&m) {
			c.notes.add(topicKept, "too many processes generate code at once for all their perf maps and jitdumps to be kept; run 'bpfprof archive' while those files exist")
		}
	} else if !c.postpone(o) {
		c.saveBinary(o, c.holder.take(o.object))
	}
}

// saveBinary copies a binary, and closes held, which may be nil.
func (c *cacher) saveBinary(o sampledObject, held *heldBinary) {
	defer held.close()
	switch m := o.mapped(); {
	case len(m.BuildID) > 0:
		// A binary that is gone is named by the report, if it is needed.
		if err := c.addBuild(&m, held); err != nil && !errors.Is(err, buildcache.ErrGone) {
			c.notes.add(topicCache, fmt.Sprintf("sampled binaries could not be copied to %s, so their symbols are lost if they change (%v); -N turns the copying off", c.dir, err))
		}
	case strings.HasPrefix(m.Path, "/") && m.Inode != 0:
		c.noteNotKept(m.Path, c.keepBinary(&m, held))
	}
}

func (c *cacher) addBuild(m *perffile.Mmap, held *heldBinary) error {
	if m.Path == procfile.VDSO {
		_, err := c.dir.AddVDSO()
		return err
	}
	// A running process is the better source, since it may have a debug file too.
	err := c.dir.Add(m.Path, int(m.PID), m.BuildID)
	if held != nil && errors.Is(err, buildcache.ErrGone) {
		path, _ := procfile.CutDeleted(m.Path)
		return c.dir.AddFile(path, m.BuildID, held.file)
	}
	return err
}

// keepBinary copies a binary that has no build id.
func (c *cacher) keepBinary(m *perffile.Mmap, held *heldBinary) (err error) {
	o := objectOf(m)
	first, known := c.kept[o]
	if held == nil && !known && isRunning(m.PID) {
		held = openBinary(m)
		defer held.close()
	}
	if held == nil {
		return nil
	}
	name := buildcache.KeptBinary(m.Major, m.Minor, m.Inode, m.Generation)
	if !known {
		if len(c.kept) >= maxKnownFiles {
			clear(c.kept)
		}
		first = held.stamp
		c.kept[o] = first
		if elfobj.IsELF(held.file) {
			err = c.keeper.AddBinary(name, held.file)
		}
	}
	// Once a file is rewritten in place, the records do not tell its versions apart.
	if stampOf(held.file) != first {
		c.keeper.Remove(name)
	}
	return err
}

func stampOf(file *os.File) fileStamp {
	info, err := file.Stat()
	if err != nil {
		return fileStamp{}
	}
	return fileStamp{info.Size(), info.ModTime().UnixNano()}
}

func (c *cacher) keepGenerators(ended []*generator) {
	for _, g := range ended {
		var end uint64 = buildcache.StillRunning
		if !g.gone.IsZero() {
			end = perfevent.Now(c.clock)
		}
		if g.sampled {
			c.noteNotKept(fmt.Sprintf("the perf map or jitdump of process %d", g.pid), g.keep(c.keeper, end))
		}
		g.close()
	}
}

func (c *cacher) noteNotKept(what string, err error) {
	if err != nil {
		c.notes.add(topicKept, fmt.Sprintf("%s could not be copied to %s, so its names are lost if it changes (%v); -N turns the copying off", what, c.dir, err))
	}
}

// close waits for the copies.
func (c *cacher) close() {
	c.watch.close()
	close(c.queue)
	<-c.done
}
