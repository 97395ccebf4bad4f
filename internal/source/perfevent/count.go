package perfevent

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A Count is one reading of a counter.
type Count struct {
	Value uint64
	// Enabled is the nanoseconds for which it was to count, and Running those for which it
	// did. They differ when more events are open than the PMU has counters.
	Enabled, Running uint64
}

// Add returns the sum of two counts.
func (c Count) Add(other Count) Count {
	return Count{c.Value + other.Value, c.Enabled + other.Enabled, c.Running + other.Running}
}

// Sub returns what c counts beyond an earlier reading.
func (c Count) Sub(earlier Count) Count {
	return Count{c.Value - earlier.Value, c.Enabled - earlier.Enabled, c.Running - earlier.Running}
}

// Scaled estimates the Value for all the time that the counter was enabled.
func (c Count) Scaled() Count {
	if c.Running != 0 && c.Running < c.Enabled {
		c.Value = uint64(float64(c.Value) * float64(c.Enabled) / float64(c.Running))
	}
	return c
}

// TypeTool is the type of the events that no PMU counts. The tool itself measures them.
const TypeTool = math.MaxUint32

// The configs of TypeTool.
const (
	ToolDuration = iota
	ToolUserTime
	ToolSystemTime
)

var toolNames = []string{ToolDuration: "duration_time", ToolUserTime: "user_time", ToolSystemTime: "system_time"}

// ParseCounted is Parse for events that are only counted. It also knows those of TypeTool.
func (m Machine) ParseCounted(list string) ([]Group, error) {
	var groups []Group
	items := splitOutside(list, ',')
	for len(items) > 0 {
		tool := slices.IndexFunc(items, func(item string) bool { return slices.Contains(toolNames, item) })
		if tool == 0 {
			s := Selector{Name: items[0], Type: TypeTool, Config: uint64(slices.Index(toolNames, items[0]))}
			groups = append(groups, Group{Members: []Selector{s}})
			items = items[1:]
			continue
		}
		if tool < 0 {
			tool = len(items)
		}
		parsed, err := m.Parse(strings.Join(items[:tool], ","))
		if err != nil {
			return nil, err
		}
		groups = append(groups, parsed...)
		items = items[tool:]
	}
	return groups, nil
}

// NamesEvent reports whether a PMU lists an event in sysfs.
func (m Machine) NamesEvent(pmuName, event string) bool {
	return pmu{files: m.PMUs, name: pmuName}.read("events", event) != ""
}

// Traits say how an event is counted and shown.
type Traits struct {
	Unit  string
	Scale float64 // from the count to Unit
	// Shared says that the PMU serves a package or a device, and so cannot follow a thread.
	Shared bool
}

func (m Machine) traitsOf(s Selector) Traits {
	switch {
	case s.Type == TypeTool:
		return Traits{Unit: "ns", Scale: 1}
	case s.Type == perffile.TypeSoftware && s.Config <= perffile.SoftwareTaskClock:
		return Traits{Unit: "msec", Scale: 1e-6}
	case s.Type > perffile.TypeBreakpoint: // sysfs assigns the later types
		for _, p := range m.pmus() {
			if p.typ == s.Type {
				return p.traitsOf(s)
			}
		}
	}
	return Traits{Scale: 1}
}

// traitsOf goes by the encoding, since the user may have renamed the event or spelled out its terms.
func (p pmu) traitsOf(s Selector) Traits {
	traits := Traits{Scale: 1, Shared: !p.isCore && p.cpus != nil}
	for _, name := range p.names("events") {
		named, err := p.event([]term{{key: name}}, false)
		if err != nil || named.Config != s.Config || named.Config1 != s.Config1 || named.Config2 != s.Config2 {
			continue
		}
		traits.Unit = p.read("events", name+".unit")
		if scale, err := strconv.ParseFloat(p.read("events", name+".scale"), 64); err == nil {
			traits.Scale = scale
		}
		break
	}
	return traits
}

// CorePMU names the kind of core on which the event counts, on a hybrid CPU.
func (s *Selector) CorePMU() string { return s.corePMU }
