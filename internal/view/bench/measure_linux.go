package bench

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cilium/ebpf"

	"github.com/bpfprof/bpfprof/internal/base/unit"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/testrun"
)

const (
	// DefaultDuration is for each object.
	DefaultDuration = 2 * time.Second
	// One load differs from the next, by where its code and maps lie, far more than its own batches
	// do. So the time goes into many short loads, and into leastLoads however long they take.
	leastLoads = 6
	mostLoads  = 150
	// leastBudget is the shortest time for which a program runs in a load.
	leastBudget = 2 * time.Millisecond
)

// A measurement is a Result in the making.
type measurement struct {
	Options
	result  Result
	began   time.Time
	objects []*testrun.Object
	filled  []string // the names of maps
	input   testrun.Input
	// takesPacket says that some chosen program runs on the input's packets.
	takesPacket bool
	rigs        []*testrun.Rig
	trials      []*trial
}

// Measure loads the objects again and again, times their programs, and samples them for their hot lines.
func Measure(options Options) (*Result, error) {
	m := &measurement{Options: options, result: Result{Objects: options.Objects}}
	m.Duration = cmp.Or(m.Duration, time.Duration(len(m.Objects))*DefaultDuration)
	for _, path := range m.Objects {
		object, err := testrun.Open(path)
		if err != nil {
			return nil, err
		}
		m.objects = append(m.objects, object)
	}
	for _, step := range []func() error{m.choosePrograms, m.readInput, m.fillMaps, m.setVariables, m.checkInputIsUsed} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return &m.result, onOwnThread(m.run)
}

func (m *measurement) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(m.result.Notes, note) {
		m.result.Notes = append(m.result.Notes, note)
	}
}

func (m *measurement) progress() {
	if m.Progress != nil {
		m.Progress(min(1, float64(time.Since(m.began))/float64(m.Duration)))
	}
}

func (m *measurement) choosePrograms() error {
	byName := map[string]*Program{}
	var names []string
	for i, object := range m.objects {
		for _, declared := range object.Programs() {
			names = append(names, declared.Name)
			if len(m.Programs) > 0 && !slices.Contains(m.Programs, declared.Name) {
				continue
			}
			typeName := bpfprog.ProgType(declared.Type).String()
			program := byName[declared.Name]
			if program == nil {
				program = &Program{Name: declared.Name, Type: typeName, Sides: make([]*Side, len(m.objects))}
				byName[declared.Name] = program
				m.result.Programs = append(m.result.Programs, program)
			}
			if program.Type != typeName {
				return fmt.Errorf("%s is of the type %s in %s and %s in %s, so the two cannot be compared",
					declared.Name, program.Type, m.Objects[0], typeName, object.Path)
			}
			program.Sides[i] = &Side{Object: object.Path, Name: declared.Name}
			program.NotRun = cmp.Or(program.NotRun, declared.WhyNotRun)
			m.takesPacket = m.takesPacket || declared.WhyNotRun == "" && declared.TakesPacket()
		}
	}
	for _, name := range m.Programs {
		if byName[name] == nil {
			return fmt.Errorf("--prog: %w", noSuch("program", name, slices.Clone(m.Objects), names))
		}
	}
	m.pairRenamed()
	slices.SortFunc(m.result.Programs, func(a, b *Program) int { return cmp.Compare(a.Name, b.Name) })
	return nil
}

// pairRenamed compares the only program of each object, whatever their names.
func (m *measurement) pairRenamed() {
	programs := m.result.Programs
	if len(m.objects) != 2 || len(programs) != 2 {
		return
	}
	before := programs[0]
	after := programs[1]
	if before.Sides[1] == nil && after.Sides[0] == nil && before.Type == after.Type && before.NotRun == after.NotRun {
		before.Sides[1] = after.Sides[1]
		m.result.Programs = programs[:1]
	}
}

func (m *measurement) checkInputIsUsed() error {
	runs := slices.ContainsFunc(m.result.Programs, func(p *Program) bool { return p.NotRun == "" })
	switch {
	case !m.takesPacket && (m.Data != "" || m.Capture != ""):
		return errors.New("--data and --pcap give packets, but no chosen program can be test-run on one")
	case !runs && (m.Context != "" || m.Recording != ""):
		return errors.New("--ctx and -o are for test runs, but no chosen program can be test-run")
	case !m.takesPacket:
		m.result.Input = ""
	}
	return nil
}

func (m *measurement) run() error {
	var err error
	m.began = time.Now()
	m.progress()
	if err := m.isolate(); err != nil {
		return err
	}
	m.result.CPU, err = pin(m.CPU)
	if err != nil {
		return err
	}
	defer func() {
		for _, rig := range m.rigs {
			rig.Close()
		}
	}()
	instances, closeAll := m.newInstances()
	defer closeAll()
	if err := m.inspect(instances); err != nil || len(m.trials) == 0 {
		return err
	}
	free := testrun.KeepLargeArrays(instances)
	defer free()
	closeAll()
	if err := m.timeLoads(); err != nil {
		return err
	}
	for _, t := range m.trials {
		t.conclude()
	}
	return nil
}

func (m *measurement) newInstances() (instances []*testrun.Instance, closeAll func()) {
	for _, object := range m.objects {
		instances = append(instances, object.NewInstance())
	}
	return instances, func() {
		for _, instance := range instances {
			instance.Close()
		}
	}
}

