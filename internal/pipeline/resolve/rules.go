package resolve

import "strings"

// hookSet is a set of the kinds of hook.
type hookSet uint32

// The kinds of hook.
const (
	kprobeHook hookSet = 1 << iota
	kretprobeHook
	uprobeHook
	uretprobeHook
	trampolineHook
	tracepointHook
	rawTracepointHook
	syscallEnterHook // the tracepoints of single system calls
	syscallExitHook
	// slowSyscallHook is the slow path that all system calls take while any of them is traced.
	slowSyscallHook
	tcIngressHook
	tcEgressHook
	xdpHook
	cgroupSKBHook
	cgroupSockHook
	cgroupSockAddrHook
	cgroupSockoptHook
	cgroupDeviceHook
	cgroupSysctlHook
	sockOpsHook
	netfilterHook
	flowDissectorHook
	perfEventHook
	hookLimit

	kprobeHooks     = kprobeHook | kretprobeHook
	uprobeHooks     = uprobeHook | uretprobeHook
	syscallHooks    = syscallEnterHook | syscallExitHook
	tracepointHooks = tracepointHook | rawTracepointHook
	tcHooks         = tcIngressHook | tcEgressHook
	cgroupHooks     = cgroupSKBHook | cgroupSockHook | cgroupSockAddrHook | cgroupSockoptHook | cgroupDeviceHook | cgroupSysctlHook | sockOpsHook
	// eventHooks run their programs through a perf event, which need not have any.
	eventHooks = kprobeHooks | uprobeHooks | tracepointHook | syscallHooks
)

// role is what a kernel function is to BPF.
type role uint8

const (
	noRole role = iota
	// hookCode leads to programs. It may call other work too, so only its own code and its glue count.
	hookCode
	// hookTree leads to programs, and all that it calls counts.
	hookTree
	// hookCaller costs nothing, but tells which kind of hook it called.
	hookCaller
	// glue is small and calls nothing of weight. It belongs to whatever called it.
	glue
	// otherWork is reached through a hook, but is not there for the sake of a program.
	otherWork
	// otherProbe is otherWork that shows a probe or classifier which is not BPF's.
	otherProbe
	lock
	interpreter
	// socketFilterCaller runs a socket's filter, which may be a classic one, among other things.
	socketFilterCaller
	// seccompCaller does nothing but run a thread's filters.
	seccompCaller
	// loader loads a program, and verifier is its part that may reject one.
	loader
	verifier
	// afterLoad is what loader does once it has announced the program.
	afterLoad
)

// rule gives some kernel functions a role.
type rule struct {
	role role
	// hooks are the kinds that the functions serve.
	hooks hookSet
	// onlyBPF says that they run for nothing but BPF programs.
	onlyBPF bool
	// returns says that they run once the probed function has left the stack.
	returns bool
	// trap says that they serve any breakpoint, so that only its address shows a probe.
	trap bool
	// target is the tracepoint or function that they serve. A * stands for what that of names matched.
	target string
	// byClass says that target may be that of a class of tracepoints, and of none of its members.
	byClass bool
	// names are separated by spaces. A * at the end matches any rest.
	names string
}

