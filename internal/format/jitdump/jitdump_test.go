package jitdump

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
)

const pid = 7

// encode joins numbers, and strings as they are.
func encode(order binary.ByteOrder, fields ...any) (b []byte) {
	for _, field := range fields {
		if text, ok := field.(string); ok {
			field = []byte(text)
		}
		b, _ = binary.Append(b, order, field)
	}
	return b
}

func sampleDump(order binary.ByteOrder, padding uint32, lineShift uint64) []byte {
	dump := encode(order, []uint32{magic, 1, headerSize, 62, padding, pid}, []uint64{0, 0})
	add := func(kind uint32, time uint64, fields ...any) {
		body := encode(order, fields...)
		dump = append(dump, encode(order, kind, uint32(prefixSize+len(body)), time, body)...)
	}
	add(recordDebugInfo, 9, []uint64{0x1000, 2}, 0x1000+lineShift, []uint32{3, 0}, "a.js\x00", 0x1002+lineShift, []uint32{4, 0}, "\xff\x00")
	add(recordLoad, 10, []uint32{pid, pid}, []uint64{0x1000, 0x1000, 4, 1}, "first\x00", "code")
	add(4, 11, "unwinding information")
	add(recordLoad, 12, []uint32{pid + 1, pid + 1}, []uint64{0x1000, 0x1000, 1, 2}, "of a child\x00", "c")
	add(recordMove, 13, []uint32{pid, pid}, []uint64{0x2000, 0x1000, 0x2000, 4, 1})
	add(recordMove, 14, []uint32{pid, pid}, []uint64{0x3000, 0x1000, 0x3000, 4, 99})
	add(recordLoad, 15, []uint32{pid, pid}, []uint64{0x1000, 0x1000, 2, 3}, "second\x00", "go")
	return dump
}

func TestDumpIsReadAsItGrows(t *testing.T) {
	want := []string{"10 1000 first code [{0 a.js 3} {2 a.js 4}]", "13 2000 first code [{0 a.js 3} {2 a.js 4}]", "15 1000 second go []"}
	for _, dump := range [][]byte{sampleDump(binary.LittleEndian, 0, 0), sampleDump(binary.BigEndian, v8Padding, 0x40)} {
		file := bytes.NewReader(dump)
		for cut := range file.Size() {
			var r Reader
			early, earlyErr := r.Read(file, cut)
			late, lateErr := r.Read(file, file.Size())
			var got []string
			for _, p := range append(early, late...) {
				code, _ := p.Code.Instructions(file)
				lines, _ := r.Lines(file, p.Code)
				got = append(got, fmt.Sprintf("%d %x %s %s %v", p.Time, p.Addr, p.Code.Name, code, lines))
			}
			if err := errors.Join(earlyErr, lateErr); err != nil || !slices.Equal(got, want) {
				t.Fatalf("cut at %d: %q, %v", cut, got, err)
			}
		}
	}
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	dump := append(sampleDump(binary.LittleEndian, 0, 0), make([]byte, prefixSize)...)
	if placements, err := new(Reader).Read(bytes.NewReader(dump), int64(len(dump))); len(placements) != 3 || err == nil {
		t.Errorf("%d placements, %v", len(placements), err)
	}
	if _, err := new(Reader).Read(bytes.NewReader(dump[1:]), int64(len(dump)-1)); !errors.Is(err, ErrNotDump) {
		t.Errorf("without the magic number: %v", err)
	}
}

func TestV8sSpoiltFileNames(t *testing.T) {
	const pointers = "\x8e\x1a\xda\x1f\x00\x00\x00\x004\x80\x8e\xfd\xf7F=\xb3"
	order := binary.LittleEndian
	record := encode(order, make([]byte, prefixSize), []uint64{0x1000, 3},
		uint64(0x1040), []uint32{5, 0}, pointers+"/app.js\x00",
		uint64(0x1044), []uint32{6, 0}, pointers+"/lib.js\x00",
		uint64(0x1048), []uint32{7, 0}, pointers+"/app.js\x00\x00\x00")
	r := Reader{order: order, isV8: true, LinesAreShifted: true}
	const script = "/srv/www/current/app.js"
	code := &Code{Name: "JS:*burn " + script + ":4:14", Addr: 0x1000, Size: 16, lines: extent{0, int64(len(record))}}
	got, err := r.Lines(bytes.NewReader(record), code)
	if want := []Line{{0, script, 5}, {4, "", 0}, {8, script, 7}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func FuzzDump(f *testing.F) {
	f.Add(sampleDump(binary.LittleEndian, 0, 0))
	f.Add(sampleDump(binary.LittleEndian, v8Padding, 0x40))
	f.Fuzz(func(t *testing.T, dump []byte) {
		var r Reader
		file := bytes.NewReader(dump)
		placements, _ := r.Read(file, file.Size())
		for _, p := range placements {
			code, codeErr := p.Code.Instructions(file)
			_, linesErr := r.Lines(file, p.Code)
			if err := errors.Join(codeErr, linesErr); err != nil || uint64(len(code)) != p.Code.Size {
				t.Errorf("%+v has %d bytes, %v", p.Code, len(code), err)
			}
		}
	})
}
