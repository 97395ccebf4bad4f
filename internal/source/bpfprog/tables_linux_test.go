package bpfprog

import (
	"os"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// kernelEnums returns the values of every enum in the running kernel's BTF. It
// uses this package's reader, which thus has to get past every kind of type.
func kernelEnums(t *testing.T) map[string]map[string]uint32 {
	t.Helper()
	data, err := os.ReadFile("/sys/kernel/btf/vmlinux")
	if err != nil {
		testenv.Missing(t, "needs the kernel's BTF: %v", err)
	}
	kernel, err := parseBTF(1, data)
	must(t, err)
	enums := map[string]map[string]uint32{}
	var last btfType
	for id := range kernel.index() {
		last = kernel.typeByID(uint32(id + 1))
		for i := 0; last.kind == kindEnum && i < last.members; i++ {
			values := enums[last.name]
			setIn(&values, kernel.str(kernel.u32(last.tail, 8*i)), kernel.u32(last.tail, 8*i+4))
			enums[last.name] = values
		}
	}
	if unread := len(last.tail) - btfTail[last.kind].fixed - btfTail[last.kind].member*last.members; unread != 0 {
		t.Errorf("%d bytes of the kernel's types were not read", unread)
	}
	return enums
}

func TestTablesKnowTheRunningKernel(t *testing.T) {
	enums := kernelEnums(t)
	for _, table := range []struct {
		enum, prefix string
		known        int
		name         func(uint32) string // nil where the names are not the kernel's
	}{
		{"bpf_prog_type", "BPF_PROG_TYPE_", len(progTypeNames), func(v uint32) string { return ProgType(v).KernelName() }},
		{"bpf_map_type", "BPF_MAP_TYPE_", len(mapTypeNames), func(v uint32) string { return MapType(v).String() }},
		{"bpf_attach_type", "BPF_", len(attachTypeNames), nil},
		{"bpf_link_type", "BPF_LINK_TYPE_", numLinkTypes, nil},
		{"", "BTF_KIND_", len(btfTail), nil},
	} {
		compared := 0
		for constant, value := range enums[table.enum] {
			name, ok := strings.CutPrefix(constant, table.prefix)
			if !ok {
				continue
			}
			compared++
			if int(value) >= table.known {
				t.Errorf("%s (%d) is not known", constant, value)
			} else if name = strings.ToLower(strings.TrimSuffix(name, "_DEPRECATED")); table.name != nil && table.name(value) != name {
				t.Errorf("%s is called %s", constant, table.name(value))
			}
		}
		if compared < 5 {
			t.Errorf("the kernel has only %d constants %s*", compared, table.prefix)
		}
	}
}
