package perfevent

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// A term is one "key" or "key=value" between an event's slashes.
type term struct{ key, value string }

func parseTerms(text string) []term {
	var terms []term
	for _, part := range splitOutside(text, ',') {
		key, value, _ := strings.Cut(part, "=")
		if key = strings.TrimSpace(key); key != "" {
			terms = append(terms, term{key, strings.Trim(value, " '")})
		}
	}
	return terms
}

// number returns the term's value; a bare key means 1.
func (t term) number() (uint64, error) {
	if t.value == "" {
		return 1, nil
	}
	digits, base := t.value, 10
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil {
		return 0, fmt.Errorf("term %s needs a number, not %q", t.key, t.value)
	}
	return n, nil
}

const commonTerms = "name, period, freq, call-graph, stack-size, max-stack, config, config1, config2"

// applyCommonTerm applies a term that every event takes, and reports whether t is one.
func (s *Selector) applyCommonTerm(t term) (known bool, err error) {
	target := s.register(t.key)
	switch t.key {
	case "name":
		s.Name = cmp.Or(t.value, s.Name)
		return true, nil
	case "call-graph":
		s.CallGraph = t.value
		return true, nil
	case "period":
		target, s.Frequency = &s.Period, 0
	case "freq":
		target, s.Period = &s.Frequency, 0
	case "stack-size":
		target = &s.StackSize
	case "max-stack":
		target = &s.MaxStack
	}
	if target == nil {
		return false, nil
	}
	*target, err = t.number()
	return true, err
}

func (s *Selector) applyCommonTerms(terms []term) error {
	for _, t := range terms {
		known, err := s.applyCommonTerm(t)
		if err != nil {
			return err
		}
		if !known {
			return fmt.Errorf("unknown term %q (known: %s)", t.key, commonTerms)
		}
	}
	return nil
}

// event builds the event that terms describe. The terms of a named event
// apply first, so that the user's own override them.
func (p pmu) event(terms []term, hybrid bool) (Selector, error) {
	s := Selector{Type: p.typ, CPUs: p.cpus}
	if p.isCore && hybrid {
		s.corePMU = p.name
	}
	var named, own []term
	for _, t := range terms {
		alias := p.read("events", t.key)
		generic, isGeneric := genericEvent(t.key)
		raw, isRaw := rawConfig(t.key)
		switch {
		case t.value != "" || p.read("format", t.key) != "":
			own = append(own, t)
		case alias != "":
			named = append(named, parseTerms(alias)...)
		case isGeneric && p.isCore && generic.Type != perffile.TypeSoftware:
			if s = generic; hybrid {
				s.onCore(p)
			}
		case isRaw:
			s.Config = raw
		default:
			own = append(own, t)
		}
	}
	for _, t := range named {
		if t.value == "?" && hasTerm(own, t.key) {
			continue
		}
		if err := p.applyTerm(&s, t); err != nil {
			return s, err
		}
	}
	for _, t := range own {
		if err := p.applyTerm(&s, t); err != nil {
			return s, err
		}
	}
	return s, nil
}

func hasTerm(terms []term, key string) bool {
	for _, t := range terms {
		if t.key == key {
			return true
		}
	}
	return false
}

func (p pmu) applyTerm(s *Selector, t term) error {
	if known, err := s.applyCommonTerm(t); known {
		return err
	}
	format := p.read("format", t.key)
	if format == "" {
		known := append(p.names("format"), commonTerms)
		return fmt.Errorf("the PMU %s has no event or term %q (its terms: %s)", p.name, t.key, strings.Join(known, ", "))
	}
	value, err := t.number()
	if err != nil {
		return err
	}
	if err := s.setField(format, value); err != nil {
		return fmt.Errorf("term %s: %w", t.key, err)
	}
	return nil
}

// rawConfig reads a raw event such as "r1a8".
func rawConfig(name string) (uint64, bool) {
	digits, isRaw := strings.CutPrefix(name, "r")
	config, err := strconv.ParseUint(strings.TrimPrefix(digits, "0x"), 16, 64)
	return config, isRaw && err == nil
}
