package unit

import "testing"

func TestFormat(t *testing.T) {
	for _, c := range []struct {
		unit   Unit
		amount float64
		want   string
	}{
		{Count, 812, "812"}, {Count, 41_500, "41.5k"}, {Count, 999_600, "1.0M"},
		{Nanoseconds, 14, "14 ns"}, {Nanoseconds, 14.26, "14.3 ns"}, {Nanoseconds, 999.7, "1.00 µs"},
		{Nanoseconds, 1_250_000, "1.25 ms"}, {Nanoseconds, 7200e9, "7200 s"}, {Nanoseconds, -2500, "-2.50 µs"},
		{Bytes, 1000, "1000 B"}, {Bytes, 512 << 10, "512 KiB"},
	} {
		if got := c.unit.Format(c.amount); got != c.want {
			t.Errorf("%v %v is written %q, want %q", c.amount, c.unit, got, c.want)
		}
	}
}
