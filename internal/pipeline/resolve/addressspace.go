package resolve

// mapping places part of an Object in a process. It never changes once it is in a tree.
type mapping struct {
	start, size uint64
	bias        uint64 // an address minus bias is an address of the object
	object      *Object
}

func (m *mapping) holds(addr uint64) bool { return addr-m.start < m.size }

func (m *mapping) end() uint64 { return m.start + m.size }

// file returns what is mapped if that is a file, or nil. m may be nil.
func (m *mapping) file() *fileSource {
	if m == nil {
		return nil
	}
	file, _ := m.object.source.(*fileSource)
	return file
}

// addressSpace is what a process has in its memory.
type addressSpace struct {
	mapped mappingTree
	// dumped is the code that jitdumps have placed. It shows wherever no file is
	// mapped, since runtimes map their memory anew with each change of protection.
	dumped mappingTree
	recent *mapping // what findAgain found last
}

func (a *addressSpace) isEmpty() bool { return a.mapped.root == nil }

func (a *addressSpace) share() addressSpace {
	return addressSpace{mapped: a.mapped.share(), dumped: a.dumped.share()}
}

func (a *addressSpace) add(m mapping) {
	a.mapped.add(m)
	a.recent = nil
}

func (a *addressSpace) addDumped(m mapping) {
	a.dumped.add(m)
	a.recent = nil
}

// find returns the mapping that holds addr, or nil.
func (a *addressSpace) find(addr uint64) *mapping {
	m := a.mapped.find(addr)
	if a.dumped.root == nil || m.file() != nil {
		return m
	}
	if code := a.dumped.find(addr); code != nil {
		return code
	}
	return m
}

// findAgain is find for the Session's own goroutine, and quick if the answer is the same as last time.
func (a *addressSpace) findAgain(addr uint64) *mapping {
	if m := a.recent; m != nil && addr-m.start < m.size {
		return m
	}
	return a.findAndRemember(addr)
}

func (a *addressSpace) findAndRemember(addr uint64) *mapping {
	m := a.find(addr)
	if a.dumped.root != nil && m != nil && m.file() == nil && m != a.dumped.find(addr) {
		// Dumped code lies within m, so the answer holds for this address alone.
		return &mapping{start: addr, size: 1, bias: m.bias, object: m.object}
	}
	a.recent = m
	return m
}
