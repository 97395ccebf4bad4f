package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

const differencesPage = "docs/perf-differences.md lists what differs from perf"

// lackedCommand explains a command of perf that bpfprof does not have, and is
// nil for any other word.
func lackedCommand(parent *cobra.Command, name string) error {
	switch {
	case parent.HasParent():
	case slices.Contains(strings.Fields(linuxCommands), name):
		return fmt.Errorf("%s works only on Linux; this build reads recordings", name)
	case perfCommands[name] != "":
		return fmt.Errorf("%s is a perf command that bpfprof lacks; %s\n%s", name, perfCommands[name], differencesPage)
	}
	return nil
}

func unknownFlag(cmd *cobra.Command, flag string) error {
	if perfHasFlag(cmd, flag) {
		return fmt.Errorf("%s is a flag of perf %s that bpfprof lacks; %s\n%s", flag, cmd.Name(), nearestTo(cmd.Name(), flag), differencesPage)
	}
	return fmt.Errorf("unknown flag %s; see '%s --help'", flag, cmd.CommandPath())
}

func perfHasFlag(cmd *cobra.Command, flag string) bool {
	known := strings.Fields(perfFlags[cmd.Name()])
	return slices.Contains(known, flag) || slices.Contains(known, strings.Replace(flag, "--no-", "--", 1))
}

const linuxCommands = "agent doctor list record stat top"

