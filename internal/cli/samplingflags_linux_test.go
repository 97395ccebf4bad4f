package cli

import "testing"

func TestParseByteSize(t *testing.T) {
	for text, want := range map[string]int64{
		"1B": 1, "4k": 4 << 10, "100M": 100 << 20, "1.5GiB": 3 << 29, "1T": 1 << 40,
		"100": 0, "5m": 0, "0K": 0, "-1G": 0, "0.1B": 0, "NaNG": 0, "InfG": 0, "9000000T": 0, "G": 0,
	} {
		if got, ok := parseByteSize(text); ok != (want > 0) || ok && got != want {
			t.Errorf("%s: got %d, %v; want %d", text, got, ok, want)
		}
	}
}
