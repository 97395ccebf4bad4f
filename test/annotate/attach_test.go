package annotate_test

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/testenv"
)

// attachScript records programs that were loaded and partly attached before it began.
const attachScript = `
	ingress=true; [ -e /tc/sch_ingress.ko ] || { ingress=false; echo no ingress qdisc; }
	attacher -ingress=$ingress -late 3s -usdt $(traced) >/tmp/attacher & attacher=$!
	echo $attacher >/out/attacher.pid
	until grep -qs loaded /tmp/attacher; do kill -0 $attacher || exit 1; sleep 0.1; done
	bpfprof record -N --bpf-stats -F 99 -o /out/attach.data -- sh -c 'until grep -q attached /tmp/attacher; do sleep 0.2; done; sleep 2'
	kill $attacher; wait $attacher
	bpfprof record -N -F 99 -o /out/maps.data -- loader -each 1ms maps.bpf.o
`

func attachFiles(t *testing.T, s *testenv.Sandbox) []string {
	t.Helper()
	if runtime.GOARCH != "amd64" {
		t.Skip("the guest runs a program that this machine's compiler makes")
	}
	s.Output(testenv.Tool(t, "gcc"), "-O2", "-o", "traced", testenv.Root(t, "test/annotate/testdata/traced.c"))
	return []string{
		testenv.Build(t, "test/annotate/attacher", "amd64"), loader(t), s.Path("traced"), mapsObject(t, s),
		compileBPF(t, s, testenv.Root(t, "test/annotate/testdata/attach.bpf.c"), "-mcpu=v3"),
	}
}

func checkAttachScript(t *testing.T, r testenv.GuestResult) {
	t.Helper()
	file := filepath.Join(r.Out, "attach.data")
	catalog := recordedSession(t, file).Catalog()
	byName := map[string]*bpfprog.Program{}
	for _, p := range catalog.All() {
		byName[p.Name] = p
	}
	for name, want := range map[string][]string{
		"on_many": {"kprobe/vfs_read", "kretprobe/vfs_write"}, "on_late": {"kprobe/vfs_open"}, "on_ingress": {"tc/ingress/lo"},
		"on_uprobe": {"uprobe/attacher:main.probed"}, "on_usdt": {"usdt/traced:shop:sale"}, "replacement": {"freplace/replaceable"},
	} {
		if name == "on_ingress" && strings.Contains(r.Stdout, "no ingress qdisc") {
			continue
		}
		if byName[name] == nil {
			t.Fatalf("%s was not recorded:\n%s", name, r.Stderr)
		}
		var got []string
		for _, point := range byName[name].AttachPoints {
			got = append(got, point.String())
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s is attached at %q, want %q", name, got, want)
		}
	}
	probe := byName["on_uprobe"]
	if owners := probe.Owners; len(owners) != 1 || owners[0].Comm != "attacher" || idText(uint32(owners[0].PID)) != strings.TrimSpace(r.File("attacher.pid")) {
		t.Errorf("the uprobe's owners are %+v", owners)
	}
	extension := bpfprog.Reach{From: byName["extended"].ID, To: byName["replacement"].ID, ToName: "replacement", Extension: true, Via: "replaceable"}
	if got := catalog.Reaches(); !slices.Contains(got, extension) {
		t.Errorf("the programs reach %+v, want %+v", got, extension)
	}

	// The uprobe is triggered only once everything is attached.
	series := catalog.RunSeries(probe.ID)
	from, to, timed := catalog.RunStatsSpan()
	if !timed || len(series.Steps(0, 0)) < 2 || series[0].Time < from || series[len(series)-1].Time > to {
		t.Fatalf("from %d to %d, the readings are %+v", from, to, series)
	}
	middle := (series[0].Time + to) / 2
	early := series.Between(0, middle).Runs
	if late := series.Between(middle, 0).Runs; early == 0 || late == 0 || early+late != series.Total().Runs {
		t.Errorf("%d and %d runs in the halves of %+v", early, late, series)
	}
	checkMapUses(t, filepath.Join(r.Out, "maps.data"))
}

// TestAttachedAndHardenedPrograms runs the same on Linux 6.1.
func TestAttachPointsOnNewerKernels(t *testing.T) {
	testenv.NeedAllGuests(t)
	for _, guest := range []testenv.Guest{{Kernel: "6.12", Arch: "amd64"}, testenv.NewestGuest} {
		t.Run(guest.String(), func(t *testing.T) {
			guest.Files = attachFiles(t, testenv.New(t))
			checkAttachScript(t, guest.Run(t, attachScript))
		})
	}
}
