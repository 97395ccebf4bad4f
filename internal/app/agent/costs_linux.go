package agent

import (
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

const (
	// maxNames bounds the series of CPU time. Programs that have only just
	// been loaded may fill maxBriefNames of them, so that a stream of brief
	// programs with ever new names cannot crowd out those that stay.
	maxNames      = 500
	maxBriefNames = 100
	briefLife     = time.Second
	// nameExpiry is how long a name outlives its last program: several scrapes.
	nameExpiry = 5 * time.Minute
	// otherPrograms stands for those without room. No program can have this name.
	otherPrograms = "[other]"
)

// costs holds the CPU time of BPF programs by name. It is safe for concurrent use.
type costs struct {
	mu     sync.Mutex
	byName map[string]cost
	other  time.Duration
}

type cost struct {
	cpu      time.Duration
	lastSeen time.Time
}

func (c *costs) add(name string, cpu time.Duration, brief bool, now time.Time) {
	name = strings.ToValidUTF8(name, "\uFFFD")
	c.mu.Lock()
	defer c.mu.Unlock()
	sum, known := c.byName[name]
	if !known && (len(c.byName) >= maxNames || brief && len(c.byName) >= maxBriefNames) {
		c.other += cpu
		return
	}
	if c.byName == nil {
		c.byName = map[string]cost{}
	}
	c.byName[name] = cost{sum.cpu + cpu, now}
}

// expire forgets the names that have long been neither sampled nor loaded.
func (c *costs) expire(loaded []string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range loaded {
		if sum, known := c.byName[name]; known {
			c.byName[name] = cost{sum.cpu, now}
		}
	}
	maps.DeleteFunc(c.byName, func(_ string, sum cost) bool { return now.Sub(sum.lastSeen) > nameExpiry })
}

func (c *costs) snapshot() map[string]time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	times := map[string]time.Duration{otherPrograms: c.other}
	for name, sum := range c.byName {
		times[name] = sum.cpu
	}
	return times
}

// A costCounter charges a timer's samples to the programs that ran or called what ran.
type costCounter struct {
	session    *resolve.Session
	timer      *perffile.Event
	costs      *costs
	lastExpiry time.Time
}

func (c *costCounter) sample(s *resolve.Sample) {
	if s.Event == c.timer && s.Load != nil {
		brief := s.Load.LoadedAt != 0 && s.Time < s.Load.LoadedAt+uint64(briefLife)
		c.costs.add(s.Load.Name(), time.Duration(s.Period), brief, time.Now())
	}
}

func (*costCounter) record(*perffile.Record) {}

func (c *costCounter) round(bool) {
	now := time.Now()
	if now.Sub(c.lastExpiry) < nameExpiry/10 {
		return
	}
	var loaded []string
	for _, load := range c.session.Loads() {
		if load.UnloadedAt == 0 {
			loaded = append(loaded, load.Name())
		}
	}
	c.lastExpiry = now
	c.costs.expire(loaded, now)
}
