//go:build linux

package top_test

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestSortByCgroup(t *testing.T) {
	result := testenv.Guest{Kernel: "6.12", Arch: "amd64"}.Run(t, `
		mkdir /sys/fs/cgroup/busy
		echo +pids >/sys/fs/cgroup/cgroup.subtree_control
		mkfifo started
		sh -c 'echo $$ >/sys/fs/cgroup/busy/cgroup.procs; exec workload spin -for 0' >started &
		read ready <started
		bpfprof top --sort cgroup,sym --json -d 1 --iterations 3 >/out/top
		kill $!`)
	const row = `"cgroup":"/busy","symbol":"main.spin"`
	if got := result.File("top"); !strings.Contains(got, row) {
		t.Errorf("no %s in:\n%.2000s", row, got)
	}
}
