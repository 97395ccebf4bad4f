package bill

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

var running = []resolve.Part{resolve.PartSelf, resolve.PartHelpers, resolve.PartHook}

// judge compares one guest's recordings with what its workloads did.
func judge(t *testing.T, guest testenv.Guest, s scenes) {
	t.Run("each hook has its program", func(t *testing.T) { judgeHooks(t, guest, s) })
	t.Run("one hook is shared evenly", func(t *testing.T) { judgeSharing(t, s) })
	t.Run("a bystander pays nothing", func(t *testing.T) { judgeBystander(t, s) })
	t.Run("other probes are not charged", func(t *testing.T) { judgeOtherProbes(t, s) })
	t.Run("classic filters", func(t *testing.T) { judgeClassic(t, s) })
	t.Run("loading", func(t *testing.T) { judgeLoading(t, s) })
	t.Run("without stacks", func(t *testing.T) { judgeFlat(t, s) })
}

// read returns a scene's bill, which must not depend on whether stacks are wanted.
func (s scenes) read(t *testing.T, name string) bill {
	t.Helper()
	b := readBill(t, s[name+".data"], resolve.Options{})
	if quick := readBill(t, s[name+".data"], resolve.Options{NoStacks: true}); !slices.Equal(quick.charges, b.charges) {
		t.Errorf("%s: without stacks the payers are %v, and with them %v", name, quick.payers(running...), b.payers(running...))
	}
	return b
}

// of returns the part of a bill that is in the main thread of one workload.
func (s scenes) of(t *testing.T, b bill, workload string) bill {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(string(s[workload+".pid"])))
	own := b.only(func(c charge) bool { return int(c.tid) == pid })
	if err != nil || len(own.charges) < 100 {
		t.Fatalf("%s has %d samples: %v", workload, len(own.charges), err)
	}
	return own
}

// attached returns the programs that the workload of the hooks could attach in this kernel.
func (s scenes) attached() []programs.Loaded {
	var attached []programs.Loaded
	for line := range strings.Lines(string(s["hooks.lines"])) {
		var loaded programs.Loaded
		if json.Unmarshal([]byte(line), &loaded) == nil {
			attached = append(attached, loaded)
		}
	}
	return attached
}

func isIdle(program string) bool { return strings.Contains(program, "idle") }

func judgeHooks(t *testing.T, guest testenv.Guest, s scenes) {
	hooks := s.read(t, "hooks").payers(resolve.PartHook)
	t.Log(hooks)
	attached := s.attached()
	if len(attached) < 15 {
		t.Errorf("only %d programs were attached", len(attached))
	}
	// These hooks take a few dozen instructions of a packet's thousands, which sampling may miss.
	mayLack := []string{"tc", "cgroup", "net_tracepoint"}
	if guest.Kernel == testenv.OldestGuest.Kernel { // which does not say what a trampoline's programs are on
		mayLack = append(mayLack, "fentry", "fexit", "lsm")
	}
	for _, p := range attached {
		if n := hooks[p.Program]; isIdle(p.Program) && n > 0 || !isIdle(p.Program) && n == 0 && !slices.Contains(mayLack, p.Program) {
			t.Errorf("%s is charged %d samples for its hook", p.Program, n)
		}
	}
	unknown := hooks.sum()
	for name, n := range hooks {
		if slices.ContainsFunc(attached, func(p programs.Loaded) bool { return p.Program == name }) {
			unknown -= n
		}
	}
	if unknown > hooks.sum()/20 {
		t.Errorf("%s: %d of %d samples in hooks have no program", guest, unknown, hooks.sum())
	}
}

func judgeSharing(t *testing.T, s scenes) {
	byID := map[uint32]int{}
	for _, c := range s.read(t, "hooks").charges {
		if c.part == resolve.PartHook && c.payer == "kprobe" {
			byID[c.id]++
		}
	}
	var shares []int
	for _, n := range byID {
		shares = append(shares, n)
	}
	if len(shares) != 2 || slices.Min(shares) < 10 || slices.Max(shares)-slices.Min(shares) > 1 {
		t.Errorf("the two programs on one kprobe have %v", byID)
	}
}

func judgeBystander(t *testing.T, s scenes) {
	b := s.read(t, "hooks")
	if bystander := s.of(t, b, "bystander"); bystander.percent(running...) >= 1 {
		t.Errorf("it pays %v of %d samples", bystander.payers(running...), len(bystander.charges))
	}
	if share := s.of(t, b, "hooks").percent(running...); share < 25 {
		t.Errorf("the process that triggers the hooks pays only %.1f%%", share)
	}
}

func judgeOtherProbes(t *testing.T, s scenes) {
	for _, scene := range []string{"others", "flat-others"} {
		b := s.of(t, s.read(t, scene), "trigger")
		if !slices.ContainsFunc(b.charges, func(c charge) bool {
			return strings.Contains(c.leaf, "ring_buffer") || strings.HasPrefix(c.leaf, "rb_")
		}) {
			t.Errorf("%s has no sample in ftrace's buffer", scene)
		}
		if payers := b.payers(running...); len(payers) > 0 {
			t.Errorf("%s charges %v", scene, payers)
		}
	}
}

func judgeClassic(t *testing.T, s scenes) {
	b := s.read(t, "others")
	seccomp := s.of(t, b, "seccomp")
	if payers := seccomp.payers(running...); payers.names() != "[seccomp filter]" || seccomp.percent(resolve.PartSelf) < 40 {
		t.Errorf("of %d samples under seccomp, %v", len(seccomp.charges), payers)
	}
	if payers := s.of(t, b, "classic").payers(running...); payers.names() != "[socket filter]" {
		t.Errorf("the filtered socket's payers are %v", payers)
	}
	for _, scene := range []string{"others", "flat-others"} {
		b := s.read(t, scene)
		if notes := strings.Join(b.notes, "\n"); strings.Contains(notes, "root") || scene == "flat-others" && !strings.Contains(notes, "seccomp") {
			t.Errorf("%s has the notes %s", scene, notes)
		}
		if slices.ContainsFunc(b.charges, func(c charge) bool { return c.leaf == "bpf_dispatcher_xdp" }) {
			t.Errorf("%s names a filter after the dispatcher", scene)
		}
	}
}

func judgeLoading(t *testing.T, s scenes) {
	loads := s.read(t, "verify").payers(resolve.PartLoad)
	// The guest's clock counts instructions. "rejected" walks as many turns as "quick", and "slow" three times as many.
	quick, rejected, slow := loads["quick"], loads["[rejected loads]"], loads["slow"]
	if quick < 10 || rejected < quick*3/4 || slow < 2*quick || loads["[unknown loads]"] > 0 {
		t.Errorf("loading is charged to %v", loads)
	}
}

func judgeFlat(t *testing.T, s scenes) {
	b := s.read(t, "flat-hooks")
	hooks := b.payers(resolve.PartHook)
	if b.percent(resolve.PartHook) < 10 || isIdle(hooks.names()) {
		t.Errorf("of %d samples, hooks have %v", len(b.charges), hooks)
	}
}
