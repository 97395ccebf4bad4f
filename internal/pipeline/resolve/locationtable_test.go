package resolve

import (
	"math/rand/v2"
	"testing"
)

func TestLocationTableAgreesWithTheBuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var table locationTable
	want := map[uint64]*Location{}
	for id := uint32(1); id < 50_000; id++ {
		addr := random.Uint64N(5000)<<random.UintN(20) | random.Uint64N(9)/8<<32 // some differ only in the upper half
		if got := table.get(addr); got != want[addr] {
			t.Fatalf("get(%#x) = %v, want %v", addr, got, want[addr])
		}
		if want[addr] == nil {
			want[addr] = &Location{ID: id, Addr: addr}
			table.put(addr, want[addr])
		}
		if slot := table.near(addr); slot != nil && slot.id != want[addr].ID {
			t.Fatalf("%#x has the id %d, want %d", addr, slot.id, want[addr].ID)
		}
	}
}
