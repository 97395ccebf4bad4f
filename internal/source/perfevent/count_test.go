package perfevent

import (
	"slices"
	"testing"
)

func TestTraitsComeFromSysfs(t *testing.T) {
	machine := Machine{PMUs: tree(map[string]string{
		"power/type": "12", "power/cpumask": "0", "power/format/event": "config:0-7", "power/events/cores": "event=0x01",
		"power/events/energy": "event=0x02", "power/events/energy.unit": "Joules", "power/events/energy.scale": "2.5e-10",
	})}
	for list, want := range map[string]Traits{
		"power/energy/":               {Unit: "Joules", Scale: 2.5e-10, Shared: true},
		"power/event=2,name=renamed/": {Unit: "Joules", Scale: 2.5e-10, Shared: true},
		"power/cores/":                {Scale: 1, Shared: true},
		"task-clock":                  {Unit: "msec", Scale: 1e-6},
		"duration_time":               {Unit: "ns", Scale: 1},
		"cycles":                      {Scale: 1},
	} {
		groups, err := machine.ParseCounted(list)
		if err != nil {
			t.Fatal(err)
		}
		if got := machine.traitsOf(groups[0].Members[0]); got != want {
			t.Errorf("%s: got %+v, want %+v", list, got, want)
		}
	}
}

func TestAMultiplexedCountIsScaled(t *testing.T) {
	if got := (Count{Value: 100, Enabled: 400, Running: 100}).Scaled(); got != (Count{400, 400, 100}) {
		t.Errorf("got %+v", got)
	}
}

func FuzzParseCounted(f *testing.F) {
	f.Add("cs,duration_time,{cycles,faults}:u,user_time")
	f.Fuzz(func(t *testing.T, list string) {
		counted, err := plain.ParseCounted(list)
		if (err == nil) == (len(counted) == 0) {
			t.Fatalf("%d groups and error %v", len(counted), err)
		}
		hasTool := slices.ContainsFunc(counted, func(g Group) bool { return g.Members[0].Type == TypeTool })
		if sampled, _ := plain.Parse(list); err == nil && !hasTool && len(sampled) != len(counted) {
			t.Fatalf("%d groups to count, and %d to sample", len(counted), len(sampled))
		}
	})
}
