package ident

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

func TestFunctionNamesLoseWhatABuildChanges(t *testing.T) {
	for _, c := range []struct {
		kind       resolve.Kind
		name, want string
	}{
		{resolve.KindKernel, "lookup.isra.0.constprop.12", "lookup.isra.constprop"},
		{resolve.KindUser, "run.llvm.8812734", "run.llvm"},
		{resolve.KindUser, "main.init.0", "main.init.0"},
		{resolve.KindTrampoline, "bpf_trampoline_6442453466[tcp_sendmsg]", "bpf_trampoline[tcp_sendmsg]"},
		{resolve.KindTrampoline, "bpf_trampoline_6442453466", "bpf_trampoline_6442453466"},
	} {
		if got := stableName(&resolve.Location{Object: &resolve.Object{Kind: c.kind}, Function: &resolve.Function{Name: c.name}}); got != c.want {
			t.Errorf("%s became %s, want %s", c.name, got, c.want)
		}
	}
}

func TestNamesakesStayApartUnlessTheirLabelsMerelyChanged(t *testing.T) {
	set := func(labels string) map[string]bool {
		set := map[string]bool{}
		for _, label := range strings.Fields(labels) {
			set[label] = true
		}
		return set
	}
	for _, c := range []struct{ old, current, apart string }{
		{"a", "a", ""}, {"a", "b", ""}, {"a b", "a b", "a b"}, {"a b", "a", "a b"}, {"", "a b", "a b"},
		{"a b", "a c", "a"}, {"a b", "c d", ""},
	} {
		if got := Match(set(c.old), set(c.current)); !maps.Equal(got, set(c.apart)) {
			t.Errorf("of %q and %q, %v stay apart, want %q", c.old, c.current, got, c.apart)
		}
	}
}

func TestProgramsAreLabelledByWhatDiffers(t *testing.T) {
	want := map[Program]string{
		{"alone", "tc", "01", "tc/ingress/lo"}:     "alone",
		{"read", "kprobe", "02", "kprobe/read"}:    "read (kprobe/read)",
		{"read", "kprobe", "02", "kretprobe/read"}: "read (kretprobe/read)",
		{"edited", "xdp", "03", "xdp/eth0"}:        "edited (03)",
		{"edited", "xdp", "04", "xdp/eth0"}:        "edited (04)",
	}
	if got := ProgramLabels(slices.Collect(maps.Keys(want))); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
