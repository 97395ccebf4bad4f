package usercode

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

// An image is what an ELF file says about its own code. None of bpfprof's readers is used.
type image struct {
	*elf.File
	symbols []elf.Symbol
	// described are the functions whose callers can be found without guessing, in order.
	described []span
	isGo      bool
}

type span struct{ start, end uint64 }

func (s span) has(addr uint64) bool { return s.start <= addr && addr < s.end }

func symbolSpan(s elf.Symbol) span { return span{s.Value, s.Value + s.Size} }

func readImage(content []byte) (*image, error) {
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	im := &image{File: file, isGo: file.Section(".gopclntab") != nil}
	im.addSymbols(file)
	if note := im.section(".note.gnu.build-id"); len(note) > 17 {
		id := hex.EncodeToString(note[16:])
		if debug, err := elf.Open("/usr/lib/debug/.build-id/" + id[:2] + "/" + id[2:] + ".debug"); err == nil {
			im.addSymbols(debug)
			debug.Close()
		}
	}
	im.described = im.framedByCFI()
	for _, s := range im.symbols {
		// Go's runtime switches stacks and fakes calls.
		if im.isGo && elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 && !strings.HasPrefix(s.Name, "runtime.") {
			im.described = append(im.described, symbolSpan(s))
		}
	}
	slices.SortFunc(im.described, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return im, nil
}

func (im *image) addSymbols(file *elf.File) {
	static, _ := file.Symbols() // either table may be absent
	dynamic, _ := file.DynamicSymbols()
	im.symbols = slices.Concat(im.symbols, static, dynamic)
}

func (im *image) section(name string) []byte {
	if s := im.Section(name); s != nil {
		data, _ := s.Data()
		return data
	}
	return nil
}

// framedByCFI returns the range of each entry in .eh_frame, in the encoding that compilers use.
func (im *image) framedByCFI() (spans []span) {
	le, data := binary.LittleEndian, im.section(".eh_frame")
	for at := 0; at+16 <= len(data); at += 4 + int(le.Uint32(data[at:])) {
		if le.Uint32(data[at:]) != 0 && le.Uint32(data[at+4:]) != 0 {
			start := im.Section(".eh_frame").Addr + uint64(at+8) + uint64(int32(le.Uint32(data[at+8:])))
			spans = append(spans, span{start, start + uint64(le.Uint32(data[at+12:]))})
		}
	}
	return spans
}

func (im *image) address(offset uint64) uint64 {
	for _, p := range im.Progs {
		if p.Type == elf.PT_LOAD && offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr
		}
	}
	return 0
}

// code returns the bytes of a range, or zeros where the file has none.
func (im *image) code(s span) []byte {
	code := make([]byte, s.end-s.start)
	for _, p := range im.Progs {
		if p.Type == elf.PT_LOAD && s.start-p.Vaddr < p.Filesz {
			_, _ = p.ReadAt(code, int64(s.start-p.Vaddr))
		}
	}
	return code
}

func (im *image) function(addr uint64) (span, bool) {
	i, found := slices.BinarySearchFunc(im.described, addr, func(s span, addr uint64) int { return cmp.Compare(s.start, addr) })
	if !found {
		i = max(i-1, 0)
	}
	if i < len(im.described) && im.described[i].has(addr) {
		return im.described[i], true
	}
	return span{}, false
}

func (im *image) inPLT(addr uint64) bool {
	return slices.ContainsFunc(im.Sections, func(s *elf.Section) bool {
		return strings.HasPrefix(s.Name, ".plt") && addr-s.Addr < s.Size
	})
}

func (im *image) returnsFromSignal(addr uint64) bool {
	const rtSigreturn = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05" // mov $15, %rax; syscall
	return bytes.Contains(im.code(span{addr - 8, addr + 10}), []byte(rtSigreturn))
}

// anywhere is the target of an indirect call or jump.
const anywhere = 0

// callsBefore returns the target of each way to read the bytes before an address as a call.
func (im *image) callsBefore(addr uint64) (targets []uint64) {
	if im.Machine == elf.EM_AARCH64 {
		switch word := binary.LittleEndian.Uint32(im.code(span{addr - 4, addr})); {
		case word>>26 == 0b100101: // bl
			return []uint64{addr - 4 + uint64(int32(word<<6)>>4)}
		case word&0xfeff_f000 == 0xd63f_0000: // blr, with or without authentication
			return []uint64{anywhere}
		}
		return nil
	}
	for size := uint64(2); size <= 8; size++ {
		if in, err := x86asm.Decode(im.code(span{addr - size, addr}), 64); err == nil && in.Op == x86asm.CALL && in.Len == int(size) {
			targets = append(targets, x86Target(in, addr))
		}
	}
	return targets
}

func x86Target(in x86asm.Inst, end uint64) uint64 {
	if distance, direct := in.Args[0].(x86asm.Rel); direct {
		return end + uint64(distance)
	}
	return anywhere
}

// jumps returns where a function may go on without a call.
func (im *image) jumps(f span) (targets []uint64) {
	code := im.code(f)
	if im.Machine == elf.EM_AARCH64 {
		for at := 0; at+4 <= len(code); at += 4 {
			switch word := binary.LittleEndian.Uint32(code[at:]); {
			case word>>26 == 0b000101: // b
				targets = append(targets, f.start+uint64(at)+uint64(int32(word<<6)>>4))
			case word&0xfeff_f000 == 0xd61f_0000: // br
				return []uint64{anywhere}
			}
		}
		return targets
	}
	var last x86asm.Op
	for at := 0; at < len(code); {
		in, err := x86asm.Decode(code[at:], 64)
		if err != nil || in.Op == 0 {
			return []uint64{anywhere}
		}
		if at, last = at+in.Len, in.Op; strings.HasPrefix(in.Op.String(), "J") {
			targets = append(targets, x86Target(in, f.start+uint64(at)))
		}
	}
	if !slices.Contains([]x86asm.Op{x86asm.RET, x86asm.JMP, x86asm.CALL, x86asm.UD2, x86asm.INT}, last) {
		return []uint64{anywhere} // assembly that runs on into the next function
	}
	return targets
}

// leadsTo reports whether code that is entered at target can reach goal by jumps alone.
func (im *image) leadsTo(target uint64, goal func(function span) bool) bool {
	seen := map[span]bool{}
	for open := []uint64{target}; len(open) > 0; open = open[1:] {
		f, described := im.function(open[0])
		if !described || im.inPLT(open[0]) || goal(f) {
			return true
		}
		if !seen[f] {
			seen[f], open = true, append(open, im.jumps(f)...)
		}
	}
	return false
}
