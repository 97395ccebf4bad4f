#!/bin/sh
# Runs each main command on a real BPF program.
. /work/steps.sh

# Before Linux 5.11, rings could count against this loader's limit.
record memlock -a -- sh -c 'ulimit -l 64; $one'
ulimit -l unlimited

record known -g -- workload known -for 1s
step report bpfprof report -i known.data --sort prog
step annotate bpfprof annotate -i known.data --stdio known
step demo bpfprof demo
record waits --off-cpu -- waits
record all-waits -a --off-cpu -- waits

workload known -for 0 >known.loaded &
known=$!
await ready known.loaded
step top bpfprof top --json -F 500 -d 1 --iterations 2
kill $known

if [ -d /sys/kernel/sched_ext ]; then
	record scheduler -a -g --bpf-stats -- scheduler /work/scheduler.bpf.o \
		sh -c 'cat /sys/kernel/sched_ext/root/ops; i=0; while [ $((i += 1)) -le 300 ]; do (:); done; sleep 2'
	step scheduler-report bpfprof report -i scheduler.data --sort prog
	step scheduler-annotate bpfprof annotate -i scheduler.data --stdio fifo_init_task
fi
