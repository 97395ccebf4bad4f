// Package ink colours text for a terminal. It uses only the basic attributes,
// which every theme keeps readable.
package ink

// Ink is a terminal attribute.
type Ink string

// The inks.
const (
	Plain   Ink = ""
	Bold    Ink = "1"
	Faint   Ink = "2"
	Hot     Ink = "1;31"
	Warm    Ink = "32"
	Place   Ink = "34"
	Operand Ink = "36"
)

// The shares from which a figure is coloured, as in perf.
const (
	HotPercent  = 5
	WarmPercent = 0.5
)

// ForShare returns the ink for a percentage.
func ForShare(percent float64) Ink {
	switch {
	case percent >= HotPercent:
		return Hot
	case percent >= WarmPercent:
		return Warm
	}
	return Plain
}

// Paint returns s in this ink.
func (i Ink) Paint(s string) string {
	if i == Plain {
		return s
	}
	return "\x1b[" + string(i) + "m" + s + "\x1b[0m"
}
