package intmap

import (
	"math/rand/v2"
	"testing"
)

func TestAgreesWithTheBuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m Map[int]
	want := map[uint64]int{}
	for i := 1; i < 50_000; i++ {
		key := random.Uint64N(5000) << random.UintN(64) // zero, clusters and far-apart keys
		if got := m.Get(key); got != want[key] {
			t.Fatalf("Get(%#x) = %d, want %d", key, got, want[key])
		}
		m.Put(key, i)
		if want[key] = i; m.Len() != len(want) {
			t.Fatalf("Len() = %d, want %d", m.Len(), len(want))
		}
	}
}

func TestDenseAgreesWithTheBuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var d Dense[int]
	want := map[uint32]int{}
	for i := 1; i < 20_000; i++ {
		key := random.Uint32N(2000) << random.UintN(10)
		if found := d.Find(key); d.Get(key) != want[key] || found == nil && want[key] != 0 || found != nil && *found != want[key] {
			t.Fatalf("Get(%d) = %d, want %d", key, d.Get(key), want[key])
		}
		*d.At(key), want[key] = i, i
	}
}
