package testrun

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"
)

const (
	// batchTime is long beside a reading of the clock, and short beside the scheduler's slices and
	// the changes of a processor's speed: most batches run undisturbed, and neighbours meet the same machine.
	batchTime = 200 * time.Microsecond
	// shortBatchTime is for runs that are timed one by one, where a batch has no clock to hide.
	shortBatchTime = batchTime / 10
	// leastRounds makes it unlikely that all batches of some packets are preempted.
	leastRounds = 5
	// leastRepeats spreads the stub's own start over some runs, where a batch has one packet. A capture
	// of over manyPackets is timed precisely enough with fewer, and would take too long.
	leastRepeats = 8
	manyPackets  = 5000
)

// Timer times one program, or its old and its new version.
type Timer struct {
	// OneByOne says why each run is a system call of its own, which is less precise.
	// It is nil while the stub is in use. Time may set it.
	OneByOne error

	rig *Rig
	// pace is roughly the nanoseconds from one run to the next, of the slowest program.
	pace float64
	// ringShare is the largest share of a ring buffer that one run has filled.
	ringShare float64
}

// NewTimer returns a Timer for programs that fit the Rig.
func (r *Rig) NewTimer() *Timer {
	const systemCall = 1000
	return &Timer{rig: r, OneByOne: r.noHarness, pace: systemCall}
}

// Timing is what one load's programs took. Each packet was run equally often by each.
type Timing struct {
	Stretches []Stretch
	// Returns counts the runs of each program by the name of their return value.
	Returns []map[string]uint64
}

// OtherReturns stands for the return values of a program that has too many to count.
const OtherReturns = "other"

// Stretch is the timing of some neighbouring packets.
type Stretch struct {
	Runs int // of each batch
	// Rounds has the nanoseconds of batches that ran one after another:
	// one of each program, and last that of an empty program.
	Rounds [][]float64

	packets span
}

// Time runs the programs in turn, for about so long.
func (t *Timer) Time(programs []*Program, budget time.Duration) (Timing, error) {
	if t.OneByOne == nil && slices.ContainsFunc(programs, usesCgroupStorage) {
		// The kernel would give it the stub's storage, and some kernels do not check that there is none.
		t.OneByOne = errors.New("it uses cgroup storage")
	}
	all := append(slices.Clip(programs), t.rig.empty)
	if t.OneByOne == nil {
		t.OneByOne = t.rig.harness.begin(all)
	}
	for t.OneByOne == nil {
		timing, err := t.timeInStub(all, budget)
		switch {
		case errors.Is(err, errCannotRestore):
			t.OneByOne = err
		case errors.Is(err, unix.EINTR): // the process was stopped and continued
			t.OneByOne = t.rig.harness.begin(all)
		default:
			return timing, err
		}
	}
	return t.timeOneByOne(all, budget)
}

func usesCgroupStorage(p *Program) bool {
	return p.instance.HasMapOf(ebpf.CGroupStorage, ebpf.PerCPUCGroupStorage)
}

// plan divides groups of packets into stretches that take a batch's time, and says how many rounds fit.
func (t *Timer) plan(groups []span, programs int, batchTime, budget time.Duration) (stretches [][]Stretch, rounds int) {
	packets := len(t.rig.packets)
	runs := max(1, int(min(float64(batchTime)/t.pace, float64(t.runsPerCall()/4))))
	repeats := max(1, runs/packets)
	if len(groups) == packets {
		repeats = max(repeats, min(runs, leastRepeats, leastRepeats*manyPackets/packets))
	}
	length := max(1, runs/repeats)
	for _, group := range groups {
		var ofGroup []Stretch
		for first := group.first; first < group.end; first += length {
			end := min(first+length, group.end)
			ofGroup = append(ofGroup, Stretch{Runs: repeats * (end - first), packets: span{first, end}})
		}
		stretches = append(stretches, ofGroup)
	}
	// The empty program's time is left out: it is small, or the budget hardly matters.
	round := t.pace * float64(packets*repeats*(programs-1))
	return stretches, max(leastRounds, int(float64(budget)/round))
}

// runsPerCall is how often a program may run before its ring buffers must be emptied.
func (t *Timer) runsPerCall() int {
	const most = 1 << 26
	return int(min(most, 0.75/max(t.ringShare, math.SmallestNonzeroFloat32)))
}

// order returns the programs' turns in a round. Each follows each other equally often.
func order(round, programs int) []int {
	if programs == 2 {
		return [][]int{{0, 1}, {1, 0}}[round%2]
	}
	return [][]int{{0, 1, 2}, {1, 0, 2}, {2, 0, 1}, {2, 1, 0}, {0, 2, 1}, {1, 2, 0}}[round%6]
}

// A turn is one round of one stretch.
type turn struct {
	stretch *Stretch
	order   []int
}

// turns goes through all the stretches in each round, as traffic would, so that no packet's map entries stay in the cache.
func turns(stretches []Stretch, rounds, programs int) []turn {
	var all []turn
	for round := range rounds {
		for i := range stretches {
			all = append(all, turn{&stretches[i], order(round+i, programs)})
		}
	}
	return all
}

