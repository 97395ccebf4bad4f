package text

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestAppendAddressIsPercent16x(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 10_000 {
		addr := random.Uint64() >> (i % 65)
		if got, want := string(appendAddress(nil, addr)), fmt.Sprintf("%16x", addr); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}
