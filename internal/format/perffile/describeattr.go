package perffile

import (
	"fmt"
	"strconv"
	"strings"
)

// The names that perf gives the bits of an attribute, lowest first.
const (
	sampleTypeNames = "IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT " +
		"DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT"
	readFormatNames = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST"
	branchTypeNames = "USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP CALL " +
		"NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS"
	flagNames = "disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq " +
		"inherit_stat enable_on_exec task watermark precise_ip - mmap_data sample_id_all exclude_host exclude_guest " +
		"exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward " +
		"namespaces ksymbol bpf_event aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap " +
		"defer_callchain defer_output"
)

func bitNames(bits uint64, names string) string {
	var set []string
	for i, name := range strings.Fields(names) {
		if bits>>i&1 != 0 {
			set = append(set, name)
		}
	}
	return strings.Join(set, "|")
}

// Describe lists the fields that are not zero, with the kernel's names and
// with equals between each name and its value.
func (a *Attr) Describe(equals string) string {
	var fields []string
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, name+equals+value)
		}
	}
	decimal := func(name string, value uint64) {
		if value != 0 {
			add(name, strconv.FormatUint(value, 10))
		}
	}
	hex := func(name string, value uint64) {
		if value != 0 {
			add(name, fmt.Sprintf("%#x", value))
		}
	}
	decimal("type", uint64(a.Type))
	decimal("size", uint64(a.Size))
	hex("config", a.Config)
	decimal("{ sample_period, sample_freq }", a.Period)
	add("sample_type", bitNames(uint64(a.SampleType), sampleTypeNames))
	add("read_format", bitNames(uint64(a.ReadFormat), readFormatNames))
	for i, name := range strings.Fields(flagNames) {
		if bit := AttrFlags(1) << i; bit == flagPreciseLow {
			decimal(name, uint64(a.Precise()))
		} else if bit != flagPreciseHigh {
			decimal(name, uint64(a.Flags>>i&1))
		}
	}
	decimal("{ wakeup_events, wakeup_watermark }", uint64(a.Wakeup))
	decimal("bp_type", uint64(a.BreakpointType))
	hex("{ bp_addr, config1 }", a.Config1)
	hex("{ bp_len, config2 }", a.Config2)
	add("branch_sample_type", bitNames(a.BranchSampleType, branchTypeNames))
	hex("sample_regs_user", a.UserRegs)
	decimal("sample_stack_user", uint64(a.UserStackSize))
	decimal("clockid", uint64(a.ClockID))
	hex("sample_regs_intr", a.InterruptRegs)
	decimal("aux_watermark", uint64(a.AuxWatermark))
	decimal("sample_max_stack", uint64(a.MaxStack))
	decimal("aux_sample_size", uint64(a.AuxSampleSize))
	hex("config3", a.Config3)
	return strings.Join(fields, ", ")
}
