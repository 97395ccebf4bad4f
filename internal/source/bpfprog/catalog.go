package bpfprog

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/payload"
)

// Catalog holds the programs of a recording. The zero value is ready to use.
// Its Add methods copy what they keep, take programs and BTF in any order, and
// update a Program that was handed out in place. After an error, what preceded
// the damage has been added. A Catalog is not safe for concurrent use.
type Catalog struct {
	// OnChange, if set, is told of each program that is added, or that news is about.
	OnChange func(id uint32)

	programs    map[uint32]*entry
	btfs        map[uint32]*btfEntry
	recentBTFs  recentIDs
	progArrays  map[uint32]map[uint32]*entry // map id -> the programs that use it
	trampolines map[uint64]string
	runs        runTable
	findOrigins OriginFinder
}

type entry struct {
	program *Program
	bound   bool // its names are set, which waits until somebody asks for it
}

type btfEntry struct {
	btf   *BTF // nil until it arrives
	users map[uint32]*entry
}

// AddInfoSection adds the programs of a BPF_PROG_INFO section or feature record.
func (c *Catalog) AddInfoSection(b []byte, order binary.ByteOrder) error {
	if len(b) < 4 {
		return fmt.Errorf("BPF program section: %w", errTruncated)
	}
	count, b := order.Uint32(b), b[4:]
	for i := range count {
		l, rest, err := parseLinear(b, order)
		if err != nil {
			return fmt.Errorf("BPF program %d of %d: %w", i+1, count, err)
		}
		if c.programs[l.u32(infoID)] == nil {
			for i, array := range l.arrays {
				l.arrays[i] = bytes.Clone(array)
			}
			c.add(newProgram(l), false)
		}
		b = rest
	}
	return nil
}

// AddBTFSection adds the objects of a BPF_BTF section or feature record.
func (c *Catalog) AddBTFSection(b []byte, order binary.ByteOrder) error {
	if len(b) < 4 {
		return fmt.Errorf("BTF section: %w", errTruncated)
	}
	var firstErr error
	count, b := order.Uint32(b), b[4:]
	for i := range count {
		if len(b) < 8 || uint64(order.Uint32(b[4:])) > uint64(len(b)-8) {
			return fmt.Errorf("BTF object %d of %d: %w", i+1, count, errTruncated)
		}
		data := b[8:][:order.Uint32(b[4:])]
		firstErr = cmp.Or(firstErr, c.addBTF(order.Uint32(b), data))
		b = b[8+len(data):]
	}
	return firstErr
}

// AddBTF adds the payload of a PrivateBTF record.
func (c *Catalog) AddBTF(data []byte) error {
	d := payload.Open(data)
	id, types := d.Uint32(), d.Bytes()
	if d.Err != nil {
		return fmt.Errorf("BTF record: %w", d.Err)
	}
	return c.addBTF(id, types)
}

// AddProgram adds the payload of a PrivateProgram record: a program, or news of
// where earlier programs are attached and what they tail-call.
func (c *Catalog) AddProgram(data []byte) error {
	news, err := parseProgramPayload(data)
	if err != nil {
		return fmt.Errorf("BPF program record: %w", err)
	}
	if news.program != nil {
		c.add(news.program, true)
	}
	for _, update := range news.updates {
		if e := c.programs[update.progID]; e != nil {
			update.apply(e.program)
			c.changed(update.progID)
		}
	}
	for mapID, calls := range news.tailCalls {
		for _, e := range c.progArrays[mapID] {
			e.program.Map(mapID).TailCalls = calls
		}
	}
	for _, t := range news.trampolines {
		setIn(&c.trampolines, t.trampoline, t.function)
	}
	return nil
}

