//go:build linux

package record

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestLoaderOutsideTheTargetIsNamed(t *testing.T) {
	s := bpfSandbox(t)
	loader := s.StartWorkload("known", "-wait", "-runs", "1", "-linger")
	b := prepare(t, s, s.StartWorkload("spin", "-for", "0")).start()
	b.await("samples", func(r *recording) bool { return len(r.samples) > 0 })
	loader.Release()
	b.end(syscall.SIGINT)
	loads := read(t, b.path).session.Loads()
	i := slices.IndexFunc(loads, func(l *resolve.Load) bool { return l.ID == loader.Loaded()[0].ID })
	if i < 0 {
		t.Fatal("the recording lacks the load")
	}
	if got := loads[i].Loader; got == nil || int(got.PID) != loader.PID || got.Comm != "workload" {
		t.Errorf("the loader is %+v, want workload(%d)", got, loader.PID)
	}
}

func TestOtherUsersCodeWithoutPtraceIsExplained(t *testing.T) {
	result := testenv.Guest{Kernel: "6.12", Arch: "amd64", Files: []string{testenv.Tool(t, "setpriv")}}.Run(t, `
		mkfifo started
		./setpriv --reuid 1000 sh -c 'echo; exec sleep 1000' >started &
		read line <started
		./setpriv --bounding-set -sys_ptrace bpfprof record -N -a -- sleep 1 2>/out/record
		./setpriv --bounding-set -sys_ptrace bpfprof doctor >/out/doctor
		bpfprof report --stdio >/dev/null 2>/out/report
		bpfprof record -N -a -- true 2>/out/root`)
	for _, name := range []string{"record", "report"} {
		wantOnce(t, result.File(name), "user code has no names in", "CAP_SYS_PTRACE: missing", "--cap-add SYS_PTRACE")
	}
	wantOnce(t, result.File("doctor"), "WARN  CAP_SYS_PTRACE")
	if notes := result.File("root"); strings.Contains(notes, "no names") {
		t.Errorf("with the capability: %s", notes)
	}
}
