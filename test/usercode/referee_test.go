package usercode

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/source/usym"
	"github.com/bpfprof/bpfprof/perfdata"
)

// A referee settles a disagreement with perf by the recorded files themselves.
type referee struct {
	t        testing.TB
	roots    []string // under which the files are
	vdso     string
	mappings []perfdata.Mmap
	images   map[string]*image
	// unwinds says that the tools found the callers themselves. If not, the kernel found
	// all but the first inferred ones.
	unwinds  bool
	inferred int
}

func (b bench) referee(recording string, unwinds bool, roots ...string) *referee {
	b.t.Helper()
	r := &referee{t: b.t, roots: roots, unwinds: unwinds, images: map[string]*image{}}
	if cached, _ := filepath.Glob(b.Path(".debug/?vdso?/*/vdso")); len(cached) > 0 {
		r.vdso = cached[0]
	}
	reader, err := perfdata.Open(recording)
	if err != nil {
		b.t.Fatal(err)
	}
	defer reader.Close()
	for record, err := range reader.Records() {
		if err != nil {
			b.t.Fatal(err)
		}
		if m, ok := record.Body.(*perfdata.Mmap); ok {
			r.mappings = append(r.mappings, *m)
		}
	}
	return r
}

// compare fails for any difference in which bpfprof is wrong, and returns how many stacks are the same.
func (r *referee) compare(perfs, ours []sample) (same int) {
	r.t.Helper()
	if len(perfs) != len(ours) {
		r.t.Fatalf("perf has %d samples, and bpfprof %d", len(perfs), len(ours))
	}
	renamed := 0
	for i, our := range ours {
		if err := r.judge(perfs[i].frames, our.frames); err != nil || perfs[i].when != our.when {
			r.t.Fatalf("they differ: %v\nperf    %s %v\nbpfprof %s %v", err, perfs[i].when, perfs[i].frames, our.when, our.frames)
		}
		if slices.Equal(perfs[i].frames, our.frames) {
			same++
		} else if usesAnotherAlias(perfs[i].frames, our.frames) {
			renamed++
			r.t.Logf("perf    %v\nbpfprof %v", perfs[i].frames, our.frames)
		}
	}
	// Either name is right, so a rare function does not matter; a rule that differs does.
	if r.t.Logf("%d of %d stacks are the same", same, len(ours)); renamed > 3+len(ours)/50 {
		r.t.Errorf("in %d stacks perf has another name for the same symbol", renamed)
	}
	return same
}

func usesAnotherAlias(perfs, ours []frame) bool {
	for i, our := range ours[:min(len(ours), len(perfs))] {
		if perf := perfs[i]; perf.name != our.name && our.offset != "" && !our.isGenerated() && perf == (frame{our.ip, perf.name, our.offset, our.object}) {
			return true
		}
	}
	return false
}

func (f frame) isGenerated() bool { return strings.HasSuffix(f.object, ".map") }

// judge returns what is wrong with our stack, if it differs from perf's.
func (r *referee) judge(perfs, ours []frame) error {
	for i, our := range ours[:min(len(ours), len(perfs))] {
		if perfs[i].ip == our.ip && perfs[i] != our && !r.isNamedRight(our, i > 0) {
			return fmt.Errorf("the file does not have %v", our)
		}
	}
	sameAddresses := func(a, b []frame) bool {
		return slices.EqualFunc(a, b, func(a, b frame) bool { return a.ip == b.ip })
	}
	if !r.unwinds {
		perfs, ours = beforeGarbage(perfs), beforeGarbage(ours)
	}
	switch {
	case sameAddresses(perfs, ours):
		return nil
	case len(perfs) == 0 && !r.unwinds: // perf drops a whole stack in which garbage looks like a marker
		return nil
	case len(ours) == 0 || len(perfs) > 0 && perfs[0].ip != ours[0].ip:
		return errors.New("the sampled address differs")
	case !r.unwinds:
		walked := ours[min(1+r.inferred, len(ours)):]
		if extra := len(perfs) - len(walked); extra < 1 || extra > 1+2*r.inferred || !sameAddresses(perfs[extra:], walked) {
			return errors.New("the kernel recorded other callers")
		}
		return nil
	}
	if _, err := r.checkCalls(ours); err != nil {
		return err
	}
	if proven, _ := r.checkCalls(perfs); proven && reachesStart(perfs) && (len(perfs) > len(ours) || !reachesStart(ours)) {
		return errors.New("the code bears out frames that only perf found")
	}
	return nil
}

// beforeGarbage cuts a walk of frame pointers where it leaves mapped code.
func beforeGarbage(stack []frame) []frame {
	if i := slices.IndexFunc(stack, func(f frame) bool { return f.object == "[unknown]" }); i > 0 {
		return stack[:i]
	}
	return stack
}

func reachesStart(stack []frame) bool {
	return len(stack) > 0 && slices.Contains([]string{"_start", "clone3", "__clone3", "__clone", "thread_start"}, stack[len(stack)-1].name)
}