// inspect uses the first load, which is not timed, for the verifier's figures, for what the programs do, and for samples.
func (m *measurement) inspect(instances []*testrun.Instance) error {
	for _, program := range m.result.Programs {
		if program.NotRun != "" {
			continue
		}
		if err := m.beginTrial(program, instances); err != nil {
			return err
		}
	}
	m.noteMaps(instances)
	for _, program := range m.result.Programs {
		if program.NotRun == "" {
			continue
		}
		if err := m.verifyOnly(program, instances); err != nil {
			return err
		}
	}
	for _, t := range m.trials {
		if err := t.observe(instances); err != nil {
			return fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return m.sample(instances)
}

func (m *measurement) beginTrial(program *Program, instances []*testrun.Instance) error {
	t := &trial{Program: program}
	var loaded []*testrun.Program
	for i, side := range program.Sides {
		if side == nil {
			continue
		}
		p, err := instances[i].Load(side.Name)
		if err != nil {
			return loadError(side.Object, err)
		}
		side.noteVerifier(p.Verifier)
		t.objects = append(t.objects, i)
		loaded = append(loaded, p)
		m.progress()
	}
	rig, err := m.rigFor(loaded[0], program.Type)
	if err != nil {
		return fmt.Errorf("%s: %w", program.Name, err)
	}
	t.timer = rig.NewTimer()
	t.reset()
	m.trials = append(m.trials, t)
	return nil
}

func loadError(path string, err error) error {
	if errors.Is(err, testrun.ErrNoPrivilege) {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// verifyOnly loads a program that cannot run. It may well need a target that only its own loader knows.
func (m *measurement) verifyOnly(program *Program, instances []*testrun.Instance) error {
	for i, side := range program.Sides {
		if side == nil {
			continue
		}
		p, err := instances[i].Load(side.Name)
		_, rejected := errors.AsType[*testrun.Rejection](err)
		switch {
		case rejected || errors.Is(err, testrun.ErrNoPrivilege):
			return loadError(side.Object, err)
		case err != nil:
			program.Warnings = append(program.Warnings, fmt.Sprintf("it cannot be loaded from %s here: %v", side.Object, err))
		default:
			side.noteVerifier(p.Verifier)
		}
	}
	return nil
}

// noteVerifier keeps the shortest time, since the others include waiting for the CPU.
func (s *Side) noteVerifier(v testrun.Verifier) {
	if s.Verifier == nil || v.Time < s.Verifier.Time {
		s.Verifier = &Verifier{Instructions: v.Instructions, Time: v.Time, Stack: v.Stack}
	}
}

func (m *measurement) rigFor(program *testrun.Program, typeName string) (*testrun.Rig, error) {
	for _, rig := range m.rigs {
		if rig.Fits(program) {
			return rig, nil
		}
	}
	rig, err := testrun.NewRig(program, m.objects, m.input)
	if err != nil {
		return nil, err
	}
	m.rigs = append(m.rigs, rig)
	if rig.Refused > 0 {
		m.note("%s programs ran without %s that the kernel refuses for them, as too short or too long", typeName, unit.Counted(uint64(rig.Refused), "packet"))
	}
	return rig, nil
}

func (m *measurement) noteMaps(instances []*testrun.Instance) {
	for _, name := range m.filled {
		if !slices.ContainsFunc(instances, func(instance *testrun.Instance) bool { return instance.Uses(name) }) {
			m.note("no program that ran uses the map %s", name)
		}
	}
	for _, instance := range instances {
		if instance.HasMapOf(ebpf.PerfEventArray) {
			m.note("nothing reads the perf event arrays, so bpf_perf_event_output returns before it copies anything")
		}
	}
}

func (m *measurement) timeLoads() error {
	deadline := m.began.Add(m.Duration)
	// However long the first load took, timing gets half of the time.
	if earliest := time.Now().Add(m.Duration / 2); earliest.After(deadline) {
		deadline = earliest
	}
	running := time.Until(deadline) / mostLoads
	var took time.Duration
	for m.fewestLoads() < leastLoads || time.Now().Add(took/2).Before(deadline) {
		began := time.Now()
		loading, err := m.timeLoad(running)
		if err != nil {
			return err
		}
		took = time.Since(began)
		running = max(m.Duration/2/mostLoads, loading/4)
		m.result.Loads++
		m.progress()
	}
	return nil
}

func (m *measurement) fewestLoads() int {
	return len(slices.MinFunc(m.trials, func(a, b *trial) int { return len(a.harness) - len(b.harness) }).harness)
}

// timeLoad loads the objects anew, and runs their programs for about so long in all.
func (m *measurement) timeLoad(running time.Duration) (loading time.Duration, err error) {
	instances, closeAll := m.newInstances()
	defer closeAll()
	began := time.Now()
	// Which object comes first decides where its code lies. Chance keeps that out of step with the allocator.
	for _, i := range rand.Perm(len(instances)) {
		for _, t := range m.trials {
			if side := t.Sides[i]; side != nil {
				program, err := instances[i].Load(side.Name)
				if err != nil {
					return 0, loadError(side.Object, err)
				}
				side.noteVerifier(program.Verifier)
			}
		}
	}
	loading = time.Since(began)
	for _, t := range m.trials {
		if err := t.time(instances, max(leastBudget, running/time.Duration(len(m.trials)))); err != nil {
			return 0, fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	return loading, nil
}
