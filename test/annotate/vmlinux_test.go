package annotate_test

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

const (
	kernelSource = `void _text(void) {}
int hot(void) { return 0x1234; }
int cold(void) { return 0x4321; }
`
	kernelBuild = "00112233445566778899aabbccddeeff00112233"
	kaslrSlide  = 0x2a00000
)

// linkKernel links a file that is laid out as a vmlinux is, and returns its symbols' addresses.
func linkKernel(t *testing.T, s *testenv.Sandbox, name, buildID string) map[string]uint64 {
	t.Helper()
	testenv.NeedLinux(t)
	s.Output(testenv.Tool(t, "gcc"), "-g", "-O1", "-nostdlib", "-static", "-o", name, s.Write("kernel.c", []byte(kernelSource)),
		fmt.Sprintf("-Wl,-e,_text,-Ttext-segment=%#x,--build-id=0x%s", uint64(perffiletest.KernelBase), buildID))
	file, err := elf.Open(s.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	symbols, err := file.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	addresses := map[string]uint64{}
	for _, symbol := range symbols {
		addresses[symbol.Name] = symbol.Value
	}
	return addresses
}

// recordKernel writes the image kernel.elf, and a perf.data in which it ran at
// other addresses: three samples in hot and one in cold.
func recordKernel(t *testing.T, s *testenv.Sandbox, withBuildID bool) (ran map[string]uint64) {
	t.Helper()
	ran = linkKernel(t, s, "kernel.elf", kernelBuild)
	for name := range ran {
		ran[name] += kaslrSlide
	}
	b := perffiletest.New()
	if runtime.GOARCH == "arm64" {
		b.Header.Arch = "aarch64"
	}
	if id, _ := hex.DecodeString(kernelBuild); withBuildID {
		b.Header.BuildIDs = []perffile.BuildID{{Mode: perffile.ModeKernel, ID: id, Path: "[kernel.kallsyms]"}}
	}
	b.Kernel(ran["_text"])
	for _, function := range []string{"hot", "hot", "cold", "hot"} {
		b.Sample(ran[function])
	}
	s.Write("perf.data", b.Bytes(t))
	return ran
}

func wantHotListing(t *testing.T, l listing) {
	t.Helper()
	_, machine := l.code()
	if l.Name != "hot" || l.Object != "[kernel.kallsyms]" || l.at(t, "kernel.c:2").Self.Samples != 3 || !strings.Contains(machine, "0x1234") || strings.Contains(machine, "0x4321") {
		t.Errorf("got %s in %s, with the lines %+v and the code:\n%s", l.Name, l.Object, l.Lines, machine)
	}
}

func TestKernelFunctionFromVmlinux(t *testing.T) {
	s := testenv.New(t)
	recordKernel(t, s, true)
	wantHotListing(t, annotated(t, s, "-k", "kernel.elf"))
	wantAll(t, s.Bpfprof("annotate", "--vmlinux", "kernel.elf", "cold"), "kernel.c:3", "return 0x4321;")

	linkKernel(t, s, "other.elf", strings.Repeat("ab", 20))
	wantFailure(t, s.TryBpfprof("annotate", "-k", "other.elf", "hot"), "other.elf is not used", kernelBuild)

	if err := os.Rename(s.Path("kernel.elf"), s.Path("vmlinux")); err != nil {
		t.Fatal(err)
	}
	wantHotListing(t, annotated(t, s, "hot"))
	wantFailure(t, s.TryBpfprof("annotate", "--ignore-vmlinux", "hot"), "--vmlinux FILE")
}

func TestArchivePacksTheKernelFilesGiven(t *testing.T) {
	for _, withBuildID := range []bool{true, false} {
		s, elsewhere := testenv.New(t), testenv.New(t)
		ran := recordKernel(t, s, withBuildID)
		s.Write("kallsyms", fmt.Appendf(nil, "%x T _text\n%x T listed_hot\n%x T listed_cold\n", ran["_text"], ran["hot"], ran["cold"]))
		bundle := []string{"-i", elsewhere.Path("bundle")}
		pack := func(flags ...string) { s.Bpfprof(append([]string{"archive", "-o", bundle[1]}, flags...)...) }
		hottest := func(flags ...string) string {
			return strings.Fields(elsewhere.Bpfprof(slices.Concat([]string{"report", "-q", "--no-children", "--sort", "sym"}, bundle, flags)...))[2]
		}
		raw := fmt.Sprintf("%#x", ran["hot"])

		pack("--kallsyms", "kallsyms")
		if got := hottest(); got != "listed_hot" {
			t.Errorf("with --kallsyms, the hottest is %s", got)
		}
		pack("-k", "kernel.elf")
		wantHotListing(t, annotated(t, elsewhere, bundle...))
		if got := hottest("--ignore-vmlinux"); got != raw {
			t.Errorf("read with --ignore-vmlinux, the hottest is %s", got)
		}
		pack("-k", "kernel.elf", "--ignore-vmlinux")
		if got := hottest(); got != raw {
			t.Errorf("packed with --ignore-vmlinux, the hottest is %s", got)
		}
		if withBuildID {
			linkKernel(t, s, "other.elf", strings.Repeat("ab", 20))
			wantFailure(t, s.TryBpfprof("archive", "-k", "other.elf"), "other.elf", kernelBuild)
		}
	}
}
