package safetext

import "testing"

func TestString(t *testing.T) {
	for in, want := range map[string]string{
		"std::vector<int>::push_back": "std::vector<int>::push_back",
		"naïve 関数":                    "naïve 関数",
		"\x1b[2Ja\nb\x7f":             `\x1b[2Ja\x0ab\x7f`,
		"bad\xff":                     `bad\xff`,
		"csi\u009b rtl\u202e":         `csi\u009b rtl\u202e`,
	} {
		if got := String(in); got != want {
			t.Errorf("String(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestCellIsNeverAFormula(t *testing.T) {
	for in, want := range map[string]string{
		"=1+1": "'=1+1", "+x": "'+x", "-x": "'-x", " @x": "' @x", "\t=x": `\x09=x`, "a=b": "a=b", "": "",
	} {
		if got := Cell(in); got != want {
			t.Errorf("Cell(%q) = %q, want %q", in, got, want)
		}
	}
}
