package annotate_test

import (
	"encoding/csv"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bpfprof/bpfprof/internal/format/disasm"
	"github.com/bpfprof/bpfprof/internal/format/disasm/disasmtest"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

type programInfo struct {
	ID                      uint32
	Type, Name, Tag, Attach string
	Load                    uint64 `json:"load_time_ns"`
	Unload                  uint64 `json:"unload_time_ns"`
	Loader                  struct{ Comm string }
	PIDs                    []struct{ PID int }
	Samples                 uint64
	Functions               []struct{ Symbol, Address string }
}

func checkProgInRecording(t *testing.T, s *testenv.Sandbox, known programs.Loaded) {
	id := fmt.Sprint(known.ID)
	p := decode[programInfo](t, s.Bpfprof("prog", "show", "id", id, "-i", "perf.data", "--json"))
	if p.Name != "known" || p.Type != "sched_cls" || p.Tag != known.Tag || p.Loader.Comm != "workload" || p.Load == 0 || p.Samples == 0 ||
		p.Functions[0].Symbol != known.Symbol() || p.Functions[1].Address != fmt.Sprintf("%#x", known.Addrs[1]) {
		t.Errorf("got %+v, want %+v", p, known)
	}
	wantAll(t, s.Bpfprof("prog", "show", "tag", known.Tag, "-i", "perf.data"), id+": tc  name known  tag ", "by workload(", "name counts")
	rows, err := csv.NewReader(strings.NewReader(s.Bpfprof("prog", "list", "id", id, "-i", "perf.data", "--csv"))).ReadAll()
	if err != nil || len(rows) != 2 || rows[1][slices.Index(rows[0], "name")] != "known" {
		t.Errorf("CSV: %v, %v", rows, err)
	}
	wantFailure(t, s.TryBpfprof("prog", "show", "name", "absent", "-i", "perf.data"), "no program with name absent")
	wantFailure(t, s.TryBpfprof("prog", "dump", "xlated", "known"), "'id N', 'tag T' or 'name NAME'")
	wantFailure(t, s.TryBpfprof("prog", "dump", "jited", "id", id, "visual"), "linum or opcodes")
}

func TestProgGivesLifetimes(t *testing.T) {
	s := testenv.New(t)
	loaded := programs.ParseLoaded(record(t, s, "brief", "-n", "15", "-life", "20ms", "-pause", "50ms"))
	p := decode[programInfo](t, s.Bpfprof("prog", "show", "id", fmt.Sprint(loaded[0].ID), "-i", "perf.data", "--json"))
	if p.Name != "brief_0" || p.Unload < p.Load+10e6 {
		t.Errorf("got %+v", p)
	}
}

func TestLiveProgramHasItsHolder(t *testing.T) {
	testenv.NeedBPF(t)
	s := testenv.New(t)
	w := s.StartWorkload("hold", "-n", "1", "-for", "0")
	p := decode[programInfo](t, s.Bpfprof("prog", "show", "id", fmt.Sprint(w.Loaded()[0].ID), "-j"))
	if p.Tag != w.Loaded()[0].Tag || !slices.Contains(p.PIDs, struct{ PID int }{w.PID}) {
		t.Errorf("got %+v, want process %d", p, w.PID)
	}
}

func compareWithObjdump(t *testing.T, p *bpfprog.Program, archName string) {
	t.Helper()
	arch, _ := disasm.ParseArch(archName)
	for _, f := range p.Funcs {
		if len(f.Code) == 0 {
			t.Errorf("%s has no code", f.Symbol)
		}
		disasmtest.CompareWithObjdump(t, arch, disasm.ATT, f.Code, f.Addr)
		if arch == disasm.AMD64 {
			disasmtest.CompareWithObjdump(t, arch, disasm.Intel, f.Code, f.Addr)
		}
	}
}

// bpftool 7.5 takes the high half of a product for the low one, and loses the distance of a far call.
var asBpftoolMisprints = strings.NewReplacer(" uh*= ", " *= ", " sh*= ", " *= ", "call pc+50004#", "call pc+0#")

func TestDumpsEqualBpftoolAndObjdump(t *testing.T) {
	s := testenv.New(t)
	bpftool := testenv.Bpftool(t)
	objects := []string{isaObject(t, s), hugeObject(t, s)}
	for _, o := range []programs.Object{programs.Known, programs.Split} {
		objects = append(objects, s.Write(string(o)+".o", o.ELF()))
	}
	ids := hold(t, s, objects...)
	s.Bpfprof("record", "-N", "--", testenv.Tool(t, "true"))
	recorded, arch := recordedPrograms(t, s.Path("perf.data"))
	var all strings.Builder
	for name, id := range ids {
		dump := []string{"prog", "dump", "xlated", "id", id, "linum", "opcodes"}
		want := s.Output(bpftool, dump...)
		all.WriteString(want)
		for _, source := range [][]string{nil, {"-i", "perf.data"}} {
			got := s.Bpfprof(append(dump, source...)...)
			if name == "huge" {
				wantAll(t, got, "call pc+50004#")
			}
			if got = asBpftoolMisprints.Replace(got); got != asBpftoolMisprints.Replace(want) {
				t.Errorf("%s %v differs from bpftool:\n%.3000s", name, source, cmp.Diff(want, got))
			}
		}
		compareWithObjdump(t, recorded[slices.IndexFunc(recorded, func(p *bpfprog.Program) bool { return fmt.Sprint(p.ID) == id })], arch)
	}
	wantAll(t, all.String(), "s/=", "s%=", "gotol pc+50000", "bswap64", "(s8)", "*(s16 *)", "atomic64_cmpxchg", "atomic_fetch_xor",
		"lock *(u32 *)", "subprog[", "bpf_rcu_read_lock", "far_away")

	type entry struct {
		Proto, Src, File, Disasm string
		LineNum                  int `json:"line_num"`
		Opcodes                  struct{ Code, Off, Imm any }
	}
	dump := []string{"prog", "dump", "xlated", "id", ids["callbacks"], "linum", "opcodes", "--json"}
	if diff := cmp.Diff(decode[[]entry](t, s.Output(bpftool, dump...)), decode[[]entry](t, s.Bpfprof(dump...))); diff != "" {
		t.Errorf("JSON differs from bpftool's:\n%s", diff)
	}
	jited := []string{"prog", "dump", "jited", "id", ids["callbacks"], "linum"}
	sourceLines := func(text string) []string {
		return slices.DeleteFunc(strings.Split(text, "\n"), func(l string) bool { return strings.HasPrefix(l, " ") })
	}
	if diff := cmp.Diff(sourceLines(s.Output(bpftool, jited...)), sourceLines(s.Bpfprof(jited...))); diff != "" {
		t.Errorf("the headings and lines of the JIT code differ from bpftool's:\n%s", diff)
	}
}

func TestEveryProgramInTheSharedRecordingsDecodes(t *testing.T) {
	files, _ := filepath.Glob(testenv.Shared(t, "recordings") + "/*/*/perf.data")
	corpus, _ := filepath.Glob(testenv.Shared(t, "corpus") + "/*.data")
	s, seen := testenv.New(t), map[string]bool{}
	for _, file := range append(files, corpus...) {
		recorded, arch := recordedPrograms(t, file)
		for _, p := range recorded {
			key := fmt.Sprint(arch, p.Tag, p.JITSize)
			if p.Funcs[0].Code == nil || seen[key] {
				continue
			}
			seen[key] = true
			compareWithObjdump(t, p, arch)
			wantNone(t, s.Bpfprof("prog", "dump", "jited", "id", fmt.Sprint(p.ID), "-f", "-i", file), ".byte", ".inst")
		}
	}
	if t.Logf("%d distinct programs", len(seen)); len(seen) < 30 {
		t.Error("too few")
	}
}

func TestNamelessProgramsWithEqualTags(t *testing.T) {
	file := testenv.Shared(t, "corpus", "lpd-sleep.compressed.data")
	listed := decode[[]programInfo](t, testenv.New(t).Bpfprof("prog", "list", "--json", "-f", "-i", file))
	ids, tags := map[uint32]bool{}, map[string]bool{}
	for _, p := range listed {
		ids[p.ID], tags[p.Tag] = true, true
	}
	if len(ids) != len(listed) || len(tags) == len(listed) || !slices.ContainsFunc(listed, func(p programInfo) bool { return p.Name == "" }) {
		t.Errorf("got %+v", listed)
	}
}
