package mapdump

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/cilium/ebpf/btf"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

var (
	u8     = &btf.Int{Name: "unsigned char", Size: 1}
	char   = &btf.Int{Name: "char", Size: 1, Encoding: btf.Char}
	s16    = &btf.Int{Name: "short", Size: 2, Encoding: btf.Signed}
	u32    = &btf.Int{Name: "unsigned int", Size: 4}
	record = &btf.Struct{Size: 12, Members: []btf.Member{
		{Name: "letter", Type: char},
		{Name: "bits", Type: u8, Offset: 9, BitfieldSize: 3},
		{Name: "signed", Type: s16, Offset: 16},
		{Offset: 32, Type: &btf.Union{Size: 4, Members: []btf.Member{
			{Name: "address", Type: u32}, {Name: "octets", Type: &btf.Array{Type: u8, Nelems: 4}},
		}}},
		{Name: "name", Type: &btf.Array{Type: char, Nelems: 4}, Offset: 64},
	}}
)

// encodeAll returns each entry as "KEY=VALUE,VALUE" in hex.
func encodeAll(text string, typ btf.Type, size int) ([]string, error) {
	var all []string
	err := Parse(text, func(entry Entry) error {
		key := make([]byte, 4)
		if err := entry.Key.Encode(key, u32, "key"); err != nil {
			return err
		}
		var values []string
		for _, datum := range entry.Values {
			value := make([]byte, size)
			if err := datum.Encode(value, typ, "value"); err != nil {
				return err
			}
			values = append(values, fmt.Sprintf("%x", value))
		}
		all = append(all, fmt.Sprintf("%x=%s", key, strings.Join(values, ",")))
		return nil
	})
	return all, err
}

const zeros = `"0x00","0x00","0x00","0x00"`

var forms = []struct {
	name, text string
	want       []string
}{
	{"nothing", "[]", nil},
	{"nothing, plain", "Found 0 elements\n", nil},
	{"bare hex and unescaped characters", `[{"key": 1, "value": {"letter": """, "bits": 0x5, "signed": -2}}, {"key": 2, "value": {"letter": "\"}}]`,
		[]string{"01000000=220afeff0000000000000000", "02000000=5c0000000000000000000000"}},
	{"an older bpftool's character", `[{"key": 1, "value": {"letter": ','}}]`, []string{"01000000=2c0000000000000000000000"}},
	{"one member of a union edited", `[{"key": 1, "value": {"": {"address": "10.0.0.1", "octets": [0,0,0,0]}, "name": "lo"}}]`,
		[]string{"01000000=000000000a0000016c6f0000"}},
	{"hex has what follows a string's end",
		`[{"key": [` + zeros + `], "value": [` + zeros + `,` + zeros + `,"0x00","0x11","0x22","0x33"], "formatted": {"key": 0, "value": {"name": ""}}}]`,
		[]string{"00000000=000000000000000000112233"}},
	{"names outlast a change of the type", `[{"key": [` + zeros + `], "value": ["0x09"], "formatted": {"key": 0, "value": {"signed": 9}}}]`,
		[]string{"00000000=000009000000000000000000"}},
	{"an unreadable entry", `[{"key": [` + zeros + `], "value": {"error": "No such file or directory"}}]`, nil},
	{"unreadable entries, plain", "key: 00 00 00 00  value: <no entry>\nkey:\n01 00 00 00\nvalue:\nUnknown error 524\nFound 0 elements\n", nil},
	{"a map by name", `[{"id": 3, "type": "hash", "name": "m", "flags": 0, "elements": [{"key": 1, "value": {}}]}]`,
		[]string{"01000000=000000000000000000000000"}},
	{"a series of entries", `{"key": 1, "value": {}}` + "\n" + `{"key": 2, "value": {},}`,
		[]string{"01000000=000000000000000000000000", "02000000=000000000000000000000000"}},
}

func TestForms(t *testing.T) {
	for _, form := range forms {
		got, err := encodeAll(form.text, record, 12)
		if diff := cmp.Diff(form.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", form.name, err, diff)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                         "empty",
		"hello":                                    `line 1: expected "[" or "key:"`,
		"key: 01 00 00 00\n":                       "no value",
		"key: 01 00 00 0g value: 00":               `"0g" is not a byte`,
		strings.Repeat("[", 1e6):                   "nested more than 64",
		`[{"key": 1, "valeu": 1}]`:                 `"valeu"`,
		`[{"key": 1.5, "value": {}}]`:              "whole number",
		`[{"key": 1, "value": 3}]`:                 "has the fields letter, bits, signed, address, octets, name",
		`[{"key": 1, "value": {"bits": 8}}]`:       "value.bits has 3 bits",
		`[{"key": 1, "value": {"name": "long!"}}]`: "holds only 4",
		`[{"elements": []}, {"elements": []}]`:     "several maps",
		`{"error": "get map by id (9): No"}`:       "bpftool's error",
		"[]\n[]":                                   "line 2: expected the end",
	} {
		if _, err := encodeAll(text, record, 12); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnyBytesSurviveThePlainForm(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.SliceOfN(rapid.Byte(), 1, 40).Draw(t, "value")
		newline := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "newline")
		format := rapid.SampledFrom([]string{"% x", "% X", "% #x"}).Draw(t, "format")
		text := "key:" + newline + "07 00 00 00" + newline + "value:" + newline
		for rest := value; len(rest) > 0; rest = rest[min(16, len(rest)):] {
			text += fmt.Sprintf(format, rest[:min(16, len(rest))]) + newline
		}
		got, err := encodeAll(text+"Found 1 element"+newline, nil, len(value))
		if want := []string{fmt.Sprintf("07000000=%x", value)}; err != nil || !cmp.Equal(got, want) {
			t.Fatalf("got %q, %v from %q", got, err, text)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, form := range forms {
		f.Add(form.text)
	}
	f.Add("key:\n01 00 00 00\nvalue (CPU 00): 00 00 00 00 00 00 00 00  00 00 00 00\n")
	f.Fuzz(func(t *testing.T, text string) {
		typed, _ := encodeAll(text, record, 12)
		untyped, _ := encodeAll(text, nil, 4)
		for _, entry := range append(typed, untyped...) {
			if strings.HasSuffix(entry, "=") {
				t.Errorf("the entry %s has no value", entry)
			}
		}
	})
}

func FuzzAssign(f *testing.F) {
	section := &btf.Datasec{Name: ".data", Size: 16, Vars: []btf.VarSecinfo{{Type: &btf.Var{Name: "r", Type: record}, Offset: 4, Size: 12}}}
	f.Add("r.octets[1]", "7")
	f.Add("r", `{"name": "x"}`)
	f.Fuzz(func(t *testing.T, path, text string) {
		value, err := ParseValue(text)
		if err != nil {
			return
		}
		contents := bytes.Repeat([]byte{0xff}, 16)
		_ = value.Assign(contents, section, path, nil)
		if string(contents[:4]) != "\xff\xff\xff\xff" {
			t.Errorf("%s=%s wrote outside its variable", path, text)
		}
	})
}
