package perfevent

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text + "\n")}
	}
	return fsys
}

var (
	plain = Machine{
		PMUs: tree(map[string]string{
			"cpu/type": "4", "cpu/format/event": "config:0-7,32-35", "cpu/format/umask": "config:8-15",
			"cpu/format/inv": "config:23", "cpu/format/ldlat": "config1:0-15",
			"cpu/events/mem-loads": "event=0xcd,umask=0x1,ldlat=3", "cpu/events/needy": "event=?",
			"power/type": "12", "power/cpumask": "0,8", "power/format/event": "config:0-7",
			"power/events/energy": "event=0x02", "power/events/energy.unit": "Joules",
		}),
		Tracing: tree(map[string]string{
			"events/sched/sched_switch/id": "300", "events/sched/sched_waking/id": "301", "events/net/netif_rx/id": "900",
		}),
	}
	hybrid = Machine{PMUs: tree(map[string]string{
		"cpu_atom/type": "10", "cpu_atom/cpus": "2-3", "cpu_core/type": "4", "cpu_core/cpus": "0-1",
	})}
)

func TestParse(t *testing.T) {
	type s = Selector
	for _, test := range []struct {
		machine Machine
		list    string
		want    [][]Selector
	}{
		{plain, "cycles:upp, cs", [][]s{{{Name: "cycles:upp", Levels: User, Precise: 2}}, {{Name: "cs", Type: 1, Config: 3}}}},
		{plain, "branch-misses", [][]s{{{Name: "branch-misses", Config: 5}}}},
		{plain, "branch-load-misses", [][]s{{{Name: "branch-load-misses", Type: 3, Config: 0x10005}}}},
		{plain, "LLC-stores:k", [][]s{{{Name: "LLC-stores:k", Type: 3, Config: 0x102, Levels: Kernel}}}},
		{plain, "r1a8:H", [][]s{{{Name: "r1a8:H", Type: 4, Config: 0x1a8, ExcludeVMs: true}}}},
		{plain, "cpu/event=0x1c2,umask=3,inv,name='a,b'/u", [][]s{{{Name: "a,b", Type: 4, Config: 0x1008003c2, Levels: User}}}},
		{plain, "cpu/ldlat=30,mem-loads/P", [][]s{{{Name: "cpu/ldlat=30,mem-loads/P", Type: 4, Config: 0x1cd, Config1: 30, MostPrecise: true}}}},
		{plain, "cpu/needy,event=7/", [][]s{{{Name: "cpu/needy,event=7/", Type: 4, Config: 7}}}},
		{plain, "energy", [][]s{{{Name: "power/energy/", Type: 12, Config: 2, CPUs: []int{0, 8}}}}},
		{plain, "cpu-clock/period=5000,call-graph=dwarf/", [][]s{{{Name: "cpu-clock/period=5000,call-graph=dwarf/", Type: 1, Period: 5000, CallGraph: "dwarf"}}}},
		{plain, "{cycles,faults:k}:u", [][]s{{{Name: "cycles", Levels: User}, {Name: "faults:k", Type: 1, Config: 2, Levels: User | Kernel}}}},
		{plain, "sched:sched_*", [][]s{
			{{Name: "sched:sched_switch", Tracepoint: "sched:sched_switch", Type: 2, Config: 300}},
			{{Name: "sched:sched_waking", Tracepoint: "sched:sched_waking", Type: 2, Config: 301}},
		}},
		{plain, "net:netif_rx:k", [][]s{{{Name: "net:netif_rx", Tracepoint: "net:netif_rx", Type: 2, Config: 900, Levels: Kernel}}}},
		{plain, "mem:0x1000/8:w,cs", [][]s{
			{{Name: "mem:0x1000/8:w", Type: 5, Config1: 0x1000, Config2: 8, BreakpointAccess: 2}}, {{Name: "cs", Type: 1, Config: 3}},
		}},
		{hybrid, "{cycles:u,r3c,cs}", [][]s{
			{
				{Name: "cpu_atom/cycles/u", Config: 10 << 32, CPUs: []int{2, 3}, Levels: User, corePMU: "cpu_atom"},
				{Name: "cpu_atom/r3c/", Type: 10, Config: 0x3c, CPUs: []int{2, 3}, corePMU: "cpu_atom"},
				{Name: "cs", Type: 1, Config: 3},
			},
			{
				{Name: "cpu_core/cycles/u", Config: 4 << 32, CPUs: []int{0, 1}, Levels: User, corePMU: "cpu_core"},
				{Name: "cpu_core/r3c/", Type: 4, Config: 0x3c, CPUs: []int{0, 1}, corePMU: "cpu_core"},
				{Name: "cs", Type: 1, Config: 3},
			},
		}},
		{hybrid, "cpu_atom/instructions/", [][]s{{{Name: "cpu_atom/instructions/", Config: 10<<32 | 1, CPUs: []int{2, 3}, corePMU: "cpu_atom"}}}},
	} {
		groups, err := test.machine.Parse(test.list)
		if err != nil {
			t.Errorf("%s: %v", test.list, err)
		}
		var got [][]Selector
		for _, group := range groups {
			got = append(got, group.Members)
		}
		if diff := cmp.Diff(test.want, got, cmp.AllowUnexported(Selector{})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", test.list, diff)
		}
	}
}

