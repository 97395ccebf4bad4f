package benchcmd

import (
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
	"github.com/bpfprof/bpfprof/test/benchcmd/programs"
)

// The stub, the test run and the verifier's log all differ between kernels.
func TestOnEveryKernel(t *testing.T) {
	testenv.NeedAllGuests(t)
	objects := []string{programs.Compile(t, "packets"), programs.Compile(t, "types"), programs.Compile(t, "metadata")}
	for _, guest := range testenv.AllGuests {
		t.Run(guest.String(), func(t *testing.T) {
			guest.Files = objects
			out := guest.Run(t, `
				bench() { bpfprof bench --json --duration 1ms "$@"; }
				bench packets.o --prog tc_ttl,tc_grow,xdp_encap,xdp_trim,socket_length >/out/packets
				bench metadata.o metadata.o >/out/metadata
				bench types.o --prog cgroup,tunnel,dissect,steer,raw,unnamed_type,traced >/out/types`)
			parse(t, out.File("packets")).wantReturns(t, returnsOnTheOriginal)
			metadata := parse(t, out.File("metadata"))
			metadata.wantReturns(t, map[string]string{"xdp_tag": "XDP_PASS", "tc_tunnel": "TC_ACT_OK"})
			if p := metadata.program(t, "xdp_tag"); p.OneByOne != "" {
				t.Errorf("the stub was not used: %s", p.OneByOne)
			}
			types := parse(t, out.File("types"))
			for _, p := range types.Programs {
				if p.NotRun == "" {
					types.wantReturns(t, map[string]string{p.Name: returnsByType[p.Name]})
				}
				if p.Old.Verified == 0 {
					t.Errorf("%s has no verifier figures", p.Name)
				}
			}
		})
	}
}
