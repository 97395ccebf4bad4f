package cli

import (
	"slices"
	"strings"
)

// perfCommands has the commands of perf 6.12 that bpfprof may lack, each with the nearest way.
var perfCommands = map[string]string{
	"c2c":       "'bpfprof record -d' and 'bpfprof script -F addr' show data addresses",
	"check":     "'bpfprof doctor' says what works on this machine",
	"daemon":    "'bpfprof agent --dir DIR' keeps rotating recordings",
	"data":      "'bpfprof export' and 'bpfprof script --json' convert recordings",
	"ftrace":    "'bpfprof record -a -g' samples the kernel, and -e takes tracepoints",
	"inject":    "perf's reads bpfprof's recordings, and bpfprof reads what it writes",
	"iostat":    "'bpfprof stat -a -e' counts the uncore events that 'bpfprof list' shows",
	"kmem":      "'bpfprof record -a -g -e kmem:kmalloc' shows who allocates",
	"kvm":       "'bpfprof record -a -e kvm:kvm_exit' samples exits; run bpfprof in the guest for its code",
	"kwork":     "'bpfprof record -a -e irq:*,workqueue:*' records the same tracepoints",
	"lock":      "'bpfprof record -a -g -e lock:contention_begin' shows who waits for kernel locks",
	"mem":       "'bpfprof record -d -W' and 'bpfprof script -F addr' show data addresses",
	"probe":     "add the probe with perf or tracefs, and give its tracepoint to 'bpfprof record -e'",
	"sched":     "'bpfprof record -a -g -e sched:sched_switch' shows where threads block",
	"test":      "'bpfprof doctor' and 'bpfprof demo' try this machine",
	"timechart": "'bpfprof export -o FILE.html' has a timeline",
	"trace":     "'bpfprof record -e syscalls:*' and 'bpfprof script' list system calls, and 'bpfprof stat' counts them",
}

// A nearestWay is what to do instead of some flags of perf. It is told only while bpfprof lacks them.
type nearestWay struct{ commands, flags, way string }

const (
	notNeeded      = "leave it out: "
	hardwareTraces = "'perf inject --itrace' turns a hardware trace into samples, which bpfprof reads"
)

var nearestWays = []nearestWay{
	{"annotate report script top", "--addr2line --objdump", notNeeded + "bpfprof runs no other program"},
	{"annotate report script top", "--demangle-kernel", "names are demangled unless --no-demangle is given"},
	{"annotate diff report", "-m --modules", notNeeded + "modules are named by default"},
	{"annotate report script", "--itrace --insn-trace --call-trace --call-ret-trace --xed", hardwareTraces},
	{"annotate diff report script", "-D --dump-raw-trace --dump-unsorted-raw-trace", "'bpfprof report -D' prints each record"},
	{"annotate", "--skip-missing --skip-empty", notNeeded + "code that cannot be listed is passed over"},
	{"buildid-cache", "-k --kcore", "'bpfprof record --kcore' saves the sampled kernel code"},
	{"buildid-cache", "--debuginfod", "set DEBUGINFOD_URLS, which every reading command obeys"},
	{"diff", "-c --compute -p --period -F --formula -t --field-separator -o --order", "--json and --csv have both sides' figures"},
	{"list", "-o --output", "redirect standard output"},
	{"record", "--aio --affinity --threads --mmap-flush --num-thread-synthesize --proc-map-timeout", notNeeded + "if samples are lost, raise -m or lower -F"},
	{"record", "--buildid-all --sample-identifier --timestamp-boundary", notNeeded + "recordings have what their readers need"},
	{"record", "--debuginfod --vmlinux", "symbols are found when the recording is read; give 'bpfprof report' -k or DEBUGINFOD_URLS"},
	{"record", "-n --no-samples --running-time", "'bpfprof stat' counts without sampling"},
	{"record", "--per-thread", "-t samples single threads, and -i leaves out their children"},
	{"record", "--no-buffering", "'-o -' writes several times a second"},
	{"record top", "-r --realtime", "run it under chrt"},
	{"report top", "--branch-history --branch-stack --branch-any --branch-filter --total-cycles -b -j", "'bpfprof script -F brstack' prints the branches of a recording"},
	{"report", "--mem-mode", "'bpfprof script -F addr' prints the data addresses"},
	{"report", "-T --threads", "--sort tid has a row for each thread"},
	{"report", "--socket-filter", "--cpu takes the socket's CPUs"},
	{"report script top", "--switch-on --switch-off --show-on-off-events", "--time picks a stretch of a recording"},
	{"script", "-s --script -g --gen-script -l --list --dlfilter --dlarg --list-dlfilters", "--json prints a sample on each line, for a script in any language"},
	{"script", "--per-event-dump", "--json names the event on each line"},
	{"stat", "--per-cache --per-cluster --per-core --per-die --per-node --per-socket --percore-show-thread --no-merge", "-A prints each CPU's counts, and -C picks CPUs"},
	{"stat", "--per-thread", "-t counts for one thread"},
	{"stat", "-M --metrics --metric-only --topdown --td-level -T --transaction --smi-cost", "there are no vendors' metrics; name their events with -e"},
	{"stat", "--pre --post -S --sync", "run such commands around bpfprof, in a loop instead of -r"},
	{"stat", "--control", "-D starts the count later, and --timeout ends it"},
	{"stat", "--cputype", "name the PMU in -e, as in cpu_core/cycles/"},
	{"stat", "--summary", "run it without -I for the totals"},
	{"stat", "--quiet", "give -o /dev/null"},
	{"stat", "--bpf-counters --bpf-attr-map", notNeeded + "the counts are the same"},
}

// nearestTo returns what to do instead of giving a command one of perf's flags.
func nearestTo(command, flag string) string {
	for _, near := range nearestWays {
		if slices.Contains(strings.Fields(near.commands), command) && slices.Contains(strings.Fields(near.flags), flag) {
			return near.way
		}
	}
	switch {
	case flag == "-v" || flag == "--verbose":
		return notNeeded + "what goes wrong is said anyway"
	case command == "record":
		return "record with perf, whose files bpfprof reads"
	case command == "stat" || command == "top" || command == "list":
		return "use perf " + command + " for it"
	}
	return "use perf for it, which reads bpfprof's recordings"
}
