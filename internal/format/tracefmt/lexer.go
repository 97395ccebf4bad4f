package tracefmt

import (
	"strconv"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	stringToken // text is decoded, and joined with the strings next to it
	operatorToken
)

type token struct {
	kind tokenKind
	text string
}

var longOperators = []string{"->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"}

// tokenize splits the C of a print fmt. The last token is an endToken.
func tokenize(text string) []token {
	var tokens []token
	for text = skipSpace(text); text != ""; text = skipSpace(text) {
		var t token
		switch c := text[0]; {
		case c == '"':
			var joined []byte
			for strings.HasPrefix(text, `"`) {
				joined, text = appendQuoted(joined, text)
				text = skipSpace(text)
			}
			t = token{stringToken, string(joined)}
		case c == '\'':
			var char []byte
			char, text = appendQuoted(nil, text)
			t = token{numberToken, strconv.Itoa(int(append(char, 0)[0]))}
		case isWordByte(c):
			end := 1
			for end < len(text) && isWordByte(text[end]) {
				end++
			}
			if t, text = (token{wordToken, text[:end]}), text[end:]; isDigit(c) {
				t.kind = numberToken
			}
		default:
			t = token{operatorToken, text[:1]}
			for _, operator := range longOperators {
				if strings.HasPrefix(text, operator) {
					t.text = operator
				}
			}
			text = text[len(t.text):]
		}
		tokens = append(tokens, t)
	}
	return append(tokens, token{})
}

func skipSpace(text string) string {
	return strings.TrimLeft(text, " \t\r\n")
}

// appendQuoted decodes the literal that text starts with, and returns what follows it.
func appendQuoted(dst []byte, text string) (decoded []byte, rest string) {
	for i := 1; i < len(text); i++ {
		c := text[i]
		if c == text[0] {
			return dst, text[i+1:]
		}
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if escape := strings.IndexByte("ntr0", c); escape >= 0 {
				c = "\n\t\r\x00"[escape]
			}
		}
		dst = append(dst, c)
	}
	return dst, ""
}

func isDigit(c byte) bool {
	return '0' <= c && c <= '9'
}

func isAlphanumeric(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isWordByte(c byte) bool {
	return c == '_' || isAlphanumeric(c)
}
