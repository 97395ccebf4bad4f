package page

import (
	"cmp"
	"slices"

	"github.com/bpfprof/bpfprof/internal/base/distinct"
	"github.com/bpfprof/bpfprof/internal/model/ident"
	"github.com/bpfprof/bpfprof/internal/model/listing"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// spot is an instruction of a program that has samples, or that made a call that has.
type spot struct {
	Program  int `json:"program"`           // a number
	Listing  int `json:"listing,omitempty"` // a number, unless the page lacks the code
	Function int `json:"function"`
	place

	index int32
	spotKey
}

type spotKey struct {
	program  *program
	listing  *codeListing
	function int
	offset   uint64
}

func (s *spot) count(samples uint64) {
	if s.listing == nil {
		return
	}
	s.listing.samples += samples
	if s.Line >= 0 {
		s.listing.Functions[s.Function].Lines[s.Line].samples += samples
	}
}

// codeTable has the code of the programs of all recordings. The same code is one listing.
type codeTable struct {
	listings []*codeListing
	byShape  map[string]*codeListing
	byLoad   map[loadID]*codeListing // of the latest recording
	spots    []*spot
	spotOf   map[spotKey]*spot
}

// loadID finds a load again in the next recording of a machine, which spares disassembling it again.
type loadID struct {
	tag   string
	id    uint32
	start uint64
	size  uint64
}

func idOf(load *resolve.Load) loadID {
	id := loadID{tag: load.Tag, id: load.ID}
	if len(load.Functions) > 0 {
		id.start = load.Functions[0].Start
		id.size = load.Functions[0].Size
	}
	return id
}

// spotsOf returns the spot of each location, or nil for one outside BPF programs.
func (t *codeTable) spotsOf(session *resolve.Session, locations []*resolve.Location, programs *programTable) []*spot {
	if t.spotOf == nil {
		t.spotOf = map[spotKey]*spot{}
		t.byShape = map[string]*codeListing{}
	}
	var loads distinct.Values[*resolve.Load]
	for _, l := range locations {
		if l.Object.Load != nil {
			loads.IndexOf(l.Object.Load)
		}
	}
	t.findListings(session, loads.Entries)
	spots := make([]*spot, len(locations))
	for i, l := range locations {
		if load := l.Object.Load; load != nil && l.Function != nil {
			spots[i] = t.spotAt(l, programs.of(ident.ProgramOf(load)))
		}
	}
	return spots
}

func (t *codeTable) findListings(session *resolve.Session, loads []*resolve.Load) {
	earlier := t.byLoad
	t.byLoad = map[loadID]*codeListing{}
	var fresh []*resolve.Load
	for _, load := range loads {
		if known := earlier[idOf(load)]; known != nil {
			t.byLoad[idOf(load)] = known
		} else {
			fresh = append(fresh, load)
		}
	}
	code := listing.NewCollector(session)
	subjects := code.ForLoads(fresh...)
	slices.SortStableFunc(subjects, func(a, b *listing.Subject) int { return cmp.Compare(samplesOf(b), samplesOf(a)) })
	for _, subject := range subjects[:min(len(subjects), maxListings)] {
		l := t.join(newListing(code, subject), subject.Loads[0])
		for _, load := range subject.Loads {
			t.byLoad[idOf(load)] = l
		}
	}
}

func samplesOf(s *listing.Subject) (samples uint64) {
	for _, load := range s.Loads {
		samples += load.Samples
	}
	return samples
}

// join returns the listing that stands for l.
func (t *codeTable) join(l *codeListing, load *resolve.Load) *codeListing {
	shape := load.Tag + l.shape()
	if known := t.byShape[shape]; known != nil {
		known.keepWhatIsCommon(l)
		return known
	}
	t.byShape[shape] = l
	t.listings = append(t.listings, l)
	return l
}

func (t *codeTable) spotAt(l *resolve.Location, p *program) *spot {
	key := spotKey{program: p, listing: t.byLoad[idOf(l.Object.Load)], function: functionIndex(l), offset: l.Addr - l.Function.Start}
	if l.Return && key.offset > 0 {
		key.offset--
	}
	if key.listing == nil || key.function < 0 || key.function >= len(key.listing.Functions) {
		key = spotKey{program: p, listing: key.listing, function: -1}
	}
	if known := t.spotOf[key]; known != nil {
		return known
	}
	s := &spot{spotKey: key, index: int32(len(t.spots)), Function: key.function, place: nowhere}
	if key.function >= 0 {
		s.place = key.listing.Functions[key.function].placeOf(l, key.offset)
	}
	t.spotOf[key] = s
	t.spots = append(t.spots, s)
	return s
}

// functionIndex returns which function of its listing holds a location, or -1.
func functionIndex(l *resolve.Location) int {
	load := l.Object.Load
	p := load.Program()
	if p == nil || p.Hidden {
		return slices.Index(load.Functions, l.Function)
	}
	if i, known := p.FuncAt(l.Function.Start); known {
		return i
	}
	return -1
}

// publish numbers and returns as many listings as a page has room for, heaviest first.
func (t *codeTable) publish() []*codeListing {
	all := append([]*codeListing{}, t.listings...)
	slices.SortStableFunc(all, func(a, b *codeListing) int { return cmp.Compare(b.samples, a.samples) })
	all = all[:min(len(all), maxListings)]
	room := maxInstructions
	for i, l := range all {
		l.number = i + 1
		room -= l.trim(room)
	}
	return all
}
