// Package unit says what weights measure, and writes figures for people.
package unit

import (
	"fmt"
	"math"
	"strconv"
)

// Unit is what the periods of an event measure.
type Unit uint8

// The units.
const (
	Count Unit = iota
	Nanoseconds
	Bytes
)

// String returns the unit's name in pprof and OpenTelemetry.
func (u Unit) String() string {
	return [...]string{Count: "count", Nanoseconds: "nanoseconds", Bytes: "bytes"}[u]
}

// Format writes an amount to about three digits, as in 41.5k, 1.25 ms or 512 KiB.
func (u Unit) Format(amount float64) string {
	switch u {
	case Nanoseconds:
		return scaled(amount, 1000, "ns", "µs", "ms", "s")
	case Bytes:
		return scaled(amount, 1024, "B", "KiB", "MiB", "GiB", "TiB")
	}
	return Brief(amount)
}

func scaled(amount, step float64, suffixes ...string) string {
	for len(suffixes) > 1 && math.Abs(amount) >= step-0.5 {
		amount /= step
		suffixes = suffixes[1:]
	}
	decimals := 0
	switch size := math.Abs(amount); {
	case size == math.Trunc(size):
	case size < 9.995:
		decimals = 2
	case size < 99.95:
		decimals = 1
	}
	return Fixed(amount, decimals) + " " + suffixes[0]
}

// Brief writes a count in at most five characters, as in 812 or 41.5k.
func Brief(n float64) string {
	if n > 0 && n < 9.95 && n != math.Round(n) {
		return Fixed(n, 1)
	}
	if n < 9999.5 {
		return Fixed(n, 0)
	}
	for _, prefix := range "kMGTPE" {
		n /= 1000
		if n < 99.95 {
			return fmt.Sprintf("%.1f%c", n, prefix)
		}
		if n < 999.5 {
			return fmt.Sprintf("%.0f%c", n, prefix)
		}
	}
	return "huge"
}

// Fixed writes a number with so many decimals.
func Fixed(n float64, decimals int) string { return strconv.FormatFloat(n, 'f', decimals, 64) }

// Commas writes a count in full, as in 1,234,567.
func Commas(n uint64) string {
	s := strconv.FormatUint(n, 10)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Counted writes a count with its noun, as in "1,024 samples".
func Counted(n uint64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Commas(n) + " " + noun
}

// Round keeps so many decimals, for JSON and CSV.
func Round(n float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(n*scale)/scale + 0 // adding 0 turns -0 into 0
}