func (t *Timer) timeInStub(programs []*Program, budget time.Duration) (Timing, error) {
	groups, rounds := t.plan(t.rig.groups, len(programs), batchTime, budget)
	for i, stretches := range groups {
		group := t.rig.groups[i]
		buffer := longestOf(t.rig.packets[group.first:group.end])
		// One turn of each call warms the caches, and one marks its end.
		perCall := max(1, min(maxBatches/(len(programs)+1)-2, t.runsPerCall()/stretches[0].Runs-1))
		for some := range slices.Chunk(turns(stretches, rounds, len(programs)), perCall) {
			if err := t.callStub(programs, some, buffer); err != nil {
				return Timing{}, err
			}
		}
	}
	timing := Timing{Stretches: slices.Concat(groups...)}
	var runs uint64
	var paces []float64
	for _, stretch := range timing.Stretches {
		runs += uint64(stretch.Runs * rounds)
		for _, round := range stretch.Rounds {
			paces = append(paces, slices.Max(round)/float64(stretch.Runs))
		}
	}
	t.setPace(paces)
	for slot := range len(programs) - 1 {
		timing.Returns = append(timing.Returns, t.nameCounts(t.rig.harness.shared.counts[slot][:], runs))
	}
	return timing, nil
}

func (t *Timer) setPace(paces []float64) {
	slices.Sort(paces)
	t.pace = max(1, paces[len(paces)/2])
}

func (t *Timer) nameCounts(counts []count, runs uint64) map[string]uint64 {
	named := map[string]uint64{}
	for _, c := range counts {
		if c.runs > 0 {
			named[t.rig.kind.returnName(uint32(c.value))] = c.runs
			runs -= c.runs
		}
	}
	if runs > 0 {
		named[OtherReturns] = runs
	}
	return named
}

// callStub takes some turns in one system call. buffer is the packet that it begins with.
func (t *Timer) callStub(programs []*Program, some []turn, buffer []byte) error {
	emptySlot := len(programs) - 1
	var schedule []batch
	add := func(stretch *Stretch, slot, counters int) {
		schedule = append(schedule, batch{
			runs: uint32(stretch.Runs), slot: uint32(slot), counters: uint64(counters),
			first: uint32(stretch.packets.first), end: uint32(stretch.packets.end),
		})
	}
	warmUp := some[len(some)-1]
	for _, slot := range warmUp.order {
		add(warmUp.stretch, slot, emptySlot)
	}
	runs := warmUp.stretch.Runs
	// An untimed batch fetches each new stretch of packets, or the first program would wait for memory.
	fetches := some[0].stretch != some[min(1, len(some)-1)].stretch
	for _, turn := range some {
		runs += turn.stretch.Runs
		if fetches {
			add(turn.stretch, emptySlot, emptySlot)
		}
		for _, slot := range turn.order {
			add(turn.stretch, slot, slot)
		}
	}
	add(warmUp.stretch, emptySlot, emptySlot)
	schedule[len(schedule)-1].runs = 1

	if err := t.rig.harness.run(schedule, buffer, t.rig.contextFor(buffer)); err != nil {
		return err
	}
	for _, program := range programs {
		t.ringShare = max(t.ringShare, program.drain()/float64(runs))
	}
	timed := schedule[len(programs):]
	for _, turn := range some {
		if fetches {
			timed = timed[1:]
		}
		round := make([]float64, len(programs))
		for _, slot := range turn.order {
			round[slot] = float64(timed[1].started - timed[0].started)
			timed = timed[1:]
		}
		turn.stretch.Rounds = append(turn.stretch.Rounds, round)
	}
	return nil
}

func (t *Timer) timeOneByOne(programs []*Program, budget time.Duration) (Timing, error) {
	const systemCall = 300 // nanoseconds at least
	t.pace = max(t.pace, systemCall)
	groups, rounds := t.plan([]span{{0, len(t.rig.packets)}}, len(programs)+1, shortBatchTime, budget)
	timing := Timing{Stretches: groups[0]}
	returned := make([]map[uint32]uint64, len(programs))
	for slot := range returned {
		returned[slot] = map[uint32]uint64{}
	}
	var paces []float64
	for _, turn := range turns(timing.Stretches, rounds, len(programs)) {
		began := time.Now()
		round := make([]float64, len(programs))
		packets := t.rig.packets[turn.stretch.packets.first:turn.stretch.packets.end]
		for _, slot := range turn.order {
			for run := range turn.stretch.Runs {
				value, took, err := t.rig.runOnce(programs[slot], packets[run%len(packets)])
				if err != nil {
					return Timing{}, fmt.Errorf("the kernel refuses the test run: %w", err)
				}
				round[slot] += float64(took)
				returned[slot][value]++
			}
			programs[slot].drain()
		}
		turn.stretch.Rounds = append(turn.stretch.Rounds, round)
		paces = append(paces, float64(time.Since(began))/float64(turn.stretch.Runs*len(programs)))
	}
	t.setPace(paces)
	for _, values := range returned[:len(programs)-1] {
		var counts []count
		var runs uint64
		for value, n := range values {
			runs += n
			if len(counts) < countedValues {
				counts = append(counts, count{uint64(value), n})
			}
		}
		timing.Returns = append(timing.Returns, t.nameCounts(counts, runs))
	}
	return timing, nil
}

func (r *Rig) runOnce(p *Program, packet []byte) (returned uint32, took time.Duration, err error) {
	call := newTestRun(p.loaded, packet, r.contextFor(packet))
	if !r.kind.untimed {
		err = call.run()
		return call.returned, time.Duration(call.duration), err
	}
	began := time.Now()
	err = call.run()
	return call.returned, time.Since(began), err
}
