package perfevent

import (
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A Machine says which events exist.
type Machine struct {
	PMUs    fs.FS // laid out like /sys/bus/event_source/devices
	Tracing fs.FS // laid out like tracefs; nil when that is not mounted
}

type pmu struct {
	files  fs.FS
	name   string
	typ    uint32
	cpus   []int
	isCore bool
}

func (m Machine) pmu(name string) (pmu, bool) {
	p := pmu{files: m.PMUs, name: name}
	typ, err := strconv.ParseUint(p.read("type"), 10, 32)
	if err != nil {
		return pmu{}, false
	}
	p.typ = uint32(typ)
	// A list that cannot be read leaves the choice of CPUs to the kernel.
	coreCPUs := p.read("cpus")
	p.cpus, _ = ParseCPUs(coreCPUs + p.read("cpumask"))
	p.isCore = coreCPUs != "" || name == "cpu"
	return p, true
}

func (m Machine) pmus() []pmu {
	entries, _ := fs.ReadDir(m.PMUs, ".") // without sysfs only the generic events are known
	var all []pmu
	for _, entry := range entries {
		if p, ok := m.pmu(entry.Name()); ok {
			all = append(all, p)
		}
	}
	return all
}

// hybridPMUs returns a PMU for each kind of core, or nothing when all cores are alike.
func (m Machine) hybridPMUs() []pmu {
	if listed, _ := fs.Glob(m.PMUs, "*/cpus"); len(listed) < 2 {
		return nil // without reading the hundred PMUs of a server
	}
	var cores []pmu
	for _, p := range m.pmus() {
		if p.isCore {
			cores = append(cores, p)
		}
	}
	if len(cores) < 2 {
		return nil
	}
	return cores
}

// PMUTypes returns the type number of each PMU, by name.
func (m Machine) PMUTypes() map[string]uint32 {
	types := map[string]uint32{}
	for _, p := range m.pmus() {
		types[p.name] = p.typ
	}
	return types
}

// read returns a file of the PMU's directory, or "" if there is none.
func (p pmu) read(elements ...string) string {
	text, _ := fs.ReadFile(p.files, p.name+"/"+strings.Join(elements, "/"))
	return strings.TrimSpace(string(text))
}

func (p pmu) names(directory string) []string {
	entries, _ := fs.ReadDir(p.files, path.Join(p.name, directory))
	var names []string
	for _, entry := range entries {
		// "x.scale", "x.unit" and the like describe the event x.
		if !strings.Contains(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// setField stores value in the bits that a sysfs format, such as "config:0-7,32-35", names.
func (s *Selector) setField(format string, value uint64) error {
	register, ranges, _ := strings.Cut(format, ":")
	target := s.register(register)
	if target == nil {
		return fmt.Errorf("it is stored in %s, which bpfprof does not support", register)
	}
	width := 0
	for part := range strings.SplitSeq(ranges, ",") {
		low, high, ok := parseRange(part, 63)
		if !ok {
			return fmt.Errorf("its format %q cannot be read", format)
		}
		for bit := low; bit <= high; bit++ {
			*target = *target&^(1<<bit) | (value>>width&1)<<bit
			width++
		}
	}
	if value>>width != 0 {
		return fmt.Errorf("%#x does not fit in its %d bits", value, width)
	}
	return nil
}

func (s *Selector) register(name string) *uint64 {
	switch name {
	case "config":
		return &s.Config
	case "config1":
		return &s.Config1
	case "config2":
		return &s.Config2
	}
	return nil
}

// pmuTypeShift is where the config of a generic event names its PMU.
const pmuTypeShift = 32

// onCore confines a generic or raw event to one kind of core.
func (s *Selector) onCore(p pmu) {
	if s.Type == perffile.TypeRaw {
		s.Type = p.typ
	} else {
		s.Config |= uint64(p.typ) << pmuTypeShift
	}
	s.CPUs, s.corePMU = p.cpus, p.name
}
