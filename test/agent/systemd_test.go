package agent

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

// systemd must be process 1 and needs a root that it can pivot from, so it gets a pid
// namespace and a copy of the guest's files. The unit gains only a file for its log.
const underSystemd = `set -e
mkdir /r && mount -t tmpfs -o mode=755 tmpfs /r
cp -a /bin /lib /lib64 /usr /etc /work /r
cd /r
units=etc/systemd/system
mkdir -p proc sys dev run tmp out var/lib var/tmp usr/bin etc/default $units/bpfprof-agent.service.d
for dir in proc sys dev out; do mount --rbind /$dir $dir; done
cp work/bpfprof usr/bin
cp work/bpfprof-agent.service $units
echo '[Unit]' | tee $units/sysinit.target >$units/basic.target
printf '%s\n' [Service] StandardOutput=append:/out/log >$units/bpfprof-agent.service.d/log.conf
echo 'BPFPROF_AGENT_FLAGS=--dir /var/lib/bpfprof -z --metrics 127.0.0.1:9464 --bpf-stats -F 49' >etc/default/bpfprof-agent
printf '%s\n' [Unit] Wants=bpfprof-agent.service After=bpfprof-agent.service SuccessAction=exit-force FailureAction=exit-force \
	[Service] Type=oneshot 'ExecStart=/bin/sh -e /check' StandardOutput=append:/out/check >$units/check.service
cat >check <<'END'
export PATH=/work:/bin
await() {
	until wget -qO /out/metrics http://127.0.0.1:9464/metrics && grep -q "$1" /out/metrics; do pidof bpfprof; sleep 1; done
}
await bpfprof_info
workload known -for 0 &
await 'cpu_seconds_total{program="known"}'
await 'runs_total{program="known"}'
kill $!
cat /proc/$(pidof bpfprof)/status
systemctl stop bpfprof-agent
systemctl show -p Result bpfprof-agent
for file in /var/lib/bpfprof/*; do bpfprof report -f -i $file --stdio --sort srcline -g none; done
END
unshare -m -p -f sh -c 'mount --move /r /; mount -t proc proc proc; container=other exec chroot . /work/systemd --system --unit=check.service' || true
`

func TestSystemdRunsTheUnit(t *testing.T) {
	testenv.NeedAllGuests(t)
	guest := testenv.Guest{Kernel: "6.12", Arch: "amd64"}
	guest.Need(t)
	guest.Files = []string{testenv.Tool(t, "systemd"), testenv.Tool(t, "systemctl"), testenv.Root(t, "packaging", "bpfprof-agent.service")}
	r := guest.Run(t, underSystemd)
	outcome := r.File("log") + r.File("check") + r.File("metrics")
	for _, want := range []string{"stopped: ", "Seccomp:\t2", "Result=success", "known.bpf.c:", `bpfprof_bpf_map_memory_bytes{map="`} {
		if !strings.Contains(outcome, want) {
			t.Errorf("%q is missing from:\n%s", want, outcome)
		}
	}
	if strings.Contains(outcome, "Uid:\t0\t") || strings.Contains(r.File("log"), "CAP_") {
		t.Errorf("the agent runs as root, or lacks a privilege:\n%s", outcome)
	}
}
