package usym

import (
	"encoding/hex"
	"strings"
)

// demangleOCaml turns camlLedger__sum_rows_271 into Ledger.sum_rows_271. It
// reports false for other names, such as the runtime's caml_alloc.
func demangleOCaml(name string) (string, bool) {
	rest, found := strings.CutPrefix(name, "caml")
	if !found || rest == "" || rest[0] < 'A' || rest[0] > 'Z' {
		return "", false
	}
	var plain []byte
	for rest != "" {
		escaped, isEscape := ocamlEscape(rest)
		switch {
		case isEscape:
			plain = append(plain, escaped)
			rest = rest[len("$3d"):]
		case strings.HasPrefix(rest, "__"):
			plain = append(plain, '.')
			rest = rest[len("__"):]
		default:
			plain = append(plain, rest[0])
			rest = rest[1:]
		}
	}
	return string(plain), true
}

// ocamlEscape decodes a "$" and two hexadecimal digits at the start of text.
func ocamlEscape(text string) (byte, bool) {
	if len(text) < 3 || text[0] != '$' {
		return 0, false
	}
	decoded, err := hex.DecodeString(text[1:3])
	if err != nil {
		return 0, false
	}
	return decoded[0], true
}
