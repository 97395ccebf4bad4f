package perfevent

// A Kind is a family of events, named as perf list names it.
type Kind string

// The kinds of event.
const (
	KindHardware   Kind = "Hardware event"
	KindSoftware   Kind = "Software event"
	KindCache      Kind = "Hardware cache event"
	KindPMU        Kind = "Kernel PMU event"
	KindTracepoint Kind = "Tracepoint event"
)

// A Listing is an event that can be asked for by name.
type Listing struct {
	Names    []string // the usual name, then its aliases
	Kind     Kind
	Encoding string // the terms behind a PMU's event
}

// List returns the events of one kind. The kernel publishes no list of the
// generic events that it supports, so works is asked about each.
func (m Machine) List(kind Kind, works func(Selector) bool) ([]Listing, error) {
	var candidates [][]string
	switch kind {
	case KindPMU:
		return m.listPMUs(), nil
	case KindTracepoint:
		names, err := m.tracepoints("*:*")
		listings := make([]Listing, len(names))
		for i := range names {
			listings[i] = Listing{Names: names[i : i+1], Kind: kind}
		}
		return listings, err
	case KindHardware:
		candidates = hardwareNames
	case KindSoftware:
		candidates = softwareNames
	case KindCache:
		for _, cache := range cacheNames {
			for _, operation := range cacheOperations {
				candidates = append(candidates,
					[]string{cache[0] + "-" + operation[1]}, []string{cache[0] + "-" + operation[0] + "-misses"})
			}
		}
	}
	var listings []Listing
	for _, names := range candidates {
		if s, _ := genericEvent(names[0]); works(s) {
			listings = append(listings, Listing{Names: names, Kind: kind})
		}
	}
	return listings, nil
}

func (m Machine) listPMUs() []Listing {
	var listings []Listing
	for _, p := range m.pmus() {
		for _, name := range p.names("events") {
			listings = append(listings, Listing{
				Names:    []string{p.name + "/" + name + "/"},
				Kind:     KindPMU,
				Encoding: p.read("events", name),
			})
		}
	}
	return listings
}
