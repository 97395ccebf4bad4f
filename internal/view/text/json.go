package text

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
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
	_, err := w.Write(safetext.JSON(encoded.Bytes()))
	return err
}

// appendJSONString gives what WriteJSON would, and is quick for plain text.
func appendJSONString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			out := bytes.NewBuffer(b)
			_ = WriteJSON(out, s, false) // neither a string nor a buffer can fail
			return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
		}
	}
	return append(append(append(b, '"'), s...), '"')
}
