package safetext

import (
	"bytes"
	"encoding/json"
	"io"
)

// WriteJSON prints a document that is safe for a terminal: on one line, unless it is indented.
func WriteJSON[T any](w io.Writer, document T, indent bool) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // C is full of < > &
	if indent {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(document); err != nil {
		return err
	}
	_, err := w.Write(JSON(encoded.Bytes()))
	return err
}

// MarshalJSON returns what WriteJSON would print for a value that JSON can hold, without the newline.
func MarshalJSON[T any](value T) []byte {
	var out bytes.Buffer
	if err := WriteJSON(&out, value, false); err != nil {
		return []byte("null")
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// AppendJSON gives what WriteJSON would, and is quick for plain text.
func AppendJSON(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(b, MarshalJSON(s)...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
