package elfobj

import (
	"bytes"
	"hash/crc32"
)

// DebugLink returns the name and the checksum of the separate debug file that
// .gnu_debuglink points to.
func (f *File) DebugLink() (name string, crc uint32, ok bool) {
	name, rest := f.link(".gnu_debuglink")
	if name == "" || len(rest) < 4 {
		return "", 0, false
	}
	return name, f.elf.ByteOrder.Uint32(rest[len(rest)-4:]), true
}

// SharedDebugLink returns the path and build id of the file into which dwz
// moved the DWARF that this file shares with others.
func (f *File) SharedDebugLink() (path string, id BuildID, ok bool) {
	path, id = f.link(".gnu_debugaltlink")
	return path, id, id.Known() && len(id) <= maxIDSize
}

// link splits a section into the string that it starts with and the rest.
func (f *File) link(section string) (name string, rest []byte) {
	f.guard(section, func() error {
		data, err := f.contents(f.section(section))
		before, after, _ := bytes.Cut(data, []byte{0})
		name, rest = string(before), bytes.Clone(after)
		return err
	})
	return name, rest
}

// HasChecksum reports whether the file is the one that a debug link with this checksum means.
func (f *File) HasChecksum(crc uint32) (ok bool) {
	defer f.release()
	f.guard("checksum", func() error {
		ok = crc32.ChecksumIEEE(f.data) == crc
		return nil
	})
	return ok
}

// MiniDebugInfo returns the ELF file packed into .gnu_debugdata, which names
// the functions that .dynsym leaves out, or nil.
func (f *File) MiniDebugInfo() (mini *File) {
	f.guard(".gnu_debugdata", func() error {
		packed, err := f.contents(f.section(".gnu_debugdata"))
		if packed == nil {
			return err
		}
		data, err := unpackFile(packed, bytes.NewReader(packed))
		if err != nil {
			return err
		}
		mini, err = Parse(f.path, data)
		return err
	})
	return mini
}
