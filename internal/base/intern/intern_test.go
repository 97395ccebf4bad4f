package intern

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEqualListsShareANumber(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lists Lists
		var distinct [][]int32
		numbers := map[string]int32{}
		for range rapid.IntRange(0, 300).Draw(t, "lists") {
			list := slices.Repeat([]int32{rapid.Int32Range(-1, 2).Draw(t, "value")}, rapid.IntRange(0, 600).Draw(t, "length"))
			want, known := numbers[fmt.Sprint(list)]
			if !known {
				want = int32(len(distinct))
				numbers[fmt.Sprint(list)], distinct = want, append(distinct, list)
			}
			if got := lists.Number(list); got != want {
				t.Fatalf("got number %d, want %d", got, want)
			}
		}
		for n, want := range distinct {
			if got := lists.At(int32(n)); !slices.Equal(got, want) {
				t.Fatalf("list %d is %v, want %v", n, got, want)
			}
		}
	})
}

func TestValuesWithOneHashStayApart(t *testing.T) {
	var index Index
	for _, wantNew := range []bool{true, false, true} {
		for value := range int32(100) {
			if n, isNew := index.Number(7, func(n int32) bool { return n == value }); n != value || isNew != wantNew {
				t.Fatalf("%d has number %d, new: %v", value, n, isNew)
			}
		}
		if !wantNew {
			index.Reset()
		}
	}
}
