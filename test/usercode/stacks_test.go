package usercode

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// wantAppStacks checks the unwound stacks of app.c's four phases.
func wantAppStacks(t *testing.T, samples []sample) {
	t.Helper()
	wantStack(t, samples, apps[0].stack...)
	wantStack(t, samples, "_start", "main", "signalled", "handler", "burn")
	wantStack(t, samples, "worker", "burn")
	wantStack(t, samples, "_start", "main", "use_libraries")
}

func TestUnwindsThroughSignalsThreadsAndLibraries(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("clang", "-fuse-ld=lld")
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "60")...)
	samples := b.script()
	wantAppStacks(t, samples)
	wantStack(t, samples, "burn", "mix") // which is inlined
	if !slices.ContainsFunc(samples, func(s sample) bool { return s.has("main", "use_libraries") && s.frames[0].object == "[vdso]" }) {
		t.Error("no stack leads out of the vDSO")
	}
	if report := b.Bpfprof("report", "--stdio", "--no-children", "-g", "none", "--sort", "srcline"); !strings.Contains(report, "app.c:19") {
		t.Errorf("the hot line is not in:\n%s", report)
	}
}

func TestShortCopyOfStackIsExplained(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("gcc")
	b.Bpfprof(recordArgs("dwarf,128", []string{"./app"}, "20")...)
	if r := b.TryBpfprof("report", "--stdio"); !strings.Contains(r.Stderr, "beyond the 128 bytes that were copied; record with --call-graph dwarf,512") {
		t.Errorf("notes:\n%s", r.Stderr)
	}
}

func TestUnwindsThroughPythonsTrampolines(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	t.Cleanup(b.removePerfMaps)
	b.tool("gcc", "-O2", "-fomit-frame-pointer", "-o", "app", b.source("trampolines.c"))
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "30")...)
	wantStack(t, b.script(), "_start", "main", "py::outer", "evaluate", "py::middle", "evaluate", "py::inner", "evaluate", "burn")
}

func TestStrippedGo(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.withHome("go", "build", "-ldflags=-s -w -B none", "-o", b.Path("app"), b.source("go/main.go"))
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "100")...)
	wantStack(t, b.script(), apps[3].stack...)
}

// The guest's processor signs return addresses. Its recordings are read here, from bundles.
func TestArm64(t *testing.T) {
	t.Parallel()
	b := bench{testenv.New(t), t}
	guest := testenv.Guest{Kernel: "6.12", Arch: "arm64", Roots: []string{testenv.Arm64PerfRoot(t), b.Path("root")}}
	guest.Need(t)
	for dir, protection := range map[string]string{"signed": "standard", "plain": "none"} {
		b.buildC("aarch64-linux-gnu-gcc", "-mbranch-protection="+protection)
		b.tool("sh", "-c", "mkdir -p $1 && mv app liblibrary.so $1", "sh", "root/"+dir)
	}
	r := guest.Run(t, `set -e; export HOME=/tmp
		record() {
			bpfprof record --no-bpf-event -e cpu-clock:u -F 500 --call-graph $1 -o $3.data -- /$2/app 300
			bpfprof archive -o /out/$3.bundle $3.data
		}
		record dwarf signed signed
		record dwarf plain dwarf # perf cannot unwind signed addresses
		record fp signed fp
		for kind in fp dwarf; do perf `+strings.Join(scriptArgs("--no-inline"), " ")+` -i $kind.data >/out/$kind.perf; done`)
	t.Log(r.Stderr)
	wantAppStacks(t, b.script("-i", filepath.Join(r.Out, "signed.bundle")))
	for _, kind := range []string{"fp", "dwarf"} {
		ours := b.script("--no-inline", "-i", filepath.Join(r.Out, kind+".bundle"))
		// burn has no frame, so with frame pointers only the link register names its caller.
		wantStack(t, ours, "called_back", "burn")
		for _, s := range ours {
			if len(s.frames) > 1 && s.frames[0].name == "burn" && !slices.Contains([]string{"called_back", "handler", "worker"}, s.frames[1].name) {
				t.Fatalf("%s: burn is called from %v", kind, s.frames[1:])
			}
		}
		perfs := parseScript(t, r.File(kind+".perf"))
		if len(perfs) != len(ours) {
			t.Fatalf("%s: perf has %d samples, and bpfprof %d", kind, len(perfs), len(ours))
		}
		referee := b.referee(filepath.Join(r.Out, kind+".bundle"), kind == "dwarf", guest.Roots...)
		referee.inferred = 1
		for i, s := range perfs {
			referee.addLoadAddresses(s.frames)
			alignToCalls(s.frames)
			alignToCalls(ours[i].frames)
			// perf 6.1 leaves the signature in the link register, where it hides the caller's name.
			const addressBits = 1<<48 - 1
			if our := ours[i].frames; kind == "fp" && len(s.frames) > 1 && len(our) > 1 &&
				number(s.frames[1].ip) > addressBits && number(s.frames[1].ip)&addressBits == number(our[1].ip) {
				s.frames[1] = our[1]
			}
			// perf 6.1 adds the link register even where the stack has it already, or it points into the leaf itself.
			if kind == "fp" && len(s.frames) > 2 && len(s.frames) == len(ours[i].frames)+1 &&
				(s.frames[1].ip == s.frames[2].ip || s.frames[1].name == s.frames[0].name) {
				perfs[i].frames = slices.Delete(s.frames, 1, 2)
			}
		}
		if same := referee.compare(perfs, ours); same < len(ours)/2 {
			t.Errorf("%s: only %d of %d stacks are the same", kind, same, len(ours))
		}
	}
}

// addLoadAddresses turns the file offsets that perf 6.1 prints into addresses.
func (r *referee) addLoadAddresses(stack []frame) {
	for i, f := range stack {
		for _, m := range r.mappings {
			if offset := number(f.ip) - m.Offset; m.Path == f.object && offset < m.Len {
				stack[i].ip = strconv.FormatUint(m.Addr+offset, 16)
			}
		}
	}
}

// alignToCalls puts each arm64 caller at the last byte of its call, and drops the offsets.
func alignToCalls(stack []frame) {
	for i := range stack {
		if stack[i].offset = ""; i > 0 {
			stack[i].ip = strconv.FormatUint((number(stack[i].ip)+1)&^3-1, 16)
		}
	}
}
