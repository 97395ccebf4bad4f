package keys

import (
	"hash/maphash"
	"math"

	"github.com/bpfprof/bpfprof/internal/base/intmap"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// Tuples numbers the distinct combinations of values that some keys have. The
// empty one is 0. A known sample costs one call and one lookup for each key.
type Tuples struct {
	reader *Reader
	keys   List

	nodes []*tuple
	// numbers finds a tuple by its hash or, if another has that, by the next free one. A
	// map of whole tuples would take three times the memory.
	numbers intmap.Map[uint32]
	seed    maphash.Seed
	// steps has, for each key, the tuple that a shorter one and a sample's number lead to.
	steps []intmap.Map[uint32]
	// large shortens the numbers of samples that take more than 31 bits.
	large intmap.Map[uint32]
}

// tuple is a shorter tuple and one more value.
type tuple struct {
	shorter uint32
	last    ID
}

// NewTuples returns the numbering for keys that are all of samples, or all of frames.
func NewTuples(r *Reader, keys List) *Tuples {
	return &Tuples{
		reader: r, keys: keys, nodes: []*tuple{{}}, seed: maphash.MakeSeed(), steps: make([]intmap.Map[uint32], len(keys)),
	}
}

// Split returns the keys of samples and the keys of frames.
func (l List) Split() (ofSamples, ofFrames List) {
	for _, k := range l {
		if k.OfSample != nil {
			ofSamples = append(ofSamples, k)
		} else {
			ofFrames = append(ofFrames, k)
		}
	}
	return ofSamples, ofFrames
}

// OfSample returns a sample's tuple, and false if a key leaves the sample out.
func (t *Tuples) OfSample(s *resolve.Sample) (n uint32, selected bool) {
	selected = true
	for i, k := range t.keys {
		value := k.OfSample(t.reader, s)
		if value > math.MaxInt32 {
			value = t.shorten(value)
		} else if value == 0 && k.Selects {
			selected = false
		}
		step := uint64(n)<<32 | value
		longer := t.steps[i].Get(step)
		if longer == 0 {
			longer = t.extend(n, k.Identify(t.reader, s, s.Leaf))
			t.steps[i].Put(step, longer)
		}
		n = longer
	}
	return n, selected
}

func (t *Tuples) shorten(value uint64) uint64 {
	if t.large.Get(value) == 0 {
		t.large.Put(value, math.MaxInt32+uint32(t.large.Len())+1)
	}
	return uint64(t.large.Get(value))
}

// OfFrame returns the tuple of a location.
func (t *Tuples) OfFrame(l *resolve.Location) (n uint32) {
	for _, k := range t.keys {
		n = t.extend(n, k.Identify(t.reader, nil, l))
	}
	return n
}

func (t *Tuples) extend(shorter uint32, last ID) uint32 {
	node := tuple{shorter, last}
	hash := maphash.Comparable(t.seed, node)
	for n := t.numbers.Get(hash); n != 0; n = t.numbers.Get(hash) {
		if *t.nodes[n] == node {
			return n
		}
		hash++
	}
	n := uint32(len(t.nodes))
	t.nodes = append(t.nodes, new(node))
	t.numbers.Put(hash, n)
	return n
}

// ID returns a tuple's value for a key, or nil if that is none of the keys.
func (t *Tuples) ID(n uint32, key *Key) *ID {
	for i := len(t.keys) - 1; i >= 0; i-- {
		if t.keys[i] == key {
			return &t.nodes[n].last
		}
		n = t.nodes[n].shorter
	}
	return nil
}