// rules has the kernel functions that bear on the cost of BPF, on x86-64 and arm64,
// from Linux 5.10 on. A whole name comes before a pattern.
var rules = []rule{
	// Trampolines. Their own code is generated, and has a record.
	{role: hookTree, hooks: trampolineHook, onlyBPF: true, names: "__bpf_prog_enter* __bpf_prog_exit* __bpf_tramp_enter __bpf_tramp_exit"},
	{role: hookCode, hooks: trampolineHook, target: "*", names: "bpf_lsm_*"},
	{role: hookCode, hooks: trampolineHook | kprobeHooks, names: "ftrace_trampoline ftrace_caller* ftrace_call ftrace_regs_call* ftrace_common"},
	{role: hookTree, hooks: trampolineHook | kprobeHooks, names: "ftrace_ops_list_func arch_ftrace_ops_list_func ftrace_ops_assist_func call_direct_funcs"},

	// Kernel probes.
	{role: hookTree, hooks: kprobeHooks, names: "kprobe_ftrace_handler kprobe_int3_handler kprobe_debug_handler optimized_callback opt_pre_handler " +
		"aggr_pre_handler kprobe_breakpoint_handler kprobe_breakpoint_ss_handler kprobe_brk_handler kprobe_ss_brk_handler " +
		"fprobe_handler fprobe_kprobe_handler fprobe_ftrace_entry fprobe_fgraph_entry fprobe_entry"},
	{role: hookCode, hooks: kprobeHooks, names: "get_kprobe kprobe_insn_page kprobe_optinsn_page ftrace_graph_func function_graph_enter_regs"},
	{role: hookTree, hooks: kprobeHook, names: "kprobe_dispatcher kprobe_perf_func"},
	{role: hookTree, hooks: kprobeHooks, onlyBPF: true, names: "kprobe_multi_link_handler kprobe_multi_link_prog_run"},
	{role: hookTree, hooks: kretprobeHook, names: "pre_handler_kretprobe rethook_try_get rethook_hook arch_rethook_prepare arch_prepare_kretprobe"},
	{role: hookTree, hooks: kretprobeHook, returns: true, names: "arch_rethook_trampoline_callback rethook_trampoline_handler kretprobe_rethook_handler " +
		"trampoline_handler trampoline_probe_handler __kretprobe_trampoline_handler kretprobe_breakpoint_handler kretprobe_brk_handler " +
		"kretprobe_dispatcher kretprobe_perf_func fprobe_exit_handler fprobe_return ftrace_return_to_handler kprobe_multi_link_exit_handler " +
		"rethook_recycle __rethook_find_ret_addr arch_rethook_fixup_return"},
	{role: hookCode, hooks: kretprobeHook, returns: true, names: "arch_rethook_trampoline kretprobe_trampoline __kretprobe_trampoline return_to_handler"},
	{role: otherProbe, hooks: kprobeHooks, names: "kprobe_trace_func kretprobe_trace_func fentry_trace_func fexit_trace_func"},
	{role: otherProbe, hooks: trampolineHook | kprobeHooks, names: "function_trace_call function_stack_trace_call trace_graph_entry klp_ftrace_handler"},

	// User probes, and the traps that they share with kernel probes and debuggers.
	{role: hookTree, hooks: kprobeHooks | uprobeHooks, trap: true, names: "asm_exc_int3 asm_exc_debug"},
	{role: hookTree, hooks: kprobeHooks, trap: true, names: "el1_dbg el1_brk64"},
	{role: hookTree, hooks: uprobeHooks, trap: true, names: "el0_dbg el0_brk64 el0_softstp"},
	{role: hookTree, hooks: uprobeHooks, names: "uprobe_notify_resume handle_swbp handler_chain find_active_uprobe* uprobe_dispatcher __uprobe_perf_func " +
		"arch_uprobe_pre_xol arch_uprobe_post_xol arch_uprobe_copy_ixol arch_uprobe_skip_sstep xol_free_insn_slot " +
		"uprobe_pre_sstep_notifier uprobe_post_sstep_notifier __x64_sys_uprobe handle_syscall_uprobe"},
	{role: hookTree, hooks: uprobeHooks, onlyBPF: true, names: "uprobe_prog_run uprobe_multi_link_handler uprobe_multi_link_ret_handler"},
	{role: hookTree, hooks: uretprobeHook, names: "arch_uretprobe_hijack_return_addr prepare_uretprobe"},
	{role: hookTree, hooks: uretprobeHook, returns: true, names: "uretprobe_dispatcher uprobe_handle_trampoline __x64_sys_uretprobe"},
	{role: otherProbe, hooks: uprobeHooks, names: "uprobe_trace_func __uprobe_trace_func uretprobe_trace_func"},

	// Tracepoints.
	{role: hookTree, hooks: eventHooks, onlyBPF: true, names: "trace_call_bpf trace_call_bpf_faultable"},
	{role: hookTree, hooks: eventHooks, names: "perf_trace_buf_alloc perf_trace_buf_update"},
	{role: hookTree, hooks: tracepointHook, names: "perf_trace_run_bpf_submit"},
	{role: hookTree, hooks: tracepointHook, target: "*", byClass: true, names: "perf_trace_*"},
	{role: noRole, names: "perf_trace_add perf_trace_del perf_trace_init perf_trace_destroy perf_trace_event_*"},
	{role: hookTree, hooks: rawTracepointHook, onlyBPF: true, names: "bpf_trace_run*"},
	{role: hookTree, hooks: rawTracepointHook, onlyBPF: true, target: "*", byClass: true, names: "__bpf_trace_*"},
	{role: hookCode, hooks: tracepointHooks | syscallHooks, target: "*", names: "__traceiter_* __SCT__tp_func_*"},
	{role: hookTree, hooks: syscallEnterHook, target: "sys_enter", names: "perf_syscall_enter"},
	{role: hookTree, hooks: syscallEnterHook, onlyBPF: true, names: "perf_call_bpf_enter"},
	{role: hookTree, hooks: syscallExitHook, target: "sys_exit", names: "perf_syscall_exit"},
	{role: hookTree, hooks: syscallExitHook, onlyBPF: true, names: "perf_call_bpf_exit"},
	{role: hookCode, hooks: slowSyscallHook | tracepointHooks | syscallEnterHook, target: "sys_enter", names: "syscall_trace_enter trace_syscall_enter"},
	{role: hookCode, hooks: slowSyscallHook | tracepointHooks | syscallExitHook, target: "sys_exit",
		names: "syscall_trace_exit syscall_exit_work trace_syscall_exit syscall_exit_to_user_mode_prepare"},
	{role: otherProbe, hooks: tracepointHook | syscallHooks, names: "trace_event_raw_event_* ftrace_syscall_enter ftrace_syscall_exit"},
	{role: otherProbe, hooks: eventHooks, names: "perf_tp_event"},
	{role: hookCode, hooks: perfEventHook, onlyBPF: true, names: "bpf_overflow_handler"},

	// The network and control groups.
	{role: hookCode, hooks: tcHooks, onlyBPF: true, names: "cls_bpf_classify"},
	{role: hookCode, hooks: tcHooks, names: "tcf_classify __tcf_classify tcf_classify_ingress tc_run tcx_run sch_handle_ingress sch_handle_egress"},
	{role: hookCaller, hooks: tcIngressHook, names: "__netif_receive_skb_core"},
	{role: hookCaller, hooks: tcEgressHook, names: "__dev_queue_xmit"},
	{role: otherProbe, hooks: tcHooks, names: "fl_classify u32_classify mall_classify basic_classify fw_classify flow_classify cls_cgroup_classify route4_classify"},
	{role: hookTree, hooks: xdpHook, onlyBPF: true, names: "do_xdp_generic netif_receive_generic_xdp bpf_prog_run_generic_xdp bpf_dispatcher_xdp_func"},
	{role: hookTree, hooks: cgroupSKBHook, onlyBPF: true, names: "__cgroup_bpf_run_filter_skb"},
	{role: hookTree, hooks: cgroupSockHook, onlyBPF: true, names: "__cgroup_bpf_run_filter_sk"},
	{role: hookTree, hooks: cgroupSockAddrHook, onlyBPF: true, names: "__cgroup_bpf_run_filter_sock_addr"},
	{role: hookTree, hooks: cgroupSockoptHook, onlyBPF: true, names: "__cgroup_bpf_run_filter_setsockopt __cgroup_bpf_run_filter_getsockopt*"},
	{role: hookTree, hooks: cgroupDeviceHook, onlyBPF: true, names: "__cgroup_bpf_check_dev_permission"},
	{role: hookTree, hooks: cgroupSysctlHook, onlyBPF: true, names: "__cgroup_bpf_run_filter_sysctl"},
	{role: hookTree, hooks: sockOpsHook, onlyBPF: true, names: "__cgroup_bpf_run_filter_sock_ops"},
	{role: hookTree, hooks: netfilterHook, onlyBPF: true, names: "nf_hook_run_bpf"},
	{role: hookTree, hooks: flowDissectorHook, onlyBPF: true, names: "bpf_flow_dissect"},

	{role: otherWork, names: "schedule __schedule preempt_schedule* __cond_resched arch_do_signal_or_restart do_signal get_signal task_work_run " +
		"force_sig* send_sigtrap generic_xdp_tx xdp_do_generic_redirect kfree_skb* sk_skb_reason_drop"},
	{role: glue, names: "__rcu_read_lock __rcu_read_unlock migrate_disable migrate_enable preempt_count_add preempt_count_sub rcu_is_watching " +
		"sched_clock sched_clock_noinstr native_sched_clock kvm_sched_clock_read pvclock_clocksource_read* arch_counter_get_cntvct update_prog_stats " +
		"__x86_indirect_* __x86_return_thunk its_return_thunk srso_* retbleed_return_thunk __SCT__* bpf_dispatcher_nop_func"},
	{role: lock, names: "_raw_spin_* _raw_read_* _raw_write_* do_raw_spin_* queued_spin_lock_slowpath native_queued_spin_lock_slowpath " +
		"__pv_queued_spin_* __raw_callee_save___pv_queued_spin_unlock queued_read_lock_slowpath queued_write_lock_slowpath " +
		"resilient_queued_spin_lock_slowpath resilient_tas_spin_lock rt_spin_lock rt_spin_unlock htab_lock_bucket htab_unlock_bucket " +
		"bpf_spin_lock bpf_spin_unlock __bpf_spin_lock* __bpf_spin_unlock* bpf_res_spin_*"},

	// Code that has no symbol of its own.
	{role: interpreter, names: interpreterSymbol},
	{role: seccompCaller, names: "__seccomp_filter seccomp_run_filters"},
	{role: socketFilterCaller, names: "sk_filter_trim_cap sk_filter_reason packet_rcv tpacket_rcv run_filter packet_rcv_fanout reuseport_select_sock run_bpf_filter"},

	// Loading. The verifier's busiest functions are named for recordings without stacks.
	{role: loader, names: "bpf_prog_load"},
	{role: verifier, names: "bpf_check do_check do_check_common do_check_insn is_state_visited states_equal regsafe stacksafe copy_verifier_state " +
		"__mark_chain_precision backtrack_insn bt_sync_linked_regs push_insn_history push_jmp_history propagate_liveness_reg mark_reg_read " +
		"check_cond_jmp_op check_alu_op check_mem_access check_helper_call check_reg_arg adjust_reg_min_max_vals reg_bounds_sync do_misc_fixups"},
	{role: afterLoad, names: "perf_event_bpf_event bpf_audit_prog bpf_prog_new_fd anon_inode_getfd"},
}

