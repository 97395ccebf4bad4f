# Records the scenes that bill_test.go judges, into /out. It runs in a guest with one CPU
# whose clock counts instructions. $1 is the file offset of the workload's main.probed.
probed=$1
tracing=/sys/kernel/tracing
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent

# start NAME ARG... runs the workload until it is ready, and stops it there.
start() {
	name=$1
	shift
	workload "$@" >"/out/$name.lines" &
	pid=$!
	until grep -qs ready "/out/$name.lines"; do sleep 0.01 && kill -0 $pid || exit; done
	kill -STOP $pid
	echo $pid >"/out/$name.pid"
	cast="$cast $pid"
}

# record NAME SECONDS FLAG... lets the cast run, and samples its main threads.
record() {
	name=$1 seconds=$2
	shift 2
	bpfprof record -q -t "$(echo $cast | tr " " ,)" -c 50021 -o "/out/$name.data" "$@" -- sh -c "kill -CONT $cast; sleep $seconds; kill -STOP $cast" || exit
}

# finish ends the cast, and waits for the kernel to drop its programs.
finish() {
	kill -KILL $cast
	wait
	sleep 0.5
	cast=
}

# Classic filters, and probes of ftrace's beside BPF programs of the same kinds that nothing triggers.
start idle empty -for 0 kprobe-idle kretprobe-idle uprobe-idle idle-tracepoint
idle=$cast cast=
start seccomp seccomp -for 0
start classic classic -for 0
start trigger trigger -for 0 kprobe uprobe net-tracepoint
getpgid=$(grep -Eom1 '__(x64|arm64)_sys_getpgid$' /proc/kallsyms)
printf 'p:other/entry %s\nr:other/return %s\n' "$getpgid" "$getpgid" >$tracing/kprobe_events
echo "p:other/user /work/workload:$probed" >$tracing/uprobe_events
echo 1 | tee $tracing/events/other/enable $tracing/events/net/netif_receive_skb/enable >/dev/null
record others 0.1 -g
record flat-others 0.05
echo 0 >$tracing/events/enable
cast="$cast $idle"
finish

# Not before now, because the first load of all also pays for reading the kernel's BTF.
bpfprof record -q -g -c 50021 -o /out/verify.data -- workload verify -n 1000 >/dev/null

start hooks empty -for 0 -try uprobe uretprobe uprobe-idle uprobe-multi kprobe kprobe kretprobe kprobe-idle kretprobe-idle \
	kprobe-multi fentry fexit lsm tracepoint syscall syscall-exit raw-tracepoint btf-tracepoint net-tracepoint idle-tracepoint xdp cgroup tc
record flat-hooks 0.05
start bystander spin -for 0
renice 8 $pid
record hooks 0.3 -g
