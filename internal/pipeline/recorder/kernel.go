//go:build linux

package recorder

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder/diagnose"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/source/kernelsym"
)

const kernelName = "[kernel.kallsyms]"

// A kernel is the running kernel's symbols. Reading them is slow, so it happens
// when they are first needed, unless prefetch has started it.
type kernel struct {
	load func() *kernelImage

	// checked has the pages outside the kernel's own code for which the modules
	// have been looked at since checkedAt. Listing the modules is slow.
	checked   map[uint64]bool
	checkedAt time.Time
}

// A kernelImage is the kernel with one set of modules. It does not change.
type kernelImage struct {
	table      *kernelsym.Table // nil if kallsyms is hidden or missing
	start, end uint64           // of the kernel's own code
	startName  string
	callBase   uint64
	modules    []module
	partial    bool // the table lacks some generated code
}

type module struct {
	name       string
	addr, size uint64
}

// affordableBPFSymbols are read at the start, and the rest only when a sample needs them.
const affordableBPFSymbols = 1000

func newKernel() *kernel {
	return &kernel{load: sync.OnceValue(func() *kernelImage { return readKernelImage(affordableBPFSymbols) })}
}

func (k *kernel) prefetch() { go k.load() }

func readKernelImage(maxBPF int) *kernelImage {
	image := &kernelImage{startName: "_text", modules: readModules()}
	table, partial, err := kernelsym.ReadLive(maxBPF)
	if err != nil {
		return image // diagnose tells the user why
	}
	image.table, image.partial = table, partial
	var found bool
	if image.start, found = table.Address(image.startName); !found {
		image.startName = "_stext"
		image.start, _ = table.Address(image.startName)
	}
	image.end, _ = table.Address("_etext")
	image.end = max(image.start, image.end)
	image.callBase, _ = table.Address("__bpf_call_base")
	return image
}

func readModules() []module {
	var modules []module
	for line := range strings.Lines(readText("/proc/modules")) {
		fields := strings.Fields(line) // name, size, users, dependants, state, address
		if len(fields) < 6 {
			continue
		}
		size, _ := strconv.ParseUint(fields[1], 10, 64)
		if addr, _ := strconv.ParseUint(fields[5], 0, 64); addr != 0 {
			modules = append(modules, module{fields[0], addr, size})
		}
	}
	return modules
}

// update reads the symbols again if samples lie outside the kernel's own code, and
// the table is partial or the modules have changed. It returns the modules that are new.
func (k *kernel) update(sampled []uint64, jit jitPages) []module {
	old := k.load()
	if k.checked == nil || time.Since(k.checkedAt) > 900*time.Millisecond {
		k.checked = map[uint64]bool{}
		k.checkedAt = time.Now()
	}
	before := len(k.checked)
	for _, addr := range sampled {
		if (addr < old.start || addr >= old.end) && (old.partial || !jit.hold(addr)) {
			const pageShift = 12
			k.checked[addr>>pageShift] = true
		}
	}
	if old.table == nil || len(k.checked) == before || !old.partial && slices.Equal(readModules(), old.modules) {
		return nil
	}
	image := readKernelImage(math.MaxInt)
	if image.table == nil {
		image.table, image.start, image.end, image.callBase = old.table, old.start, old.end, old.callBase
	}
	k.load = func() *kernelImage { return image }
	return slices.DeleteFunc(slices.Clone(image.modules), func(m module) bool { return slices.Contains(old.modules, m) })
}

// appendKernel writes the mapping of the kernel, as perf does: with an offset
// that says where KASLR put it, and all zeros if that is hidden.
func (image *kernelImage) appendKernel(b []byte, event *perffile.Event) []byte {
	m := kernelMapping(kernelName+image.startName, "", image.start, image.end)
	m.Offset = image.start
	return image.appendModules(m.Append(b, event, perffile.SampleID{}), event, image.modules, 0)
}

func (image *kernelImage) appendModules(b []byte, event *perffile.Event, modules []module, time uint64) []byte {
	for _, m := range image.moduleMappings(modules) {
		b = m.Append(b, event, perffile.SampleID{Time: time})
	}
	return b
}

func (image *kernelImage) moduleMappings(modules []module) (mappings []perffile.Mmap) {
	if image.table == nil {
		return nil
	}
	for _, m := range modules {
		if end := image.table.TextEnd(m.name, m.addr, m.addr+m.size); end > m.addr {
			mappings = append(mappings, kernelMapping("["+m.name+"]", m.name, m.addr, end))
		}
	}
	return mappings
}

// KernelMappings returns where the code of the running kernel and of each module lies.
func KernelMappings() ([]perffile.Mmap, error) {
	image := readKernelImage(affordableBPFSymbols)
	if image.table == nil {
		check := diagnose.Read(os.DirFS("/")).Addresses()
		return nil, fmt.Errorf("the kernel's addresses are hidden (%s: %s); %s", check.Name, check.State, check.Cure)
	}
	return append([]perffile.Mmap{kernelMapping(kernelName, "", image.start, image.end)}, image.moduleMappings(image.modules)...), nil
}

func kernelMapping(path, module string, start, end uint64) perffile.Mmap {
	return perffile.Mmap{
		Mode: perffile.ModeKernel, PID: kernelPID, Addr: start, Len: end - start,
		Prot: perffile.ProtRead | perffile.ProtExec, BuildID: kernelsym.LiveBuildID(module), Path: path,
	}
}

// callees returns what names the calls of a BPF program, if the symbols are known.
func (k *kernel) callees() (bpfprog.KernelSymbols, bool) {
	image := k.load()
	return bpfprog.KernelSymbols{CallBase: image.callBase, NameAt: func(addr uint64) (string, bool) {
		symbol, ok := image.table.Lookup(addr)
		// Generated code in the table may have made way for other code since.
		return strings.Clone(symbol.Name), ok && symbol.Addr == addr && !symbol.Generated()
	}}, image.table != nil
}

// jitSymbols returns the generated code that kallsyms lists.
func (k *kernel) jitSymbols() []perffile.Ksymbol {
	table := k.load().table
	if table == nil {
		return nil
	}
	var symbols []perffile.Ksymbol
	for s := range table.Generated() {
		kind := perffile.KsymbolOutOfLine
		if s.Module == kernelsym.BPFModule {
			kind = perffile.KsymbolBPF
		}
		symbols = append(symbols, perffile.Ksymbol{Addr: s.Addr, Len: uint32(s.Size), Type: kind, Name: s.Name})
	}
	return symbols
}