// perfFlags lists the flags of perf 6.12.
var perfFlags = map[string]string{
	"annotate": `-C -D -M -P -d -f -i -k -l -m -n -q -s -v --addr2line --asm-raw --cpu --data-type --demangle
		--demangle-kernel --disassembler-style --dsos --dump-raw-trace --force --full-paths --group
		--ignore-vmlinux --input --insn-stat --itrace --modules --objdump --percent-limit --percent-type
		--prefix --prefix-strip --print-line --quiet --show-nr-samples --show-total-period --skip-empty
		--skip-missing --source --stdio --stdio-color --stdio2 --symbol --symfs --tui --type-stat --verbose
		--vmlinux`,
	"buildid-cache": `-M -P -a -f -k -l -p -r -u -v --add --debuginfod --force --kcore --list --missing --purge --purge-all
		--remove --target-ns --update --verbose`,
	"kallsyms":     `-v --verbose`,
	"buildid-list": `-H -f -i -k -m -v --force --input --kernel --kernel-maps --verbose --with-hits`,
	"config":       `-l --list --system --user`,
	"diff": `-C -D -F -S -b -c -d -f -m -o -p -q -s -t -v --baseline-only --comms --compute --cpu --cycles-hist
		--dsos --dump-raw-trace --field-separator --force --formula --kallsyms --modules --order
		--percentage --period --pid --quiet --sort --stream --symbols --symfs --tid --time --verbose`,
	"evlist": `-F -f -g -i -v --force --freq --group --input --trace-fields --verbose`,
	"list":   `-d -j -o -v --debug --deprecated --desc --details --json --long-desc --output --unit`,
	"record": `-B -C -D -F -G -I -N -P -R -S -T -W -a -b -c -d -e -g -i -j -k -m -n -o -p -q -r -s -t -u -v -z
		--affinity --aio --all-cgroups --all-cpus --all-kernel --all-user --aux-sample --branch-any
		--branch-filter --buildid-all --buildid-mmap --call-graph --cgroup --clockid --code-page-size
		--compression-level --control --count --cpu --data --data-page-size --debuginfod --delay --dry-run
		--event --exclude-perf --filter --freq --intr-regs --kcore --kernel-callchains --max-size
		--mmap-flush --mmap-pages --namespaces --no-bpf-event --no-buffering --no-buildid --no-buildid-cache
		--no-inherit --no-samples --num-thread-synthesize --off-cpu --output --overwrite --per-thread
		--period --phys-data --pid --proc-map-timeout --quiet --raw-samples --realtime --running-time
		--sample-cpu --sample-identifier --setup-filter --snapshot --stat --strict-freq --switch-events
		--switch-max-files --switch-output --switch-output-event --synth --tail-synthesize --threads --tid
		--timestamp --timestamp-boundary --timestamp-filename --transaction --uid --user-callchains
		--user-regs --verbose --vmlinux --weight`,
	"report": `-C -D -F -G -H -I -M -S -T -U -b -c -d -f -g -i -k -m -n -p -q -s -t -v -w -x --addr2line --asm-raw
		--branch-history --branch-stack --call-graph --children --column-widths --comms --cpu --demangle
		--demangle-kernel --disable-order --disassembler-style --dsos --dump-raw-trace --exclude-other
		--field-separator --fields --force --full-source-path --group --group-sort-idx --header
		--header-only --hide-unresolved --hierarchy --ignore-callees --ignore-vmlinux --inline --input
		--inverted --itrace --kallsyms --max-stack --mem-mode --mmaps --modules --ns --objdump --parent
		--percent-limit --percent-type --percentage --pid --prefix --prefix-strip --pretty --quiet
		--raw-trace --samples --show-cpu-utilization --show-info --show-nr-samples --show-on-off-events
		--show-ref-call-graph --show-total-period --skip-empty --socket-filter --sort --source --stats
		--stdio --stdio-color --stitch-lbr --switch-off --switch-on --symbol-filter --symbols --symfs
		--tasks --threads --tid --time --time-quantum --total-cycles --tui --verbose --vmlinux`,
	"script": `-C -D -F -G -I -L -S -a -c -d -f -g -i -k -l -s -v --Latency --addr-range --addr2line --all-cpus
		--call-ret-trace --call-trace --comms --cpu --debug-mode --deltatime --demangle --demangle-kernel
		--dlarg --dlfilter --dsos --dump-raw-trace --dump-unsorted-raw-trace --fields --force
		--full-source-path --gen-script --graph-function --guest-code --guestkallsyms --guestmodules
		--guestmount --guestvmlinux --header --header-only --hide-call-graph --inline --input --insn-trace
		--itrace --kallsyms --list --list-dlfilters --max-blocks --max-stack --ns --per-event-dump --pid
		--reltime --script --show-bpf-events --show-cgroup-events --show-info --show-kernel-path
		--show-lost-events --show-mmap-events --show-namespace-events --show-on-off-events
		--show-round-events --show-switch-events --show-task-events --show-text-poke-events --stitch-lbr
		--stop-bt --switch-off --switch-on --symbols --symfs --tid --time --verbose --vmlinux --xed`,
	"stat": `-A -B -C -D -G -I -M -S -T -a -b -d -e -i -j -n -o -p -r -t -v -x --all-cpus --all-kernel --all-user --append
		--big-num --bpf-attr-map --bpf-counters --bpf-prog --cgroup --control --cpu --cputype --delay --detailed --event
		--field-separator --filter --for-each-cgroup --hybrid-merge --interval-clear --interval-count --interval-print
		--iostat --json-output --log-fd --metric-no-group --metric-no-merge --metric-no-threshold --metric-only
		--metrics --no-aggr --no-csv-summary --no-inherit --no-merge --null --output --per-cache --per-cluster
		--per-core --per-die --per-node --per-socket --per-thread --percore-show-thread --pid --post --pre --quiet
		--record-tpebs --repeat --scale --smi-cost --summary --sync --table --td-level --tid --timeout --topdown
		--transaction --verbose`,
	"top": `-C -D -E -F -G -H -K -M -U -a -b -c -d -e -f -g -i -j -k -m -n -p -r -s -t -u -v -w -z --addr2line
		--all-cgroups --all-cpus --asm-raw --branch-any --branch-filter --branch-history --call-graph
		--cgroup --children --column-widths --comms --count --count-filter --cpu --delay --demangle-kernel
		--disassembler-style --dsos --dump-symtab --entries --event --fields --filter --force --freq
		--group-sort-idx --hide_kernel_symbols --hide_user_symbols --hierarchy --ignore-callees
		--ignore-vmlinux --kallsyms --max-stack --mmap-pages --namespaces --no-bpf-event --no-inherit
		--num-thread-synthesize --objdump --overwrite --percent-limit --percentage --pid --prefix
		--prefix-strip --proc-map-timeout --raw-trace --realtime --show-nr-samples --show-on-off-events
		--show-total-period --sort --source --stdio --stitch-lbr --switch-off --switch-on --sym-annotate
		--symbols --tid --tui --uid --verbose --vmlinux --zero`,
}
