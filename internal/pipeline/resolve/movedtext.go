package resolve

import (
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// To get huge pages, programs copy their text to other memory and map that at the
// same address. The file then still says what lies there.

// movedText returns the file's mapping that m stands in for, if it does.
func (s *Session) movedText(p *process, m *perffile.Mmap) (mapping, bool) {
	isHugeFile := len(m.BuildID) == 0 && (strings.Contains(m.Path, "hugetlb") || strings.Contains(m.Path, "hugepage"))
	if !m.IsAnonymous() && !isHugeFile {
		return mapping{}, false
	}
	text := p.textUnder(m)
	if text == nil && m.Prot&perffile.ProtExec != 0 {
		text = p.textBefore(m)
	}
	if text == nil {
		return mapping{}, false
	}
	// A library may have been unloaded, of which no record tells. Whatever
	// takes its place is hardly ever aligned as large pages are.
	const smallestLargePage = 64 << 10
	if text.object != p.program && ((m.Addr|m.Len)%smallestLargePage != 0 || s.perfMapNamesAnyOf(p, m)) {
		return mapping{}, false
	}
	return mapping{start: m.Addr, size: m.Len, bias: text.bias, object: text.object}, true
}

// textUnder returns the code of a file that lies at both ends of m, or nil.
func (p *process) textUnder(m *perffile.Mmap) *mapping {
	first := p.mappings.mapped.find(m.Addr)
	if file := first.file(); file == nil || !file.isCode {
		return nil
	}
	last := p.mappings.mapped.find(m.Addr + m.Len - 1)
	if last == nil || last.object != first.object || last.bias != first.bias {
		return nil
	}
	return first
}

// textBefore serves text that was moved before the recording began. It returns
// the mapping just below m, if by its file's headers the code goes on all through m.
func (p *process) textBefore(m *perffile.Mmap) *mapping {
	below := p.mappings.mapped.find(m.Addr - 1)
	file := below.file()
	if file == nil || !file.isCode || below.end() != m.Addr || file.open() == nil {
		return nil
	}
	if !file.file.Binary().HoldsCode(m.Addr-below.bias, m.Len) {
		return nil
	}
	return below
}

// claimTextBelow is textBefore for the other side: it gives a file's new mapping
// the anonymous code just below it, if the file's code goes on all through that.
func (p *process) claimTextBelow(text *mapping) {
	below := p.mappings.mapped.find(text.start - 1)
	if below == nil || below.object != p.generated || below.end() != text.start || below.size > text.start-text.bias {
		return
	}
	if file := text.file().open(); file != nil && file.Binary().HoldsCode(below.start-text.bias, below.size+1) {
		p.mappings.add(mapping{start: below.start, size: below.size, bias: text.bias, object: text.object})
	}
}

func (s *Session) perfMapNamesAnyOf(p *process, m *perffile.Mmap) bool {
	own, err := s.user.finder.PerfMap(s.describeProcess(p))
	return err == nil && own.NamesAnyOf(m.Addr, m.Addr+m.Len)
}
