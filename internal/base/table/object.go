package table

import (
	"strconv"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// Field is a member of a JSON object whose members are known only at run time.
type Field struct {
	Name string
	JSON []byte
}

// TextField returns a field that holds a string.
func TextField(name, text string) Field { return Field{name, safetext.AppendJSON(nil, text)} }

// IntField returns a field that holds a whole number.
func IntField(name string, n int64) Field { return Field{name, strconv.AppendInt(nil, n, 10)} }

// FieldOf returns a field that holds whatever encoding/json can write.
func FieldOf[T any](name string, value T) Field { return Field{name, safetext.MarshalJSON(value)} }

// Object is a JSON object that keeps the order of its fields. Of two fields of one name, the first counts.
type Object []Field

// MarshalJSON implements json.Marshaler.
func (o Object) MarshalJSON() ([]byte, error) {
	b := []byte{'{'}
	for i, f := range o {
		if o[:i].has(f.Name) {
			continue
		}
		if len(b) > 1 {
			b = append(b, ',')
		}
		b = append(safetext.AppendJSON(b, f.Name), ':')
		b = append(b, f.JSON...)
	}
	return append(b, '}'), nil
}

func (o Object) has(name string) bool {
	for _, f := range o {
		if f.Name == name {
			return true
		}
	}
	return false
}
