package annotate_test

import (
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

// Other tests may load the same programs meanwhile, so these go by id.
func idOf(t *testing.T, loaded []programs.Loaded, name string) string {
	t.Helper()
	i := slices.IndexFunc(loaded, func(l programs.Loaded) bool { return l.Program == name })
	if i < 0 {
		t.Fatalf("the workload did not load %s", name)
	}
	return fmt.Sprint(loaded[i].ID)
}

func checkKnownAnswers(t *testing.T, s *testenv.Sandbox, loaded []programs.Loaded) {
	known, id := programs.Known, idOf(t, loaded, "known")
	l := annotated(t, s, id)
	if got := l.Lines[0].position(); got != known.Position("hot") || !strings.Contains(l.Lines[0].Text, "@hot") {
		t.Errorf("the hottest line is %s, %q", got, l.Lines[0].Text)
	}
	if inlined := l.at(t, known.Position("inlined")).Inlined; len(inlined) != 1 || inlined[0].Function != "known_inlined" {
		t.Errorf("the object in the workload's binary was not found: the inlined line is in %+v", inlined)
	}
	sub, call := l.at(t, known.Position("sub")), l.at(t, known.Position("call_sub"))
	if sub.Function != "known_sub" || len(call.Callees) == 0 || call.Callees[0].Name != "known_sub" || call.Total.Samples < sub.Self.Samples {
		t.Errorf("the subprogram's line is %+v, and its call %+v", sub, call)
	}
	if inlined := l.at(t, known.Position("inlined")); inlined.Function != "known" || inlined.Self.Samples == 0 {
		t.Errorf("the inlined line is %+v", inlined)
	}
	if helper := l.at(t, known.Position("helper")); helper.Total.Samples <= helper.Self.Samples {
		t.Errorf("no time in the helper: %+v", helper)
	}
	if len(l.TailCalls) != 1 || l.TailCalls[0].Name != "known_tail" || l.TailCalls[0].Samples == 0 {
		t.Errorf("tail calls: %+v", l.TailCalls)
	}
	if tail := annotated(t, s, idOf(t, loaded, "known_tail")); tail.Lines[0].position() != known.Position("tail") {
		t.Errorf("the tail call's hottest line is %s", tail.Lines[0].position())
	}
	bytecode, machine := l.code()
	names := []string{"; map counts", "; &last_result", "map_update_elem", "known_sub", "tail call to known_tail through next_stage[0]"}
	wantAll(t, bytecode, names...)
	wantAll(t, machine, names...)

	report := s.Bpfprof("report", "--stdio", "--no-children", "-g", "none", "--sort", "srcline", "--prog", id)
	if first := regexp.MustCompile(`(?m)^ +[\d.]+% +(\S+)`).FindStringSubmatch(report); first == nil || first[1] != known.Position("hot") {
		t.Errorf("report's hottest line is not annotate's:\n%s", report)
	}
	wantAll(t, s.Bpfprof("report", "--stdio", "--sort", "prog_id", "-n", "--prog", id), fmt.Sprintf(" %d ", l.Total.Samples))
}

func TestProgramLoadedBeforeTheRecording(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("known", "-for", "0")
	s.Bpfprof("record", "-N", "-g", "-p", fmt.Sprint(w.PID), "--", testenv.Workload(t), "spin", "-for", "600ms")
	w.Stop()
	checkKnownAnswers(t, s, w.Loaded())
}

func TestProgramLoadedDuringTheRecording(t *testing.T) {
	s := testenv.New(t)
	loaded := programs.ParseLoaded(record(t, s, "known", "-for", "600ms"))
	checkKnownAnswers(t, s, loaded)
	t.Run("selection", func(t *testing.T) { checkSelection(t, s, loaded[0]) })
	t.Run("text", func(t *testing.T) { checkText(t, s) })
	t.Run("object", func(t *testing.T) { checkObject(t, s) })
	t.Run("reach", func(t *testing.T) { checkReach(t, s, loaded) })
	t.Run("prog", func(t *testing.T) { checkProgInRecording(t, s, loaded[0]) })
}

func checkSelection(t *testing.T, s *testenv.Sandbox, known programs.Loaded) {
	both := []string{"known", "known_sub"}
	for query, want := range map[string][]string{
		"": both, "known": both, known.Tag: both, known.Symbol(): {"known"}, "known_sub": {"known_sub"},
	} {
		var got []string
		for _, f := range annotated(t, s, query).Functions {
			got = append(got, f.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("annotate %q shows %v, want %v", query, got, want)
		}
	}
	wantFailure(t, s.TryBpfprof("annotate", "know"), `"know"`, "did you mean known")
	wantFailure(t, s.TryBpfprof("annotate", "--show", "lines"), "source, bytecode or asm")
	wantFailure(t, s.TryBpfprof("annotate", "-M", "motorola"), "att or intel")
}

func checkText(t *testing.T, s *testenv.Sandbox) {
	const bytecode = "(af) r"
	source, machine := "// @hot", regexp.MustCompile(`(?m) [0-9a-f]+  (xor|eor) `)
	text := s.Bpfprof("annotate", "--stdio", "known")
	if !regexp.MustCompile(`Hottest lines\n +[\d.]+% +[\d.]+%  ` + programs.Known.Position("hot")).MatchString(text) {
		t.Errorf("no summary with the hot line first:\n%s", text)
	}
	wantAll(t, text, source, bytecode, "> ", "↑")
	wantNone(t, text, "\x1b")
	for levels, want := range map[string][3]bool{
		"source": {true, false, false}, "bytecode": {false, true, false}, "asm": {false, false, true},
		"source,asm": {true, false, true},
	} {
		text := s.Bpfprof("annotate", "known", "--no-print-line", "--show", levels)
		if got := [3]bool{strings.Contains(text, source), strings.Contains(text, bytecode), machine.MatchString(text)}; got != want {
			t.Errorf("--show %s shows source, bytecode, asm: %v\n%s", levels, got, text)
		}
	}
	folded, full := s.Bpfprof("annotate", "known", "--percent-limit", "30"), s.Bpfprof("annotate", "known", "--full")
	wantAll(t, folded, " instructions, known.bpf.c:")
	wantNone(t, folded, "(95) exit")
	wantAll(t, full, "(95) exit", "return 1;")
	wantNone(t, full, "... ")
	wantAll(t, s.Bpfprof("annotate", "known", "--stdio-color"), "\x1b[1;31m")
	wantAll(t, s.Bpfprof("annotate", "--stdio-color", "always", "known"), "\x1b[1;31m")
}

func checkObject(t *testing.T, s *testenv.Sandbox) {
	known := programs.Known
	object, dir := s.Write("known.bpf.o", known.ELF()), testenv.Root(t, "test/workload/programs")
	l := annotated(t, s, "known", "--bpf-object", object)
	inlined := l.at(t, known.Position("inlined"))
	if len(inlined.Inlined) != 1 || inlined.Inlined[0].Function != "known_inlined" || inlined.Inlined[0].CallLine != known.Line("call_inlined") {
		t.Errorf("the inlined line is %+v", inlined)
	}
	if call := l.at(t, known.Position("call_inlined")); call.Total.Samples < inlined.Total.Samples {
		t.Errorf("the call site has %d samples, and the code inlined at it %d", call.Total.Samples, inlined.Total.Samples)
	}
	wantAll(t, s.Bpfprof("annotate", "known", "--bpf-object", object), "in known_inlined, inlined at "+known.Position("call_inlined"))
	wantAll(t, s.Bpfprof("annotate", "known", "--bpf-object", object, "--source-dir", dir, "--show", "source"), `SEC("tc")`, "// @call_inlined")

	refused := func(name string, content []byte) testenv.Result {
		return s.TryBpfprof("annotate", "known", "--bpf-object", s.Write(name, content))
	}
	wantFailure(t, refused("rebuilt.o", programs.Rebuilt.ELF()), "rebuilt.o is not the object that known was loaded from", "known.bpf.c:")
	wantFailure(t, refused("split.o", programs.Split.ELF()), "it has no function known")
	wantFailure(t, refused("torn.o", known.ELF()[:2000]), "torn.o")

	source, err := os.ReadFile(dir + "/known.bpf.c")
	if err != nil {
		t.Fatal(err)
	}
	s.Write("known.bpf.c", append([]byte("// A new first line.\n"), source...))
	text := s.Bpfprof("annotate", "known", "--source-dir", s.Dir, "--show", "source")
	wantAll(t, text, "is not the source that was compiled")
	wantNone(t, text, `SEC("tc")`)
}

// The lines are the same, so only the bytecode can tell these two apart.
func TestObjectWithAnotherConstantIsRefused(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	source := s.Write("rounds.bpf.c", []byte("#include \"common.h\"\nSEC(\"tc\") int rounds(void *ctx) {\n"+
		"__u64 x = bpf_get_prandom_u32();\nSPIN(x, ROUNDS);\nreturn x & 1; }\n"))
	object := compileBPF(t, s, source, "-DROUNDS=100")
	s.Bpfprof("record", "-N", "--", loader(t), object)
	wantAll(t, s.Bpfprof("annotate", "rounds", "--bpf-object", object), "rounds.bpf.c:4", "record with -g")
	wantFailure(t, s.TryBpfprof("annotate", "rounds", "--bpf-object", compileBPF(t, s, source, "-DROUNDS=200")), "other constants")
}

func TestSharesAreWithinSamplingError(t *testing.T) {
	s := testenv.New(t)
	loaded := programs.ParseLoaded(record(t, s, "split", "-for", "1500ms"))
	l := annotated(t, s, idOf(t, loaded, "split"))
	for _, share := range programs.SplitShares {
		got := l.at(t, programs.Split.Position(share.Marker)).Total.Percent / 100
		// Five standard errors, and some room for the time around each run.
		tolerance := 5*math.Sqrt(share.Fraction*(1-share.Fraction)/float64(l.Total.Samples)) + 0.015
		if t.Logf("%s: %.3f, want %.3f", share.Marker, got, share.Fraction); math.Abs(got-share.Fraction) > tolerance {
			t.Errorf("%s is off by more than %.3f", share.Marker, tolerance)
		}
	}
}

func TestIdenticalLoadsAreOneListing(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	object := s.Write("split.o", programs.Split.ELF())
	s.Bpfprof("record", "-N", "-g", "--", loader(t), object, object, object)
	all := decode[struct{ Listings []listing }](t, s.Bpfprof("annotate", "--json", "split")).Listings
	if len(all) != 1 || all[0].Program.Loads < 3 {
		t.Fatalf("%d listings, the first of %d loads", len(all), all[0].Program.Loads)
	}
	var sum uint64
	for _, id := range all[0].Program.IDs {
		sum += annotated(t, s, fmt.Sprint(id)).Total.Samples
	}
	if sum != all[0].Total.Samples {
		t.Errorf("the loads have %d samples one by one, and %d together", sum, all[0].Total.Samples)
	}
}

func TestSourceTextIsNotObeyed(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	source := s.Write("escape.bpf.c", []byte("#include \"common.h\"\nSEC(\"tc\") int escape(void *ctx) {\n"+
		"__u64 x = bpf_get_prandom_u32();\nSPIN(x, 100); // \x1b[2J\nreturn x & 1; }\n"))
	s.Bpfprof("record", "-N", "--", loader(t), compileBPF(t, s, source))
	for _, command := range []string{"annotate escape", "annotate escape --json", "prog dump jited name escape -i perf.data"} {
		text := s.Bpfprof(strings.Fields(command)...)
		wantAll(t, text, "[2J")
		wantNone(t, text, "\x1b")
	}
}
