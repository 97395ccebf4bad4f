package export

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestFoldedStacksWeighByPeriod(t *testing.T) {
	t.Parallel()
	s := testenv.New(t)
	b := perffiletest.New()
	b.Load(1, "often", 0xffffffffc0000000, 0x10)
	b.Load(2, "long", 0xffffffffc0001000, 0x10)
	for range 3 {
		b.Sample(0xffffffffc0000000)
	}
	s.Write("equal.data", b.Bytes(t))
	b.Event.Attr.Period = 4500
	b.Sample(0xffffffffc0001000)
	s.Write("unequal.data", b.Bytes(t))
	assertContains(t, s.Bpfprof("export", "--format", "folded", "-i", "equal.data"), "_often 3\n")
	assertContains(t, s.Bpfprof("export", "--format", "folded", "-i", "unequal.data"), "_often 6\n", "_long 9\n")
}

func TestNoExportHasAKernelAddress(t *testing.T) {
	s := newSandbox(t)
	b := perffiletest.New()
	b.Kernel(perffiletest.KernelBase)
	b.Sample(perffiletest.KernelBase+0x1234, 0xffffffffc0005678)
	s.Write("nameless.data", b.Bytes(t))
	const aboveAnyOffset = 1 << 48
	for _, input := range []string{"known.data", "nameless.data"} {
		p := exportPprof(t, s, "-i", input)
		for _, l := range p.Location {
			if l.Address >= aboveAnyOffset || l.Mapping.Start != 0 || l.Mapping.Limit >= aboveAnyOffset {
				t.Fatalf("%s: %#x in %+v", input, l.Address, l.Mapping)
			}
		}
		for _, text := range []string{p.String(), s.Bpfprof("export", "--format", "folded", "-i", input), s.Bpfprof("export", "--format", "firefox", "-i", input)} {
			if i := strings.Index(text, "ffffffff"); i >= 0 {
				t.Errorf("%s: %.60s", input, text[i:])
			}
		}
	}
}

func TestMergingOpensOneRecordingAtATime(t *testing.T) {
	s := newSandbox(t)
	const copies = 100
	script := `ulimit -n 40 && exec "$0" export --format "$1" -o "$1.out"` + strings.Repeat(" two.data", copies)
	for _, format := range []string{"pprof", "firefox", "html", "folded"} {
		s.Output("/bin/sh", "-c", script, testenv.Bpfprof(t), format)
	}
	assertContains(t, s.Output("/bin/cat", "folded.out"), "_timed 3000\n")
}
