package perffile

import (
	"strings"
	"testing"
)

func FuzzFeatures(f *testing.F) {
	h := Header{Events: []*Event{{Name: "a", GroupSize: 2}, {Name: "b"}}, Cmdline: []string{"x"}, BuildIDs: []BuildID{{Path: "/x"}}, Clock: &ClockData{}}
	for feature, data := range h.encodeFeatures() {
		f.Add(uint8(feature), data, false)
	}
	f.Fuzz(func(t *testing.T, feature uint8, data []byte, big bool) {
		h := Header{Events: []*Event{{}, {}}, Features: map[Feature][]byte{}, BigEndian: big, CPUsAvailable: 2}
		_ = h.setFeature(Feature(feature), data) // what it kept of damaged data must be printable too
		if text := strings.Join(h.Describe(Feature(feature), true), "\n"); len(text) > 2000+400*len(data) {
			t.Errorf("%d bytes became %d of text", len(data), len(text))
		}
	})
}

func FuzzSample(f *testing.F) {
	f.Add(uint64(1<<25-1), uint64(31), uint64(branchHardwareIndex|branchCounters), make([]byte, 256), false)
	f.Fuzz(func(t *testing.T, sampleType, readFormat, branchType uint64, body []byte, big bool) {
		e := Event{Attr: Attr{
			SampleType: SampleType(sampleType), ReadFormat: ReadFormat(readFormat), BranchSampleType: branchType,
			UserRegs: 7, InterruptRegs: 3, Flags: FlagSampleIDAll,
		}}
		var s Sample
		rec := Record{Type: RecordSample, Body: body, big: big}
		e.ParseSampleID(&rec)
		if e.ParseSample(&rec, &s) == nil && 8*len(s.Callchain)+24*len(s.Branches)+len(s.Raw)+len(s.UserStack) > len(body) {
			t.Errorf("a sample of %d bytes holds more than that: %+v", len(body), s)
		}
	})
}
