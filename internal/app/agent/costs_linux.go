package agent

import (
	"cmp"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/model/ledger"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
)

const (
	// maxNames bounds the series of each metric. Programs that have only just
	// been loaded may fill maxBriefNames of them, so that a stream of brief
	// programs with ever new names cannot crowd out those that stay.
	maxNames      = 500
	maxBriefNames = 100
	briefLife     = time.Second
	// heldForCounts is the most that the recorder prolongs a life, to read its last run statistics.
	heldForCounts = 4 * time.Second
	// nameExpiry is how long a name outlives its last program: several scrapes.
	nameExpiry = 5 * time.Minute
	// otherNames stands for those without room. No program or map can have this name.
	otherNames = "[other]"
)

// A bill is what the programs of one name have cost.
type bill struct {
	inside, hook time.Duration // sampled
	runs         bpfprog.RunStats
	lastSeen     time.Time
	brief        bool // none of them is known to have lived for briefLife
}

func (b *bill) add(more *bill) {
	b.inside += more.inside
	b.hook += more.hook
	b.runs = b.runs.Add(more.runs)
	b.lastSeen = more.lastSeen
}

// costs holds the bills by name. It is safe for concurrent use.
type costs struct {
	mu         sync.Mutex
	byName     map[string]bill
	other      bill
	briefNames int
}

func (c *costs) add(name string, more bill) {
	name = strings.ToValidUTF8(name, "\uFFFD")
	c.mu.Lock()
	defer c.mu.Unlock()
	sum, known := c.byName[name]
	if !known && (len(c.byName) >= maxNames || more.brief && c.briefNames >= maxBriefNames) {
		c.other.add(&more)
		return
	}
	if c.byName == nil {
		c.byName = map[string]bill{}
	}
	switch {
	case !known && more.brief:
		sum.brief = true
		c.briefNames++
	case sum.brief && !more.brief:
		sum.brief = false
		c.briefNames--
	}
	sum.add(&more)
	c.byName[name] = sum
}

// expire forgets the names that have long been neither charged nor loaded.
func (c *costs) expire(loaded []string, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range loaded {
		if sum, known := c.byName[name]; known {
			sum.lastSeen = now
			c.byName[name] = sum
		}
	}
	for name, sum := range c.byName {
		if now.Sub(sum.lastSeen) <= nameExpiry {
			continue
		}
		delete(c.byName, name)
		if sum.brief {
			c.briefNames--
		}
	}
}

func (c *costs) snapshot() map[string]bill {
	c.mu.Lock()
	defer c.mu.Unlock()
	bills := map[string]bill{otherNames: c.other}
	maps.Copy(bills, c.byName)
	return bills
}

// A costCounter moves what a timer's samples and the run statistics tell into the bills, at each round.
type costCounter struct {
	session *resolve.Session
	timer   *perffile.Event
	costs   *costs

	ledger     ledger.Ledger                      // of this round
	billedRuns map[*resolve.Load]bpfprog.RunStats // the totals at the last round
	lastExpiry time.Time
	// recent and older are the account of ticks at the last two expiries. At a low
	// rate a single round has too few to tell dropped ones from chance.
	recent, older resolve.CPUTime
}

func (c *costCounter) sample(s *resolve.Sample) {
	if s.Event == c.timer {
		c.ledger.Add(s)
	}
}

func (*costCounter) record(*perffile.Record) {}

func (c *costCounter) round(bool) {
	now := time.Now()
	c.chargeSamples(now)
	if c.session.Catalog().RunStatsOn() {
		c.chargeRuns(now)
	}
	if now.Sub(c.lastExpiry) >= nameExpiry/10 {
		c.expire(now)
	}
}

func (c *costCounter) chargeSamples(now time.Time) {
	if len(c.ledger.Costs()) == 0 {
		return
	}
	scale := c.session.CPUTime(c.timer).Since(c.older).Scale()
	cpuTime := func(w resolve.Weight) time.Duration { return time.Duration(float64(w.Period) * scale) }
	for _, cost := range c.ledger.Costs() {
		if cost.Running().Samples > 0 { // the time of loading has no metric, and must not take a name's place
			c.charge(cost.Load, bill{inside: cpuTime(cost.Inside()), hook: cpuTime(cost.Parts[resolve.PartHook]), lastSeen: now})
		}
	}
	c.ledger = ledger.Ledger{}
}

func (c *costCounter) charge(load *resolve.Load, more bill) {
	life := time.Duration(cmp.Or(load.UnloadedAt, monotonicNow()) - load.LoadedAt)
	if c.session.Catalog().RunStatsOn() {
		life -= heldForCounts
	}
	more.brief = load.LoadedAt != 0 && life < briefLife
	c.costs.add(load.Name(), more)
}

func (c *costCounter) chargeRuns(now time.Time) {
	totals := make(map[*resolve.Load]bpfprog.RunStats, len(c.billedRuns))
	for _, load := range c.session.Loads() {
		total, ran := c.session.Catalog().RunStats(load.ID)
		if !ran {
			continue
		}
		totals[load] = total
		if gain := total.Sub(c.billedRuns[load]); gain.Runs > 0 {
			c.charge(load, bill{runs: gain, lastSeen: now})
		}
	}
	c.billedRuns = totals
}

func (c *costCounter) expire(now time.Time) {
	var loaded []string
	for _, load := range c.session.Loads() {
		if load.UnloadedAt == 0 {
			loaded = append(loaded, load.Name())
		}
	}
	c.lastExpiry = now
	if c.timer != nil {
		c.older = c.recent
		c.recent = c.session.CPUTime(c.timer)
	}
	c.costs.expire(loaded, now)
}
