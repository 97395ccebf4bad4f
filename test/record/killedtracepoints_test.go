//go:build linux

package record

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestPerfReadsKilledRecordingOfTracepoints(t *testing.T) {
	perfs := []string{testenv.Perf61(t), testenv.Perf612(t)}
	// Each recording patches the kernel's code, which a second emulated CPU may trip over.
	result := testenv.Guest{Kernel: "6.12", Arch: "amd64", CPUs: 1}.Run(t, `
		hits() { bpfprof script -i /out/$1 2>/dev/null | grep -c "sig: 0x00000017" || true; }
		record() {
			name=$1 signal=$2; shift 2
			bpfprof record -q -N -a -e syscalls:sys_enter_kill --filter 'sig == 23' -o /out/$name "$@" &
			until [ "$(hits $name)" -gt 0 ]; do kill -URG $$; sleep 1; done
			# The header covers a round before the next is written.
			before=$(hits $name)
			until [ "$(hits $name)" -gt "$before" ]; do kill -URG $$; sleep 1; done
			kill -$signal $!
			wait $! || true
		}
		record killed KILL
		record compressed KILL -z
		record finished TERM`)
	s := testenv.New(t)
	for _, name := range []string{"killed", "compressed", "finished"} {
		path := filepath.Join(result.Out, name)
		read(t, path).wantComplete(t, name == "finished")
		args := []string{"script", "-i", path, "-F", "trace:event,trace"}
		ours := s.Bpfprof(args...)
		for _, perf := range perfs {
			// perf reads as far as the header says, which may be a round short.
			if theirs := s.Output(perf, args...); !strings.Contains(theirs, "sig: 0x00000017") || !strings.HasPrefix(ours, theirs) {
				t.Errorf("%s: %s prints\n%s\nand bpfprof\n%s", name, perf, theirs, ours)
			}
			s.Output(perf, "report", "--stdio", "--header", "-i", path)
		}
	}
}