const interpreterSymbol = "___bpf_prog_run"

// rulesByName and rulesByPrefix index rules.
var rulesByName, rulesByPrefix = indexRules()

func indexRules() (byName map[string]*rule, byPrefix [256][]prefixRule) {
	byName = map[string]*rule{}
	for i := range rules {
		for name := range strings.FieldsSeq(rules[i].names) {
			if prefix, isPattern := strings.CutSuffix(name, "*"); isPattern {
				byPrefix[prefix[0]] = append(byPrefix[prefix[0]], prefixRule{prefix, &rules[i]})
			} else {
				byName[name] = &rules[i]
			}
		}
	}
	return byName, byPrefix
}

type prefixRule struct {
	prefix string
	rule   *rule
}

// plainCode is the rule of all other code.
var plainCode rule

// ruleFor returns the rule of a kernel function, with its target filled in.
func ruleFor(symbol string) *rule {
	name, _, _ := strings.Cut(symbol, ".") // the compiler's clones, such as name.isra.0
	if r := rulesByName[name]; r != nil {
		return r
	}
	if name == "" {
		return &plainCode
	}
	longest := prefixRule{rule: &plainCode}
	for _, pattern := range rulesByPrefix[name[0]] {
		if strings.HasPrefix(name, pattern.prefix) && len(pattern.prefix) > len(longest.prefix) {
			longest = pattern
		}
	}
	if longest.rule.target != "*" {
		return longest.rule
	}
	r := *longest.rule
	r.target = name[len(longest.prefix):]
	return &r
}

// startsCharge reports whether a frame with this rule may make a sample BPF's, or says something of those that do.
func (r *rule) startsCharge() bool {
	switch r.role {
	case hookCode, hookTree, otherProbe, interpreter, seccompCaller, loader, verifier:
		return true
	default:
		return false
	}
}
