# What the guests' scripts share. They run as root in a throw-away guest, and each step
# leaves NAME.data, NAME.out, NAME.err and NAME.status in /out, for a Go test to judge.
cd /out || exit
chmod 777 /out /tmp
export one='workload brief -n 1 -life 300ms'
# Unlike sleep, this takes longer when the host is busy, as the process that is watched must.
meanwhile='workload spin -for'

step() {
	name=$1
	shift
	read -r now _ </proc/uptime && echo "$name, at $now s" >&2 # tells where a guest hangs
	"$@" >"$name.out" 2>"$name.err"
	echo $? >"$name.status"
}
record() { name=$1; shift; step "$name" bpfprof record -N -F 500 -o "$name.data" "$@"; }
as_nobody() { name=$1; shift; step "$name" su nobody -c "PATH=$PATH $*"; }
record_as_nobody() { name=$1; shift; as_nobody "$name" bpfprof record -N -F 500 -o "$name.data" "$@"; }
await() { until grep -q "$1" "$2" 2>/dev/null; do sleep 0.05; done; }
setting() { echo "$2" >"/proc/sys/$1"; }

# An emulated CPU takes so long over a sample that the kernel would lower the rate.
setting kernel/perf_cpu_time_max_percent 0
