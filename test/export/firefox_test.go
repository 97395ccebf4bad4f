package export

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The types and rules below are those of src/types/gecko-profile.ts and
// src/profile-logic/process-profile.ts in the Firefox Profiler.

type geckoTable struct {
	Schema map[string]int
	Data   [][]any
}

type geckoThread struct {
	Name                                     string
	TID                                      int
	Samples, StackTable, FrameTable, Markers geckoTable
	StringTable                              []string
}

type geckoProfile struct {
	Meta struct {
		Interval     float64
		Categories   []struct{ Name, Color string }
		MarkerSchema []struct {
			Name string
			Data []struct{ Key string }
		}
	}
	Threads []geckoThread
}

func (table geckoTable) index(row int, column string) int {
	return int(table.Data[row][table.Schema[column]].(float64))
}

func assertKeys(t *testing.T, object any, required string) {
	t.Helper()
	for key := range strings.FieldsSeq(required) {
		if _, found := object.(map[string]any)[key]; !found {
			t.Errorf("no %s among %v", key, slices.Sorted(maps.Keys(object.(map[string]any))))
		}
	}
}

func (table geckoTable) check(t *testing.T, columns string) {
	t.Helper()
	want := map[string]int{}
	for i, name := range strings.Fields(columns) {
		want[name] = i
	}
	assertEqual(t, "schema", table.Schema, want)
	for _, row := range table.Data {
		if len(row) != len(want) {
			t.Fatalf("%v does not have %s", row, columns)
		}
	}
}

func (thread geckoThread) check(t *testing.T) {
	t.Helper()
	thread.Samples.check(t, "stack time responsiveness")
	thread.StackTable.check(t, "prefix frame")
	thread.FrameTable.check(t, "location relevantForJS innerWindowID implementation line column category subcategory")
	thread.Markers.check(t, "name startTime endTime phase category data")
	for i, row := range thread.StackTable.Data {
		if row[0] != nil && thread.StackTable.index(i, "prefix") >= i || thread.StackTable.index(i, "frame") >= len(thread.FrameTable.Data) {
			t.Fatalf("stack %d is %v", i, row)
		}
	}
	if !slices.IsSortedFunc(thread.Samples.Data, func(a, b []any) int { return int(1e6 * (a[1].(float64) - b[1].(float64))) }) {
		t.Error("the samples are out of order")
	}
}

func TestFirefoxFormat(t *testing.T) {
	s := newSandbox(t)
	text := s.Bpfprof("export", "-i", "hostile.data", "--format", "firefox")
	loose, p := decode[map[string]any](t, text), decode[geckoProfile](t, text)
	assertKeys(t, loose, "meta libs threads pausedRanges processes")
	assertKeys(t, loose["meta"], "version startTime shutdownTime categories markerSchema interval stackwalk debug gcpoison asyncstack processType")
	assertKeys(t, loose["threads"].([]any)[0], "name registerTime unregisterTime processType tid pid markers samples frameTable stackTable stringTable")
	assertEqual(t, "the default category's colour", p.Meta.Categories[0].Color, "grey")

	byThread, byFunction, byCategory := map[string]uint64{}, map[string]uint64{}, map[string]uint64{}
	native := regexp.MustCompile(`^(.*) \(in ([^)]*)\)$`)
	for _, thread := range p.Threads {
		thread.check(t)
		byThread[strconv.Itoa(thread.TID)] = uint64(len(thread.Samples.Data))
		for i := range thread.Samples.Data {
			frame := thread.StackTable.index(thread.Samples.index(i, "stack"), "frame")
			byCategory[p.Meta.Categories[thread.FrameTable.index(frame, "category")].Name]++
			if name := native.FindStringSubmatch(thread.StringTable[thread.FrameTable.index(frame, "location")])[1]; name[0] != '[' {
				byFunction[name]++
			}
		}
	}
	want := report(t, s, "-i", "hostile.data", "--no-children", "--sort", "tid,sym")
	assertEqual(t, "samples by thread", byThread, want.samplesBy(func(row reportRow) string { return strconv.Itoa(row.TID) }))
	assertEqual(t, "samples by function", byFunction, want.samplesBy(namedSymbol))
	assertEqual(t, "samples in BPF", byCategory["BPF"], want.BPF.Self.Samples+want.BPF.Trampolines.Samples)
	assertEqual(t, "interval", p.Meta.Interval, float64(want.Period/want.Samples)/1e6)
}

func TestFirefoxHasTheStacksOfFolded(t *testing.T) {
	s := newSandbox(t)
	inputs := []string{"known.data", "rebuilt.data", "known.data"}
	got, want := map[string]uint64{}, map[string]uint64{}
	for _, thread := range decode[geckoProfile](t, s.Bpfprof(append([]string{"export", "--format", "firefox"}, inputs...)...)).Threads {
		thread.check(t)
		var paths []string
		for row, cells := range thread.StackTable.Data {
			path := ""
			if cells[thread.StackTable.Schema["prefix"]] != nil {
				path = paths[thread.StackTable.index(row, "prefix")]
			}
			location := thread.StringTable[thread.FrameTable.index(thread.StackTable.index(row, "frame"), "location")]
			paths = append(paths, path+";"+location[:strings.LastIndex(location, " (in ")])
		}
		for i := range thread.Samples.Data {
			got[paths[thread.Samples.index(i, "stack")]]++
		}
	}
	for stack, count := range folded(t, s, inputs...) {
		want[stack[strings.IndexByte(stack, ';'):]] += count
	}
	assertEqual(t, "samples by stack", got, want)
}

func TestFirefoxMarksLoadsAndUnloads(t *testing.T) {
	s := newSandbox(t)
	p := decode[geckoProfile](t, s.Bpfprof("export", "-i", "two.data", "-i", "known.data", "--prog", "timed,known", "--format", "firefox"))
	markers := map[float64]string{}
	for _, thread := range p.Threads {
		thread.check(t)
		for i, row := range thread.Markers.Data {
			data := row[5].(map[string]any)
			assertEqual(t, "marker type", data["type"].(string), p.Meta.MarkerSchema[0].Name)
			for _, field := range p.Meta.MarkerSchema[0].Data {
				assertKeys(t, data, field.Key)
			}
			markers[row[1].(float64)] = thread.StringTable[thread.Markers.index(i, "name")] + " " + data["program"].(string)
		}
	}
	var inOrder []string
	for _, time := range slices.Sorted(maps.Keys(markers)) {
		inOrder = append(inOrder, markers[time])
	}
	assertEqual(t, "markers", inOrder, []string{"BPF load timed", "BPF unload timed", "BPF load known"})
}
