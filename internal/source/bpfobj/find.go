package bpfobj

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/bpfprof/bpfprof/internal/base/files"
)

// Limits of the search for objects that nobody named.
const (
	maxArgumentWords = 256
	maxSearchedBytes = 256 << 20 // of one binary
	maxEmbedded      = 256       // objects in one binary
)

// AmongArguments returns the objects with DWARF that a command line names, also
// after an equals sign or within a shell command.
func AmongArguments(args []string) []*Object {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=;'"`, r) }
	words := slices.Clone(args)
	for _, arg := range args {
		words = append(words, strings.FieldsFunc(arg, isSeparator)...)
	}
	var objects []*Object
	tried := map[string]bool{}
	for _, word := range words {
		if tried[word] || len(tried) == maxArgumentWords {
			continue
		}
		tried[word] = true
		if !isObjectFile(word) {
			continue
		}
		if o, err := Open(word); err == nil && o.HasDWARF {
			objects = append(objects, o)
		}
	}
	return objects
}

func isObjectFile(path string) bool {
	f, err := files.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	header := make([]byte, headerSize)
	_, err = io.ReadFull(f, header)
	return err == nil && startsObject(header)
}

// headerSize is the part of an ELF header up to its machine.
const headerSize = 20

var elf64Magic = []byte(elf.ELFMAG + "\x02")

// startsObject looks for a relocatable file for BPF, in either byte order.
func startsObject(header []byte) bool {
	if len(header) < headerSize || !bytes.HasPrefix(header, elf64Magic) {
		return false
	}
	typeAndMachine := string(header[16:headerSize])
	return typeAndMachine == "\x01\x00\xf7\x00" || typeAndMachine == "\x00\x01\x00\xf7"
}

// Embedded returns the objects with DWARF among a binary's data, where Go's
// embed, Rust's include_bytes and libbpf's skeletons put them.
func Embedded(binary *os.File) []*Object {
	objects := embedded(binary)
	for _, o := range objects {
		o.Path = binary.Name()
	}
	return objects
}

func embedded(binary io.ReaderAt) []*Object {
	file, err := elf.NewFile(binary)
	if err != nil {
		return nil
	}
	var starts []int64
	budget := int64(maxSearchedBytes)
	for _, section := range file.Sections {
		isData := strings.HasPrefix(section.Name, ".rodata") || section.Name == ".data" || section.Name == ".noptrdata"
		if isData && section.Type == elf.SHT_PROGBITS {
			size := min(int64(section.FileSize), budget)
			starts = append(starts, findHeaders(binary, int64(section.Offset), size)...)
			budget -= size
		}
	}
	var objects []*Object
	for _, start := range starts[:min(len(starts), maxEmbedded)] {
		object := io.NewSectionReader(binary, start, maxSection)
		if !hasDWARF(object) {
			continue
		}
		if o, err := read(object); err == nil {
			objects = append(objects, o)
		}
	}
	return objects
}

func hasDWARF(object io.ReaderAt) bool {
	file, err := elf.NewFile(object)
	return err == nil && file.Section(".debug_info") != nil
}

// findHeaders returns where objects start within size bytes at offset.
func findHeaders(r io.ReaderAt, offset, size int64) []int64 {
	const stride = 256 << 10
	var starts []int64
	buf := make([]byte, stride+headerSize)
	for end := offset + size; offset < end && len(starts) < maxEmbedded; offset += stride {
		n, _ := r.ReadAt(buf[:min(int64(len(buf)), end-offset)], offset) // a short file has fewer objects
		for at := 0; ; at++ {
			skipped := bytes.Index(buf[at:n], elf64Magic)
			at += skipped
			if skipped < 0 || at >= stride {
				break
			}
			if startsObject(buf[at:n]) {
				starts = append(starts, offset+int64(at))
			}
		}
	}
	return starts
}
