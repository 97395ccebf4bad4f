package export

import "testing"

func TestFoldedWordIsNoSyntax(t *testing.T) {
	for name, want := range map[string]string{
		"f(int, char)": "f(int, char)", "a;b\nc": `a:b\x0ac`, "worker 12": "worker_12", "v 1.5 ": "v_1.5", "#1": "_#1", " ": "[unknown]",
	} {
		if got := foldedWord(name); got != want {
			t.Errorf("%q became %q, want %q", name, got, want)
		}
	}
}
