package testrun

import (
	"slices"
	"strings"
	"testing"
)

func FuzzVerifierLog(f *testing.F) {
	f.Add("verification time 413 usec\nstack depth 16+32\nprocessed 58 insns (limit 1000000) max_states_per_insn 0\n")
	f.Add("; x = *p;\n" + strings.Repeat("0: (b7) r0 = 0\n", 20) + "R1 invalid mem access 'scalar'\nstack depth max 8")
	f.Fuzz(func(t *testing.T, log string) {
		if v := parseVerifier(log); v.Instructions != 0 && !strings.Contains(log, "processed ") {
			t.Errorf("%d instructions in a log that has no count", v.Instructions)
		}
		lines := strings.Split(log, "\n")
		end := endOfLog(lines)
		if end[len(end)-1] != lines[len(lines)-1] || !slices.Contains(lines, end[0]) {
			t.Errorf("%q is not the end of %q", end, lines)
		}
	})
}
