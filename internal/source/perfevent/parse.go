package perfevent

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Limits on one list of events.
const (
	maxListBytes = 64 << 10
	maxEvents    = 4096
)

// Parse reads a list of events in perf's syntax, such as
// "cycles:u,{cpu/event=0x3c/,instructions},sched:sched_*".
func (m Machine) Parse(list string) ([]Group, error) {
	if len(list) > maxListBytes {
		return nil, fmt.Errorf("the list of events is longer than %d bytes", maxListBytes)
	}
	var groups []Group
	count := 0
	for _, item := range splitOutside(list, ',') {
		parsed, err := m.parseItem(strings.TrimSpace(item))
		if err != nil {
			return nil, fmt.Errorf("event %q: %w", item, err)
		}
		for _, group := range parsed {
			if count += len(group.Members); count > maxEvents {
				return nil, errTooManyEvents
			}
		}
		groups = append(groups, parsed...)
	}
	return groups, nil
}

var errTooManyEvents = fmt.Errorf("more than %d events", maxEvents)

// splitOutside splits at each separator that is not inside braces, slashes or quotes.
func splitOutside(text string, separator byte) []string {
	var parts []string
	var quoted, inTerms bool
	depth, start := 0, 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\'':
			quoted = !quoted
		case quoted:
		case c == separator && !inTerms && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		case c == '/':
			// A slash before a digit gives a breakpoint's length.
			inTerms = !inTerms && (i+1 == len(text) || text[i+1] < '0' || text[i+1] > '9')
		case c == '{':
			depth++
		case c == '}':
			depth--
		}
	}
	return append(parts, text[start:])
}

func (m Machine) parseItem(item string) ([]Group, error) {
	name, rest, isGroup := strings.Cut(item, "{")
	if isGroup && !strings.Contains(name, "/") {
		return m.parseGroup(name, rest)
	}
	selectors, err := m.parseEvent(item)
	groups := make([]Group, len(selectors))
	for i := range selectors {
		groups[i].Members = selectors[i : i+1]
	}
	return groups, err
}

// parseGroup reads what follows a group's opening brace.
func (m Machine) parseGroup(name, text string) ([]Group, error) {
	list, modifiers, closed := strings.Cut(text, "}")
	if !closed || strings.Contains(list, "{") {
		return nil, errors.New("a group is one pair of braces, as in {cycles,instructions}")
	}
	var members []Selector
	for _, item := range splitOutside(list, ',') {
		selectors, err := m.parseEvent(strings.TrimSpace(item))
		if err != nil {
			return nil, err
		}
		if members = append(members, selectors...); len(members) > maxEvents {
			return nil, errTooManyEvents
		}
	}
	for i := range members {
		if err := members[i].applyModifiers(strings.TrimPrefix(modifiers, ":")); err != nil {
			return nil, err
		}
	}
	return splitByCore(name, members), nil
}

// splitByCore makes a group for each kind of core, since no group can span two.
// Members that count anywhere join each.
func splitByCore(name string, members []Selector) []Group {
	var cores []string
	for _, s := range members {
		if s.corePMU != "" && !slices.Contains(cores, s.corePMU) {
			cores = append(cores, s.corePMU)
		}
	}
	groups := make([]Group, max(1, len(cores)))
	for _, s := range members {
		for i := range groups {
			if s.corePMU == "" || s.corePMU == cores[i] {
				groups[i].Name, groups[i].Members = name, append(groups[i].Members, s)
			}
		}
	}
	return groups
}

// An eventText is an event taken apart: name/terms/modifiers or name:modifiers.
type eventText struct {
	whole, name, terms, modifiers string
	hasTerms                      bool
}

func splitEvent(text string) (eventText, error) {
	e := eventText{whole: text, name: text}
	if first := strings.IndexByte(text, '/'); first >= 0 {
		last := strings.LastIndexByte(text, '/')
		if last == first {
			return e, errors.New("the closing slash is missing, as in cpu/event=0x3c/")
		}
		e.name, e.terms, e.hasTerms = text[:first], text[first+1:last], true
		e.modifiers = strings.TrimPrefix(text[last+1:], ":")
	} else if colon := strings.LastIndexByte(text, ':'); colon >= 0 {
		_, isGeneric := genericEvent(text[:colon])
		if isGeneric || isModifiers(text[colon+1:]) || strings.Count(text, ":") > 1 {
			e.name, e.modifiers = text[:colon], text[colon+1:]
		}
	}
	if e.name == "" {
		return e, errors.New("the name is missing")
	}
	return e, nil
}

// parseEvent returns several events for a pattern, or on a hybrid CPU.
func (m Machine) parseEvent(text string) ([]Selector, error) {
	if rest, ok := strings.CutPrefix(text, "mem:"); ok {
		s, err := parseBreakpoint(rest)
		s.Name = text
		return []Selector{s}, err
	}
	e, err := splitEvent(text)
	if err != nil {
		return nil, err
	}
	selectors, err := m.find(e)
	if err != nil {
		return nil, err
	}
	for i := range selectors {
		if err := selectors[i].applyModifiers(e.modifiers); err != nil {
			return nil, err
		}
	}
	return selectors, nil
}

func (m Machine) find(e eventText) ([]Selector, error) {
	if strings.Contains(e.name, ":") {
		return m.findTracepoints(e)
	}
	if s, ok := genericEvent(e.name); ok {
		return m.onEachCore(s, e)
	}
	if p, ok := m.pmu(e.name); ok && e.hasTerms {
		s, err := p.event(parseTerms(e.terms), m.hybridPMUs() != nil)
		return []Selector{s.namedByDefault(e.whole)}, err
	}
	if config, ok := rawConfig(e.name); ok {
		return m.onEachCore(Selector{Type: perffile.TypeRaw, Config: config}, e)
	}
	return m.findInPMUs(e)
}

func (s Selector) namedByDefault(name string) Selector {
	if s.Name == "" {
		s.Name = name
	}
	return s
}

// inPMU spells the event as one of the named PMU.
func (e eventText) inPMU(name string) string {
	return name + "/" + strings.TrimSuffix(e.name+","+e.terms, ",") + "/" + e.modifiers
}

func (m Machine) onEachCore(s Selector, e eventText) ([]Selector, error) {
	if err := s.applyCommonTerms(parseTerms(e.terms)); err != nil {
		return nil, err
	}
	var selectors []Selector
	if s.Type != perffile.TypeSoftware {
		for _, p := range m.hybridPMUs() {
			own := s.namedByDefault(e.inPMU(p.name))
			own.onCore(p)
			selectors = append(selectors, own)
		}
	}
	if selectors == nil {
		selectors = []Selector{s.namedByDefault(e.whole)}
	}
	return selectors, nil
}

// findInPMUs finds an event that PMUs name in sysfs.
func (m Machine) findInPMUs(e eventText) ([]Selector, error) {
	var selectors []Selector
	for _, p := range m.pmus() {
		if p.read("events", e.name) == "" {
			continue
		}
		s, err := p.event(append([]term{{key: e.name}}, parseTerms(e.terms)...), m.hybridPMUs() != nil)
		if err != nil {
			return nil, err
		}
		selectors = append(selectors, s.namedByDefault(e.inPMU(p.name)))
	}
	if selectors == nil {
		return nil, errors.New("this machine has no such event or PMU; 'bpfprof list' shows what it has")
	}
	return selectors, nil
}
