//go:build linux

package record

import (
	"strings"
	"testing"
)

func TestKernelMaps(t *testing.T) {
	s := bpfSandbox(t)
	first, _, _ := strings.Cut(s.Bpfprof("buildid-list", "-m"), "\n")
	fields, kallsyms := strings.Fields(first), string(readBytes(t, "/proc/kallsyms"))
	if len(fields) != 4 || fields[0]+"\n" != s.Bpfprof("buildid-list", "-k") || fields[3] != "[kernel.kallsyms]" ||
		!strings.Contains(kallsyms, fields[1]+" T _stext\n") && !strings.Contains(kallsyms, fields[1]+" T _text\n") {
		t.Errorf("the kernel's line is %q", first)
	}
}