// checkCalls checks that each caller is at a call that leads to the frame below. It stops,
// with the stack unproven, at code without unwinding tables, where any tool can only guess.
func (r *referee) checkCalls(stack []frame) (proven bool, err error) {
	for i, f := range stack {
		im, addr := r.locate(f)
		if im == nil {
			return false, nil
		}
		if im.returnsFromSignal(addr) {
			continue // nothing called it, and the next frame was interrupted
		}
		function, described := im.function(addr)
		if !described {
			return false, nil
		}
		if i == len(stack)-1 {
			if im.isGo {
				return false, fmt.Errorf("no goroutine starts in %s", f.name)
			}
			break
		}
		caller, call := r.locate(stack[i+1])
		if caller == nil || caller.returnsFromSignal(call) {
			continue
		}
		if _, described := caller.function(call); !described {
			return false, nil
		}
		isCallee := func(s span) bool { return caller == im && s == function }
		// A caller's address is the last byte of its call.
		if !slices.ContainsFunc(caller.callsBefore(call+1), func(target uint64) bool { return caller.leadsTo(target, isCallee) }) {
			return false, fmt.Errorf("%v is no call of %s", stack[i+1], f.name)
		}
	}
	return true, nil
}

// locate returns a frame's file and its address there, or nil if there is no such file.
func (r *referee) locate(f frame) (*image, uint64) {
	for _, m := range slices.Backward(r.mappings) {
		if offset := number(f.ip) - m.Addr; m.Path == f.object && offset < m.Len {
			if im := r.image(m.Path); im != nil {
				return im, im.address(m.Offset + offset)
			}
		}
	}
	return nil, 0
}

func (r *referee) image(path string) *image {
	if im, known := r.images[path]; known {
		return im
	}
	r.images[path] = nil
	for _, root := range r.roots {
		file := filepath.Join(root, path)
		if path == "[vdso]" {
			file = r.vdso
		}
		if content, err := os.ReadFile(file); err == nil {
			if r.images[path], err = readImage(content); err != nil {
				r.t.Fatalf("%s: %v", file, err)
			}
			break
		}
	}
	return r.images[path]
}

func (r *referee) isNamedRight(f frame, isCaller bool) bool {
	if f.isGenerated() {
		return f.name == lastInPerfMap(f.object, number(f.ip)) || isCaller && f.name == lastInPerfMap(f.object, number(f.ip)-1)
	}
	im, addr := r.locate(f)
	if im == nil {
		// A walk of frame pointers can end anywhere, and a guest keeps its vDSO.
		return isCaller && f.object == "[unknown]" || f.object == "[vdso]"
	}
	return im.hasName(f, addr, addr) || isCaller && im.hasName(f, addr, addr-1)
}

// hasName reports whether a frame at addr has the name and offset of the symbol around inside.
func (im *image) hasName(f frame, addr, inside uint64) bool {
	if im.inPLT(inside) {
		return strings.HasSuffix(f.name, "plt")
	}
	covered, isLabel := false, false
	for _, s := range im.symbols {
		if s.Value > inside || s.Size > 0 && !symbolSpan(s).has(inside) || elf.ST_TYPE(s.Info) == elf.STT_TLS {
			continue
		}
		named := (f.offset == "" || s.Value == addr-number(f.offset)) && withoutBlanks(usym.Demangle(s.Name)) == f.name
		if named && s.Size > 0 {
			return true
		}
		covered, isLabel = covered || s.Size > 0, isLabel || named
	}
	return !covered && (isLabel || f.name == "[unknown]")
}

// lastInPerfMap returns the name of an address. Memory is reused, so the last line counts.
func lastInPerfMap(path string, addr uint64) string {
	text, _ := os.ReadFile(path)
	name := "[unknown]"
	for line := range strings.SplitSeq(string(text), "\n") {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 && addr-number(fields[0]) < number(fields[1]) {
			name = withoutBlanks(fields[2])
		}
	}
	return name
}

func number(hex string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(hex, "+0x"), 16, 64)
	return n
}

func TestRefereeBlamesWhoeverIsWrong(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.buildC("gcc")
	b.Bpfprof(recordArgs("dwarf", []string{"./app"}, "20")...)
	samples, r := b.script("--no-inline"), b.referee(b.Path("perf.data"), true, "/")
	wantStack(t, samples, apps[0].stack...)
	right := samples[slices.IndexFunc(samples, func(s sample) bool { return s.frames[0].name == "burn" && s.has(apps[0].stack...) })].frames
	for fault, spoil := range map[string]func([]frame) []frame{
		"skips a direct caller":    func(s []frame) []frame { return slices.Delete(s, 1, 2) },
		"skips an indirect callee": func(s []frame) []frame { return slices.Delete(s, 3, 4) },
		"repeats a frame":          func(s []frame) []frame { return slices.Insert(s, 1, s[1]) },
		"stops early":              func(s []frame) []frame { return s[:3] },
		"misplaces a call":         func(s []frame) []frame { s[1].ip = strconv.FormatUint(number(s[1].ip)-1, 16); return s },
		"misnames a function":      func(s []frame) []frame { s[1].name = "worker"; return s },
		"miscounts an offset":      func(s []frame) []frame { s[1].offset = "+0x1"; return s },
		"lacks a name":             func(s []frame) []frame { s[1].name, s[1].offset = "[unknown]", ""; return s },
	} {
		wrong := spoil(slices.Clone(right))
		if r.judge(right, wrong) == nil {
			t.Errorf("bpfprof %s, and is not blamed: %v", fault, wrong)
		}
		if err := r.judge(wrong, right); err != nil {
			t.Errorf("perf %s, and bpfprof is blamed: %v", fault, err)
		}
	}
}
