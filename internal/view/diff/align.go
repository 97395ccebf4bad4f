package diff

import (
	"iter"
	"slices"
	"strings"
	"unicode"
)

const unmatched = -1

// alignment pairs the lines of two versions of a source file. Only lines that
// have code are known, so their numbers say little; their text says more.
type alignment struct {
	old, new     []string
	toNew, toOld []int
}

// align returns, for each old line, the index of the line that it became, or unmatched.
func align(old, current []string) []int {
	if slices.Equal(old, current) {
		return alignInOrder(old, current)
	}
	a := newAlignment(old, current)
	a.pairUnique()
	a.pairSimilar(slices.All[[]int])
	a.pairSimilar(slices.Backward[[]int])
	a.pairRewritten()
	return a.toNew
}

// alignInOrder is align for texts that are alike by chance too often to show that a line moved.
func alignInOrder(old, current []string) []int {
	a := newAlignment(old, current)
	if len(old) != len(current) {
		a.pairSimilar(slices.All[[]int])
	}
	a.pairRewritten()
	return a.toNew
}

func newAlignment(old, current []string) *alignment {
	return &alignment{old, current, slices.Repeat([]int{unmatched}, len(old)), slices.Repeat([]int{unmatched}, len(current))}
}

func (a *alignment) pair(i, j int) { a.toNew[i], a.toOld[j] = j, i }

// pairUnique pairs the texts that each version has once, wherever they moved.
func (a *alignment) pairUnique() {
	positions := func(lines []string) map[string]int {
		at := make(map[string]int, len(lines))
		for i, text := range lines {
			if _, seen := at[text]; seen {
				i = unmatched
			}
			at[text] = i
		}
		return at
	}
	inNew := positions(a.new)
	for text, i := range positions(a.old) {
		if j, found := inNew[text]; found && i != unmatched && j != unmatched {
			a.pair(i, j)
		}
	}
}

// pairSimilar looks for edited and repeated lines among those that follow the
// same paired line, in the given direction.
func (a *alignment) pairSimilar(walk func([]int) iter.Seq2[int, int]) {
	oldRuns, newRuns := map[int][]int{}, map[int][]int{} // by the old index of the paired line
	after := unmatched
	for i, j := range walk(a.toNew) {
		if j != unmatched {
			after = i
		} else {
			oldRuns[after] = append(oldRuns[after], i)
		}
	}
	after = unmatched
	for j, i := range walk(a.toOld) {
		if i != unmatched {
			after = i
		} else {
			newRuns[after] = append(newRuns[after], j)
		}
	}
	for anchor, run := range oldRuns {
		a.pairInOrder(run, newRuns[anchor])
	}
}

// maxRun bounds the quadratic search. Longer runs are no small edit, and are searched in pieces.
const maxRun = 500

// pairInOrder pairs lines of two runs so that they keep their order and are as alike as can be.
func (a *alignment) pairInOrder(old, current []int) {
	for len(old) > maxRun && len(current) > maxRun {
		a.pairInOrder(old[:maxRun], current[:maxRun])
		old, current = old[maxRun:], current[maxRun:]
	}
	old, current = old[:min(len(old), 2*maxRun)], current[:min(len(current), 2*maxRun)]
	words := make([][]string, len(current))
	for j, line := range current {
		words[j] = wordsOf(a.new[line])
	}
	width := len(current) + 1
	best := make([]float32, (len(old)+1)*width) // of old[i:] and current[j:]
	paired := make([]bool, len(best))
	for i, line := range slices.Backward(old) {
		own := wordsOf(a.old[line])
		for j := range slices.Backward(current) {
			at, score := i*width+j, float32(1)
			if a.old[line] != a.new[current[j]] {
				score = 0.9 * likeness(own, words[j])
			}
			best[at] = max(best[at+1], best[at+width])
			if score >= 0.45 && score+best[at+width+1] >= best[at] {
				best[at], paired[at] = score+best[at+width+1], true
			}
		}
	}
	for i, j := 0, 0; i < len(old) && j < len(current); {
		switch at := i*width + j; {
		case paired[at]:
			a.pair(old[i], current[j])
			i, j = i+1, j+1
		case best[at+width] >= best[at+1]:
			i++
		default:
			j++
		}
	}
}

func wordsOf(text string) []string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	slices.Sort(words)
	return words
}

// likeness returns the part of two sorted lists that they have in common, from 0 to 1.
func likeness(a, b []string) float32 {
	total, shared := len(a)+len(b), 0
	for len(a) > 0 && len(b) > 0 {
		switch order := strings.Compare(a[0], b[0]); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			a, b, shared = a[1:], b[1:], shared+2
		}
	}
	return float32(shared) / float32(max(total, 1))
}

// pairRewritten pairs lines that were replaced by as many others between the same neighbours.
func (a *alignment) pairRewritten() {
	for start := 0; start < len(a.old); start++ {
		end := start
		for end < len(a.old) && a.toNew[end] == unmatched {
			end++
		}
		from, to := 0, len(a.new)
		if start > 0 {
			from = a.toNew[start-1] + 1
		}
		if end < len(a.old) {
			to = a.toNew[end]
		}
		if to-from == end-start && !slices.ContainsFunc(a.toOld[from:to], func(i int) bool { return i != unmatched }) {
			for i := start; i < end; i++ {
				a.pair(i, from+i-start)
			}
		}
		start = end
	}
}
