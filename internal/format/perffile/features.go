package perffile

import (
	"bytes"
	"errors"
	"maps"
	"slices"
)

func (h *Header) textFeatures() map[Feature]*string {
	return map[Feature]*string{
		FeatureHostname: &h.Hostname, FeatureOSRelease: &h.OSRelease, FeatureVersion: &h.Version,
		FeatureArch: &h.Arch, FeatureCPUDesc: &h.CPUDesc, FeatureCPUID: &h.CPUID,
	}
}

// setFeature keeps data, and fills in the fields that it describes.
func (h *Header) setFeature(f Feature, data []byte) error {
	h.Features[f] = data
	c := cursor{b: data, big: h.BigEndian}
	switch f {
	case FeatureCPUCount:
		h.CPUsAvailable, h.CPUsOnline = c.u32(), c.u32()
	case FeatureTotalMemory:
		h.TotalMemoryKB = c.u64()
	case FeatureCmdline:
		h.Cmdline = c.texts()
	case FeatureClockData:
		c.u32() // version
		h.Clock = &ClockData{ClockID: c.u32(), WallTimeNS: c.u64(), ClockNS: c.u64()}
	case FeatureEventDesc:
		h.decodeEventNames(&c)
	case FeatureGroupDesc:
		return h.decodeGroups(&c)
	case FeatureBuildID:
		return h.decodeBuildIDs(data)
	default:
		if field := h.textFeatures()[f]; field != nil && len(data) > 0 {
			*field = c.text()
		}
	}
	return c.err()
}

func (h *Header) decodeEventNames(c *cursor) {
	count, attrSize := c.u32(), uint64(c.u32())
	for i := range c.count(uint64(count), attrSize+8) {
		c.bytes(attrSize)
		idCount := c.u32()
		name := c.text()
		ids := c.ids(uint64(idCount))
		if c.short || i >= len(h.Events) {
			return
		}
		// Tools that drop events can leave the two lists out of step.
		if e := h.Events[i]; len(ids) == 0 || len(e.IDs) == 0 || slices.Contains(e.IDs, ids[0]) {
			e.Name = name
		}
	}
}

func (h *Header) decodeGroups(c *cursor) error {
	for range c.count(uint64(c.u32()), 12) {
		name, leader, size := c.text(), uint64(c.u32()), uint64(c.u32())
		if size == 0 || leader+size > uint64(len(h.Events)) {
			return errors.New("a group names events that are not there")
		}
		if name == anonymousGroup {
			name = ""
		}
		h.Events[leader].GroupName, h.Events[leader].GroupSize = name, int(size)
	}
	return c.err()
}

const (
	anonymousGroup  = "{anon_group}"
	maxBuildID      = 20
	miscBuildIDSize = 1 << 15 // the byte after the id holds its length
	hostPID         = -1
)

func (h *Header) decodeBuildIDs(data []byte) error {
	for len(data) > 0 {
		rec, size := peekRecord(data, h.BigEndian)
		if size < recordHeaderSize || size > len(data) {
			return errors.New("an entry has an impossible size; the earlier entries are kept")
		}
		rec.Body = data[recordHeaderSize:size]
		if err := h.addBuildID(&rec); err != nil {
			return err
		}
		data = data[size:]
	}
	return nil
}

func (h *Header) addBuildID(rec *Record) error {
	c := rec.cursor()
	// perf before 2.6.35 had no pid here. Its first entry is the kernel's,
	// whose name then starts four bytes early.
	if !bytes.HasPrefix(rec.Body[min(24, len(rec.Body)):], []byte("[kernel.kallsyms]")) {
		c.i32()
	}
	field := c.bytes(maxBuildID + 4)
	if c.short {
		return errShort
	}
	size := maxBuildID
	if rec.Misc&miscBuildIDSize != 0 {
		size = min(int(field[maxBuildID]), maxBuildID)
	}
	h.BuildIDs = append(h.BuildIDs, BuildID{Mode: rec.Mode(), ID: slices.Clone(field[:size]), Path: cString(c.b)})
	return nil
}

func (id BuildID) append(b []byte, typ RecordType) []byte {
	b, start := beginRecord(b, typ, uint16(id.Mode)|miscBuildIDSize)
	pid := int32(hostPID)
	var field [maxBuildID + 4]byte
	field[maxBuildID] = byte(copy(field[:maxBuildID], id.ID))
	b = append(le.AppendUint32(b, uint32(pid)), field[:]...)
	b = append(appendPadded(b, id.Path, 8), 0, 0, 0, 0) // the fixed part is 36 bytes
	return endRecord(b, start)
}

// encodeFeatures returns every feature of h as perf stores it.
func (h *Header) encodeFeatures() map[Feature][]byte {
	out := map[Feature][]byte{}
	maps.Copy(out, h.Features)
	for f, field := range h.textFeatures() {
		if *field != "" {
			out[f] = AppendText(nil, *field)
		}
	}
	if h.CPUsAvailable != 0 {
		out[FeatureCPUCount] = appendPair(nil, int32(h.CPUsAvailable), int32(h.CPUsOnline))
	}
	if h.TotalMemoryKB != 0 {
		out[FeatureTotalMemory] = appendWords(nil, h.TotalMemoryKB)
	}
	if len(h.Cmdline) > 0 {
		b := le.AppendUint32(nil, uint32(len(h.Cmdline)))
		for _, arg := range h.Cmdline {
			b = AppendText(b, arg)
		}
		out[FeatureCmdline] = b
	}
	if h.Clock != nil {
		const version = 1
		out[FeatureClockData] = appendWords(appendPair(nil, version, int32(h.Clock.ClockID)), h.Clock.WallTimeNS, h.Clock.ClockNS)
	}
	delete(out, FeatureBuildID)
	for _, id := range h.BuildIDs {
		out[FeatureBuildID] = id.append(out[FeatureBuildID], 0)
	}
	out[FeatureEventDesc] = h.encodeEventNames()
	if groups := h.encodeGroups(); groups != nil {
		out[FeatureGroupDesc] = groups
	}
	return out
}

func (h *Header) attrSize() int {
	size := attrSizeUsual
	for _, e := range h.Events {
		size = max(size, e.Attr.encodedSize())
	}
	return size
}

func (h *Header) encodeEventNames() []byte {
	size := h.attrSize()
	b := appendPair(nil, int32(len(h.Events)), int32(size))
	for _, e := range h.Events {
		b = le.AppendUint32(e.Attr.append(b, size), uint32(len(e.IDs)))
		b = appendWords(AppendText(b, e.Name), e.IDs...)
	}
	return b
}

func (h *Header) encodeGroups() []byte {
	var entries []byte
	var count uint32
	for i, e := range h.Events {
		if e.GroupSize < 2 {
			continue
		}
		name := e.GroupName
		if name == "" {
			name = anonymousGroup
		}
		entries = appendPair(AppendText(entries, name), int32(i), int32(e.GroupSize))
		count++
	}
	if count == 0 {
		return nil
	}
	return append(le.AppendUint32(nil, count), entries...)
}