func (c *Catalog) add(p *Program, private bool) {
	e := c.programs[p.ID]
	if e == nil {
		e = &entry{program: p}
		setIn(&c.programs, p.ID, e)
	} else {
		c.unlink(e)
		p.Attach = e.program.Attach
		p.AttachPoints = e.program.AttachPoints
		p.Owners = e.program.Owners
		*e.program = *p
	}
	if p.BTFID != 0 {
		c.btfEntry(p.BTFID).users[p.ID] = e
		if private {
			c.releaseBTF(c.recentBTFs.use(p.BTFID, readerBTFWindow))
		}
	}
	for _, m := range p.Maps {
		if m.Type == mapTypeProgArray {
			users := c.progArrays[m.ID]
			setIn(&users, p.ID, e)
			setIn(&c.progArrays, m.ID, users)
		}
	}
	if e.bound {
		c.bind(e)
	}
	c.changed(p.ID)
}

func (c *Catalog) changed(id uint32) {
	if c.OnChange != nil {
		c.OnChange(id)
	}
}

// unlink removes a program from the indexes of what it uses.
func (c *Catalog) unlink(e *entry) {
	p := e.program
	if b := c.btfs[p.BTFID]; b != nil {
		delete(b.users, p.ID)
	}
	for _, m := range p.Maps {
		if delete(c.progArrays[m.ID], p.ID); len(c.progArrays[m.ID]) == 0 {
			delete(c.progArrays, m.ID)
		}
	}
}

func (c *Catalog) btfEntry(id uint32) *btfEntry {
	if c.btfs[id] == nil {
		setIn(&c.btfs, id, &btfEntry{users: map[uint32]*entry{}})
	}
	return c.btfs[id]
}

func (c *Catalog) addBTF(id uint32, data []byte) error {
	if b := c.btfs[id]; id == 0 || b != nil && b.btf != nil {
		return nil
	}
	btf, err := parseBTF(id, data)
	if err != nil {
		return fmt.Errorf("BTF object with id %d: %w", id, err)
	}
	b := c.btfEntry(id)
	b.btf = btf
	for _, e := range b.users {
		if e.bound {
			c.bind(e)
		}
	}
	return nil
}

// releaseBTF drops an object that no program uses and that the writer would send again.
func (c *Catalog) releaseBTF(id uint32) {
	if b := c.btfs[id]; b != nil && len(b.users) == 0 && !slices.Contains(c.recentBTFs, id) {
		delete(c.btfs, id)
	}
}

func (c *Catalog) bind(e *entry) {
	var btf *BTF
	if b := c.btfs[e.program.BTFID]; b != nil {
		btf = b.btf
	}
	e.program.bind(btf)
	e.bound = true
	if find := c.findOrigins; find != nil {
		program := e.program
		program.foundOrigins = sync.OnceValues(func() (*Origins, error) { return find(program) })
	}
}

// ByID returns the program with the given id, or nil.
func (c *Catalog) ByID(id uint32) *Program {
	e := c.programs[id]
	if e == nil {
		return nil
	}
	if !e.bound {
		c.bind(e)
	}
	return e.program
}

// All returns the programs in order of id.
func (c *Catalog) All() []*Program {
	all := make([]*Program, 0, len(c.programs))
	for _, id := range slices.Sorted(maps.Keys(c.programs)) {
		all = append(all, c.ByID(id))
	}
	return all
}

// Forget lets go of an unloaded program. A Program that was handed out keeps
// working, with its BTF.
func (c *Catalog) Forget(id uint32) {
	delete(c.runs.series, id)
	if e := c.programs[id]; e != nil {
		delete(c.programs, id)
		c.unlink(e)
		c.releaseBTF(e.program.BTFID)
	}
}

// kernelTargetBit marks the number of a trampoline whose target is not a BPF program.
const kernelTargetBit = 1 << 31

// TrampolineTarget returns the function that the trampoline with the given
// kernel symbol, bpf_trampoline_N, is attached to.
func (c *Catalog) TrampolineTarget(symbol string) (string, bool) {
	number, ok := strings.CutPrefix(symbol, "bpf_trampoline_")
	if !ok {
		return "", false
	}
	number, _, _ = strings.Cut(number, "_") // older kernels add a generation
	key, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return "", false
	}
	name := c.trampolines[key]
	if name == "" && key&kernelTargetBit == 0 {
		if p := c.ByID(uint32(key >> 32)); p != nil {
			name = p.btf.funcName(uint32(key))
		}
	}
	return name, name != ""
}