var badLists = map[string]string{
	"":                 "name is missing",
	"cycles,":          "name is missing",
	"cycels":           "no such event",
	"cycles:z":         "unknown modifier 'z'",
	"cycles:pppp":      "at most 3",
	"{cycles":          "pair of braces",
	"{{cycles}}":       "pair of braces",
	"cpu/event=1":      "closing slash",
	"cpu/umask=0x100/": "does not fit in its 8 bits",
	"cpu/colour=1/":    "event, inv, ldlat, umask",
	"cpu/needy/":       "needs a number",
	"cs/event=1/":      "unknown term",
	"sched:nothing":    "no such tracepoint",
	"mem:here":         "mem:ADDRESS",

	strings.Repeat("cs,", maxEvents) + "cs": "more than 4096 events",
	strings.Repeat("{", maxListBytes+1):     "longer than",
}

func TestParseNamesTheFault(t *testing.T) {
	for list, want := range badLists {
		if _, err := plain.Parse(list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got error %.200v, want %q", list, err, want)
		}
	}
	if _, err := hybrid.Parse("sched:sched_switch"); err == nil || !strings.Contains(err.Error(), "mount -t tracefs") {
		t.Errorf("without tracefs: %v", err)
	}
}

func TestListedEventsParse(t *testing.T) {
	for kind, want := range map[Kind]int{KindHardware: 10, KindSoftware: 12, KindCache: 42, KindPMU: 3, KindTracepoint: 3} {
		listings, err := plain.List(kind, func(Selector) bool { return true })
		if err != nil || len(listings) != want {
			t.Errorf("%s: %d events, %v; want %d", kind, len(listings), err, want)
		}
		for _, listing := range listings {
			for _, name := range listing.Names {
				if _, err := plain.Parse(name); err != nil && name != "cpu/needy/" {
					t.Error(err)
				}
			}
		}
	}
}

func TestParseCPUs(t *testing.T) {
	if got, err := ParseCPUs("4,0-2,1\n"); err != nil || !slices.Equal(got, []int{0, 1, 2, 4}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, list := range []string{"a", "3-1", "-1", "0,", "0-99999999"} {
		if _, err := ParseCPUs(list); err == nil {
			t.Errorf("%q was accepted", list)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, list := range []string{"{cycles:u,cpu/event=0x3c,name='x'/k}:S,sched:*", "mem:0x10/4:rw:u", "L1-dcache-load-misses", "sched:sched_switch/name=/", "dwarf,512", "0-3,7"} {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, machine := range []Machine{plain, hybrid} {
			groups, err := machine.Parse(text)
			if (err == nil) == (len(groups) == 0) {
				t.Fatalf("%d groups and error %v", len(groups), err)
			}
			for _, group := range groups {
				if len(group.Members) == 0 || slices.ContainsFunc(group.Members, func(s Selector) bool { return s.Name == "" }) {
					t.Fatalf("an empty group or name: %+v", group)
				}
			}
		}
		if cpus, _ := ParseCPUs(text); !slices.IsSorted(cpus) {
			t.Fatalf("CPUs out of order: %v", cpus)
		}
		if graph, _ := ParseCallGraph(text); graph.StackSize%8 != 0 || graph.StackSize > maxStackSize {
			t.Fatalf("the kernel would refuse %+v", graph)
		}
	})
}
