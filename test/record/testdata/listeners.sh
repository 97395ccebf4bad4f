#!/bin/sh
# Runs bpfprof beside perf, on a kernel whose listeners share record headers. /mnt is a disk
# of major number 254, with the program waits on it.
. /work/steps.sh
loads='workload brief -n 40 -life 10ms'
# A ring of 4 pages wraps, so that whatever follows a record is not zero.

# perf beside us.
record beside-perf -a -- sh -c '. /work/steps.sh
	step perf-app perf record -N -o perf-app.data /mnt/waits pingpong 200
	step perf-loads perf record -N -F 1000 -e cpu-clock,task-clock -m 4 -o perf-loads.data '"$loads"

# We, and an older perf, beside newer listeners.
newer="perf record -a -N -B --buildid-mmap -e dummy -o /tmp/newer.data -- sh -c"
record older -a -- bpfprof record -N -a -F 10 -o /tmp/newer.data -- $newer "$loads; /mnt/waits pingpong 3000"
step older-perf perf record -N -B -a -F 500 -e cpu-clock,task-clock -o older-perf.data -- $newer "$loads; /mnt/waits pingpong 3000"
record command -g -- $one

# The recorder stays out of its own recording.
step quiet bpfprof record -F 500 -o quiet.data -a -g -- sleep 1

step namespace /work/unshare --fork -T --monotonic 86400 --boottime 172800 bpfprof record -N -F 500 -o namespace.data -- $one
step date date +%s

mkdir /sys/fs/cgroup/plain
record cgroups --all-cgroups -- true

setting kernel/perf_event_paranoid 2
record_as_nobody off-cpu-nobody --off-cpu -- true
