//go:build linux

package main

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/workload/programs"
	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
)

func TestBriefProgramsAreDistinct(t *testing.T) {
	testenv.NeedBPF(t)
	loads := programs.ParseLoaded(testenv.New(t).Output(testenv.Workload(t), "brief", "-n", "20"))
	tags := map[string]bool{}
	for _, l := range loads {
		tags[l.Tag] = true
	}
	if len(tags) != 20 || loads[19].Program != "brief_19" || len(loads[19].Addrs) != 1 {
		t.Errorf("want 20 tags, names and addresses, got %+v", loads)
	}
}

func TestBigExceedsARecord(t *testing.T) {
	testenv.NeedBPF(t)
	const record = 1 << 16
	w := testenv.New(t).StartWorkload("big", "-wait", "-runs", "1", "-linger")
	w.Release()
	w.Await(programs.Done)
	big := w.Loaded()[0]
	if big.Sizes[0] <= record {
		t.Errorf("the JIT image has only %d bytes", big.Sizes[0])
	}
	p := must(ebpf.NewProgramFromID(ebpf.ProgramID(big.ID)))(t)
	defer p.Close()
	id, _ := must(p.Info())(t).BTFID()
	handle := must(btf.NewHandleFromID(id))(t)
	defer handle.Close()
	var wide *btf.Struct
	if err := must(handle.Spec(nil))(t).TypeByName("wide", &wide); err != nil {
		t.Fatal(err)
	}
	if size := len(wide.Members) * len(wide.Members[0].Name); size <= record {
		t.Errorf("the BTF has only %d bytes of member names", size)
	}
}

func TestAttachRefusesOutsideAGuest(t *testing.T) {
	r := testenv.New(t).Run(testenv.Workload(t), "attach")
	if r.Status != 1 || !strings.Contains(r.Stderr, "guest-run") {
		t.Errorf("got %+v", r)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}
