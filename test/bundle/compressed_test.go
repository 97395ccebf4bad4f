package bundle

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/export/fixtures"
	"github.com/bpfprof/bpfprof/test/workload/programs"
)

func withKnown(t *testing.T) *testenv.Sandbox {
	s := testenv.New(t)
	s.Write("plain", fixtures.Of(t, programs.Known))
	return s
}

func TestACompressedRecordingReadsAsAPlainOne(t *testing.T) {
	s := withKnown(t)
	want := mustRun(t, s, `"$B" script -i plain`)
	for _, packer := range []string{"zstd", "pzstd", "gzip", "xz", "bzip2"} {
		mustRun(t, s, testenv.Tool(t, packer)+" <plain >packed")
		for _, command := range []string{
			`TMPDIR=/absent "$B" script -i packed`, `"$B" script <packed`, `cat packed | "$B" script`,
			`cat packed | "$B" archive -o - 2>/dev/null | "$B" script -i -`,
		} {
			if got := shell(t, s, command); got != want {
				t.Errorf("%s, %s: %.300s %s", packer, command, got.Stdout, got.Stderr)
			}
		}
	}
	mustRun(t, s, `zstd -q plain && "$B" archive plain.zst`)
	if got := shell(t, s, `"$B" script -i plain.tar.zst`); got != want {
		t.Errorf("from a bundle: %.300s %s", got.Stdout, got.Stderr)
	}
}

func TestACutRecordingGivesItsStart(t *testing.T) {
	s := withKnown(t)
	// gzip is cut inside its one stream, and the tool says what is left of that.
	mustRun(t, s, testenv.Tool(t, "gzip")+` <plain >whole && head -c $(($(wc -c <whole) * 3 / 4)) whole >cut`)
	whole := mustRun(t, s, `"$B" script -i plain`).Stdout
	for _, command := range []string{`"$B" script -i cut`, `cat cut | "$B" script`} {
		r := mustRun(t, s, command)
		if len(r.Stdout) < len(whole)/4 || len(r.Stdout) >= len(whole) || !strings.Contains(r.Stderr, "cut off") && !strings.Contains(r.Stderr, "ends inside") {
			t.Errorf("%s: %d of %d bytes, and %s", command, len(r.Stdout), len(whole), r.Stderr)
		}
	}
	damaged := readFile(t, s.Path("whole"))
	damaged[len(damaged)-6] ^= 1 // in the checksum
	if r := s.TryBpfprof("script", "-i", s.Write("damaged", damaged)); r.Status == 0 || !strings.Contains(r.Stderr, "checksum") {
		t.Errorf("with a wrong checksum: %.300s %s", r.Stdout, r.Stderr)
	}
}

func TestHoweverWellItPacks(t *testing.T) {
	const stackSize, samples = 60 << 10, 8000 // 490 MB, which is more than a bundle of its size may have
	b := perffiletest.New()
	b.Event.Attr.SampleType |= perffile.SampleCallchain
	b.Sample(0x1000)
	sample := append(b.Records, make([]byte, stackSize)...) // readers skip what follows the last field
	sample[6], sample[7] = byte(len(sample)), byte(len(sample)>>8)
	var start bytes.Buffer
	w, err := perffile.NewWriter(&start, &b.Header, perffile.WriterOptions{})
	if err != nil || w.Flush() != nil {
		t.Fatal(err)
	}
	const perFrame = 100
	packed := append(zstd.EncodeTo(nil, start.Bytes()), bytes.Repeat(zstd.EncodeTo(nil, bytes.Repeat(sample, perFrame)), samples/perFrame)...)
	s := testenv.New(t)
	s.Write("packed", packed)
	for _, command := range []string{`TMPDIR=/absent "$B" script -F ip -i packed`, `"$B" archive packed && "$B" script -F ip -i packed.tar.zst`} {
		if got := strings.Count(mustRun(t, s, command).Stdout, "1000"); got != samples {
			t.Errorf("%s: %d samples of %d", command, got, samples)
		}
	}
}

func TestNoSignalLeavesAnUnpackedCopy(t *testing.T) {
	s := withKnown(t)
	mustRun(t, s, testenv.Tool(t, "zstd")+` -q plain && mkdir tmp && "$B" archive plain`)
	s.Env = append(s.Env, "TMPDIR="+s.Path("tmp"))
	for _, input := range []string{"plain.zst", "plain.tar.zst"} {
		cmd := s.Command(testenv.Bpfprof(t), "script", "--json", "-i", input)
		stdout, err := cmd.StdoutPipe()
		if err != nil || cmd.Start() != nil {
			t.Fatal(err)
		}
		// It has begun, and has more to say than a pipe holds.
		if _, err := stdout.Read(make([]byte, 1)); err != nil || cmd.Process.Signal(syscall.SIGKILL) != nil || cmd.Wait() == nil {
			t.Fatalf("%s was not killed while it was read: %v", input, err)
		}
		if left, _ := filepath.Glob(s.Path("tmp/*")); len(left) > 0 {
			t.Errorf("%s left %q", input, left)
		}
	}
}

func TestAnEarlierBundleIsKept(t *testing.T) {
	s := withKnown(t)
	s.Write("other", fixtures.TwoEvents(t))
	s.Bpfprof("archive", "plain", "-o", "bundle")
	first := readFile(t, s.Path("bundle"))
	s.Bpfprof("archive", "other", "-o", "bundle")
	if r := s.TryBpfprof("archive", "bundle.old", "-o", "bundle"); r.Status == 0 || !strings.Contains(r.Stderr, "is being read") {
		t.Errorf("the input made way: %+v", r)
	}
	if !bytes.Equal(readFile(t, s.Path("bundle.old")), first) || !strings.Contains(s.Bpfprof("evlist", "-i", "bundle"), "page-faults") {
		t.Error("the bundles are not the first and the second")
	}
}

func TestAnotherUsersLinkIsNotWrittenThrough(t *testing.T) {
	testenv.NeedRoot(t)
	s := withKnown(t)
	mustRun(t, s, `mkdir -m 1777 tmp && echo kept >precious && ln -s ../precious tmp/out && chown -h 54321 tmp/out`)
	for _, command := range []string{
		"record -o %s -- true", "archive plain -o %s", "export -i plain --format folded -o %s", "diff plain plain --html %s", "demo -o %s",
	} {
		if r := s.TryBpfprof(strings.Fields(fmt.Sprintf(command, "tmp/out"))...); r.Status == 0 || !strings.Contains(r.Stderr, "belongs to another user") {
			t.Errorf("%s: status %d, %s", command, r.Status, r.Stderr)
		}
	}
	if r := shell(t, s, `PERF_CONFIG=tmp/out "$B" config report.children=false`); r.Status == 0 {
		t.Error("config wrote through the link")
	}
	if _, err := os.Stat(s.Path("precious.old")); err == nil || string(readFile(t, s.Path("precious"))) != "kept\n" {
		t.Error("root's file was replaced")
	}
}
