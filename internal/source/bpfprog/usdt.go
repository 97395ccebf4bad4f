package bpfprog

import (
	"debug/elf"
	"encoding/binary"
	"io"
	"strings"
)

// usdtProbes returns the "provider:name" of a 64-bit binary's USDT probes, by virtual address.
func usdtProbes(binary io.ReaderAt) map[uint64]string {
	const maxNotes = 16 << 20
	file, err := elf.NewFile(binary)
	if err != nil || file.Class != elf.ELFCLASS64 {
		return nil
	}
	section := file.Section(".note.stapsdt")
	if section == nil {
		return nil
	}
	notes, _ := io.ReadAll(io.LimitReader(section.Open(), maxNotes)) // what could be read is still right
	return parseUSDTNotes(notes, file.ByteOrder)
}

// parseUSDTNotes reads ELF notes that hold three addresses, of which the first
// is the probe's, and then its provider and its name.
func parseUSDTNotes(notes []byte, order binary.ByteOrder) map[uint64]string {
	const headerSize, addressesSize = 12, 3 * 8
	padded := func(size uint32) uint64 { return (uint64(size) + 3) &^ 3 }
	probes := map[uint64]string{}
	for len(notes) >= headerSize {
		start := headerSize + padded(order.Uint32(notes))
		end := start + padded(order.Uint32(notes[4:]))
		if end > uint64(len(notes)) {
			break
		}
		if body := notes[start:end]; len(body) > addressesSize {
			provider, rest, _ := strings.Cut(string(body[addressesSize:]), "\x00")
			name, _, _ := strings.Cut(rest, "\x00")
			probes[order.Uint64(body)] = provider + ":" + name
		}
		notes = notes[end:]
	}
	return probes
}
