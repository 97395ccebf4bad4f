//go:build linux

package record

import (
	"debug/elf"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// That package creates a BPF map when any command starts, even one that only reads a file.
func TestRlimitIsNotLinked(t *testing.T) {
	binary, err := elf.Open(testenv.Bpfprof(t))
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close()
	symbols, err := binary.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(symbol.Name, "github.com/cilium/ebpf/rlimit") {
			t.Fatalf("bpfprof has %s", symbol.Name)
		}
	}
}
