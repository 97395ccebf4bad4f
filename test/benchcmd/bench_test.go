package benchcmd

import (
	"encoding/binary"
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

func TestASlowerProgramFailsTheGateAndItsLineIsNamed(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	usual := programs.Compile(t, "work")
	heavy := programs.Compile(t, "work", "-DWORK=400")
	run := box.TryBpfprof("bench", usual, heavy, "--prog", "compute", "--json", "--duration", "1.5s", "--fail-slower", "10", "-o", "out.data")
	if run.Status != 1 {
		t.Fatalf("status %d, want 1: %+v", run.Status, run)
	}
	wantAll(t, run.Stderr, "slower by more than --fail-slower 10", "compute")
	p := parse(t, run.Stdout).program(t, "compute")
	if p.Verdict != "slower" || p.ChangeLow > p.Change || p.Change > p.ChangeHigh || len(p.Warnings) > 0 {
		t.Errorf("got %+v", p)
	}
	if len(p.ChangedLines) == 0 || p.ChangedLines[0].Line != marked(t, "work", "varies") {
		t.Errorf("the changed lines are %+v", p.ChangedLines)
	}
	for _, s := range []*side{p.Old, p.New} {
		sum := 0.0
		for _, l := range s.Lines {
			sum += l.Time
		}
		if math.Abs(sum/s.Time-1) > 0.01 || s.Low > s.Time || s.Time > s.High || s.Verified == 0 {
			t.Errorf("the lines add up to %g in %+v", sum, s)
		}
		if len(s.Lines) < 2 {
			t.Fatalf("the lines are %+v", s.Lines)
		}
		if hot := s.Lines[0]; hot.Line != marked(t, "work", "varies") || filepath.Base(hot.File) != "work.bpf.c" {
			t.Errorf("the hottest line is %+v", hot)
		}
	}
	if second := p.Old.Lines[1]; second.Line != marked(t, "work", "inlined") || second.Function != "mix" {
		t.Errorf("the second line is %+v", second)
	}
	wantAll(t, box.Bpfprof("annotate", "-i", "out.data", "--stdio", "compute"), "@varies")

	text := box.Bpfprof("bench", heavy, usual, "--prog", "compute", "--duration", "0.5", "--fail-slower", "0")
	wantAll(t, text, "compute (tc): faster", "TC_ACT_OK", "the default packet", "Taken off", "Maps keep their state")
}

func TestHelpersCountOnTheLineThatCallsThem(t *testing.T) {
	testenv.NeedBPF(t)
	p := bench(t, testenv.New(t), programs.Compile(t, "work"), "--prog", "lookups", "--duration", "0.6").program(t, "lookups")
	if len(p.Old.Lines) == 0 || p.Old.Lines[0].Line != marked(t, "work", "lookup") || p.Old.Lines[0].Helpers == 0 || p.Old.Stack == 0 {
		t.Errorf("got %+v", p.Old)
	}
	if p.New != nil || p.Verdict != "" {
		t.Errorf("a single object has a comparison: %+v", p)
	}
}

func TestAPairThatBehavesDifferentlyGetsWarnings(t *testing.T) {
	testenv.NeedBPF(t)
	r := bench(t, testenv.New(t), programs.Compile(t, "packets"), programs.Compile(t, "packets", "-DHEADER=24"), "--prog", "xdp_encap,tc_grow,tc_ttl")
	wantAll(t, strings.Join(r.program(t, "xdp_encap").Warnings, "\n"), "different values: XDP_TX and XDP_PASS", "different packets: 84 and 88 bytes")
	if got := r.program(t, "tc_grow").Warnings; len(got) != 1 || !strings.Contains(got[0], "different packets") {
		t.Errorf("tc_grow has the warnings %q", got)
	}
	if got := r.program(t, "tc_ttl").Warnings; len(got) > 0 {
		t.Errorf("tc_ttl has the warnings %q", got)
	}
}

var returnsByType = map[string]string{
	"cgroup": "SK_PASS", "tunnel": "BPF_OK", "dissect": "BPF_DROP", "steer": "SK_PASS", "raw": "40", "command": "50", "unnamed_type": "XDP_PASS",
}

func TestEachTypeRunsOrIsOnlyVerified(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	object := programs.Compile(t, "types")
	r := bench(t, box, object)
	r.wantReturns(t, returnsByType)
	for _, name := range []string{"traced", "could_attach"} {
		if p := r.program(t, name); p.NotRun == "" || p.Old.Verified == 0 || p.Old.Returns != nil {
			t.Errorf("got %+v, %+v", p, p.Old)
		}
	}
	wantAll(t, box.Bpfprof("bench", object, "--prog", "traced"), "not run", "Verified insns", "bpfprof stat", "bpfprof diff")

	skb := make([]byte, 12)
	binary.NativeEndian.PutUint32(skb[8:], 23)
	rows, err := csv.NewReader(strings.NewReader(
		box.Bpfprof("bench", object, object, "--prog", "marked", "--ctx", box.Write("ctx", skb), "--duration", "1ms", "--csv"))).ReadAll()
	if err != nil || len(rows) != 3 {
		t.Fatalf("got %q, %v", rows, err)
	}
	cells := map[string]string{}
	for i, field := range rows[0] {
		cells[field] = rows[2][i]
	}
	if cells["side"] != "new" || cells["returns"] != "123" || cells["verdict"] == "" || cells["ns_per_run"] == "" {
		t.Errorf("the new row is %v", cells)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	testenv.NeedBPF(t)
	box := testenv.New(t)
	work := programs.Compile(t, "work")
	types := programs.Compile(t, "types")
	whole, err := os.ReadFile(work)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		args []string
		want []string
	}{
		{[]string{programs.Compile(t, "rejected")}, []string{"verifier rejects unchecked", "return h->ttl; // @unchecked", "invalid access to packet"}},
		{nil, []string{"one BPF object"}},
		{[]string{"missing.o"}, []string{"missing.o"}},
		{[]string{programs.Source(t, "work")}, []string{"not a BPF object"}},
		{[]string{box.Write("cut.o", whole[:len(whole)/2])}, []string{"cut.o"}},
		{[]string{work, "--prog", "computer"}, []string{`"computer"`, "compute, lookups"}},
		{[]string{work, "--fail-slower", "1"}, []string{"two objects"}},
		{[]string{work, work, "--fail-slower", "NaN"}, []string{"percentage"}},
		{[]string{types, types, "--prog", "traced", "--fail-slower", "1"}, []string{"nothing to compare"}},
		{[]string{work, "--duration", "soon"}, []string{"--duration"}},
		{[]string{work, "--cpu", "99999"}, []string{"--cpu 99999"}},
		{[]string{work, "-o", work}, []string{"input"}},
		{[]string{work, "--data", box.Write("short", []byte("abc"))}, []string{"packet of 3 bytes"}},
		{[]string{work, "--data", box.Write("capture", pcap(t, packet(64, false)))}, []string{"--pcap"}},
		{[]string{work, "--pcap", work}, []string{"not a pcap"}},
		{[]string{work, "--pcap", box.Write("none", pcap(t))}, []string{"no packets"}},
		{[]string{work, "--ctx", box.Write("ctx", []byte{1, 1, 1, 1})}, []string{"refuses the context"}},
		{[]string{types, "--prog", "raw", "--data", "short"}, []string{"no chosen program"}},
	} {
		run := box.TryBpfprof(append([]string{"bench"}, c.args...)...)
		if run.Status != 2 {
			t.Errorf("%q: status %d, want 2", c.args, run.Status)
		}
		wantAll(t, run.Stderr, c.want...)
	}
}
