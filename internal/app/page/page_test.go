package page

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"io"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/internal/view/diff"
	"github.com/bpfprof/bpfprof/internal/view/export"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withSession(t *testing.T, recording []byte, opts resolve.Options, use func(*resolve.Session) error) {
	t.Helper()
	reader, err := perffile.NewReader(bytes.NewReader(recording))
	check(t, err)
	defer reader.Close()
	session, err := resolve.NewSession(reader, opts)
	check(t, err)
	check(t, use(session))
}

func read(t *testing.T, job *export.Job, opts resolve.Options, recording []byte) {
	t.Helper()
	withSession(t, recording, opts, func(s *resolve.Session) error { return job.Read("perf.data", s, opts.Filter, s.Run) })
}

func profilePage(t *testing.T, filter resolve.Filter, recordings ...[]byte) string {
	t.Helper()
	opts := resolve.Options{Filter: filter}
	job := export.NewJob(Format(), "", &opts)
	for _, recording := range recordings {
		read(t, job, opts, recording)
	}
	var out strings.Builder
	check(t, job.Choose())
	check(t, job.Write(&out, "out.html"))
	return out.String()
}

func diffPage(t *testing.T, old, current []byte) string {
	t.Helper()
	var opts diff.Options
	var sides []*diff.Side
	for _, recording := range [][]byte{old, current} {
		withSession(t, recording, opts.Reading(true), func(s *resolve.Session) error {
			side, err := opts.Read("perf.data", s, resolve.Filter{}, s.Run)
			sides = append(sides, side)
			return err
		})
	}
	comparison, err := diff.Compare(sides[0], sides[1], opts)
	check(t, err)
	var out strings.Builder
	check(t, WriteDiff(&out, comparison.View(diff.ByFunction, diff.Gate{})))
	return out.String()
}

// unnamedKernel has samples in the kernel's text, outside it, and in a program without code. It has no symbols.
func unnamedKernel(t *testing.T) []byte {
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	b.Load(1, "bare", 0xffffffffc0001000, 64)
	b.Sample(perffiletest.KernelBase+0x1234, perffiletest.KernelBase+0x5678)
	b.Sample(0xffffffffc0abcdef, 0xffffffffc0001010)
	b.Sample(0xffff888012345678)
	return b.Bytes(t)
}

// kernelAddress matches one in hex, in decimal, and as the negative 32-bit operand that x86 code has for it.
var kernelAddress = regexp.MustCompile(`(?i)ffff(?:[89a-e][0-9a-f]{11}|ffff[89a-e][0-9a-f]{7})|\b18446\d{15}\b|-0x[1-7][0-9a-f]{7}\b`)

func TestNoKernelAddress(t *testing.T) {
	known := fixtures.Of(t, programs.Known)
	unnamed := unnamedKernel(t)
	packed, err := os.ReadFile(testenv.Root(t, "test", "report", "testdata", "probes.data.zst"))
	check(t, err)
	probes, err := zstd.DecodeTo(nil, packed)
	check(t, err)
	for name, html := range map[string]string{
		"profile":            profilePage(t, resolve.Filter{}, known),
		"system-wide":        profilePage(t, resolve.Filter{}, probes),
		"merged":             profilePage(t, resolve.Filter{}, known, unnamed, fixtures.Of(t, programs.Rebuilt)),
		"filtered":           profilePage(t, resolve.Filter{Symbols: []string{"0xffffffff81001234"}}, unnamed),
		"comparison":         diffPage(t, known, fixtures.Of(t, programs.Rebuilt)),
		"unnamed comparison": diffPage(t, unnamed, unnamed),
	} {
		_, data, _ := strings.Cut(html, `id="data">`)
		data, _, _ = strings.Cut(data, "</script>")
		var decoded struct {
			Views []struct{ Stacks, Sites []byte }
		}
		check(t, json.Unmarshal([]byte(data), &decoded))
		if found := kernelAddress.FindStringIndex(html); found != nil {
			t.Errorf("%s: %s", name, html[found[0]-40:found[1]+10])
		}
		if name == "profile" && !strings.Contains(data, `"comment":"map counts`) {
			t.Error("the page lacks the instruction that has a map's address")
		}
		for _, paths := range [][]byte{decoded.Views[0].Stacks, decoded.Views[0].Sites} {
			if largest := largestVarint(t, paths); largest >= 1<<48 {
				t.Errorf("%s: the stacks have %#x", name, largest)
			}
		}
	}
}

func largestVarint(t *testing.T, packed []byte) (largest uint64) {
	if packed == nil {
		return 0
	}
	zip, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	varints, err := io.ReadAll(zip)
	check(t, err)
	for reader := bytes.NewReader(varints); reader.Len() > 0; {
		value, err := binary.ReadUvarint(reader)
		check(t, err)
		largest = max(largest, value)
	}
	return largest
}

func TestMergingKeepsLittleOfEachRecording(t *testing.T) {
	recording := fixtures.Of(t, programs.Known)
	var opts resolve.Options
	job := export.NewJob(Format(), "", &opts)
	heapAfter := func(copies int) int64 {
		for range copies {
			read(t, job, opts, recording)
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools of buffers
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const copies, bytesPerSample = 8, 24
	before := heapAfter(2)
	if each := (heapAfter(copies) - before) / copies; each > bytesPerSample*int64(job.Recordings[0].Ticks.Len()) {
		t.Errorf("each recording takes %d bytes", each)
	}
	runtime.KeepAlive(recording)
}

func TestRejectedSamplesMakeNoEvent(t *testing.T) {
	opts := resolve.Options{Filter: resolve.Filter{Programs: []string{"timed"}}}
	job := export.NewJob(Format(), "", &opts)
	read(t, job, opts, fixtures.TwoEvents(t))
	check(t, job.Choose())
	if names := job.EventNames(); names != "cpu-clock" {
		t.Errorf("the events are %s", names)
	}
}

func TestModulesAreJoined(t *testing.T) {
	script := joinModules("main.js")
	if left := regexp.MustCompile(`(?m)^(import|export) .*|</script`).FindString(script); left != "" {
		t.Errorf("the script has %s", left)
	}
	declared := map[string]bool{}
	for _, match := range regexp.MustCompile(`(?m)^(?:async function|function|class|const|let) (\w+)`).FindAllStringSubmatch(script, -1) {
		if declared[match[1]] {
			t.Errorf("two modules declare %s", match[1])
		}
		declared[match[1]] = true
	}
}
