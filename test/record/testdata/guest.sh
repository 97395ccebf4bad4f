#!/bin/sh
# The arguments are the hooks to attach to.
. /work/steps.sh

step doctor bpfprof doctor
step list bpfprof list

# Programs that are attached during the recording, with modules, trampolines and run statistics.
# The recorder looks for attach points once a second.
record attached -a -g --kcore --bpf-stats -- workload attach -for 2500ms "$@"
step stats-after cat /proc/sys/kernel/bpf_stats_enabled

# The same, attached before, in a cgroup, while CPU 1 goes away and comes back.
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/hooks
sh -c 'echo 0 >/sys/fs/cgroup/hooks/cgroup.procs; exec workload attach -for 0 "$@"' - "$@" >before.loaded &
hooks=$!
await ready before.loaded
record before -G hooks --all-cgroups -g -- $meanwhile 3s
kill $hooks
wait $hooks 2>/dev/null

echo 0 >/sys/devices/system/cpu/cpu1/online
# The recorder has a thread for each CPU, which shows when it has noticed. It samples a little later.
record hotplug -a -e cpu-clock,sched:sched_process_exec -- sh -c '
	watcher() { grep -l "Cpus_allowed_list:.1$" /proc/$PPID/task/*/status 2>/dev/null; }
	for round in new again; do
		old=$(watcher)
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
		until now=$(watcher) && [ "$now" != "$old" ]; do sleep 0.2; done
	done
	until bpfprof script -i hotplug.data -F event,trace 2>/dev/null | grep -q filename=/work/workload; do
		taskset 2 workload spin -for 1ms
	done
	taskset 2 $one'

step tracepoint bpfprof record -N -o tracepoint.data -e syscalls:sys_enter_kill --filter 'sig == 0' -e kmem:kmalloc -- \
	sh -c 'kill -0 $$; kill -0 $$; kill -CONT $$; kill -0 $$; /bin/true'

record_as_nobody paranoid3 -g -- true
as_nobody doctor-nobody bpfprof doctor
setting kernel/perf_event_paranoid 2
record_as_nobody paranoid2 -g -- workload spin -for 200ms
record_as_nobody paranoid2-all -a -- true
setting kernel/perf_event_paranoid 1
record_as_nobody paranoid1 -g -- workload spin -for 200ms
setting kernel/perf_event_paranoid 0
workload brief -n 1 -life 1h >steady.loaded &
steady=$!
await ready steady.loaded
record_as_nobody paranoid0 -a -- $meanwhile 300ms
setting net/core/bpf_jit_kallsyms 0
record nokallsyms -u root -- $meanwhile 300ms
setting net/core/bpf_jit_kallsyms 1
mkdir /tmp/small && mount -t tmpfs -o size=64k tmpfs /tmp/small
step full bpfprof record -N -F 1000 -g -o /tmp/small/full.data -p $steady
cp /tmp/small/full.data .
kill $steady

setting kernel/kptr_restrict 2
record kptr -g -- $one
setting kernel/kptr_restrict 0
setting net/core/bpf_jit_harden 2
record harden -- $one
setting net/core/bpf_jit_harden 0
if setting net/core/bpf_jit_enable 0 2>/dev/null; then
	record nojit -- workload brief -n 1 -life 40ms
	setting net/core/bpf_jit_enable 1
fi
step container unshare -p -f -m sh -c 'mount -t proc proc /proc; bpfprof record -N -e cpu-clock:u -o container.data -a -- true'
setting kernel/perf_cpu_time_max_percent 99
setting kernel/perf_event_max_sample_rate 1000
step throttled bpfprof record -N -e cpu-clock -F 5000 -o throttled.data -- \
	sh -c 'echo 100 >/proc/sys/kernel/perf_event_max_sample_rate; workload spin -for 300ms'

# Lockdown cannot be undone.
mount -t securityfs securityfs /sys/kernel/security
echo confidentiality >/sys/kernel/security/lockdown
record lockdown --kcore -e cpu-clock:u -- true
step doctor-lockdown bpfprof doctor
