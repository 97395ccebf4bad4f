package bpfprog

import (
	"strings"
	"testing"

	"github.com/bpfprof/bpfprof/internal/format/payload"
)

func TestAttachPointsOfRecordingsThatHaveOnlyText(t *testing.T) {
	for text, want := range map[string]AttachPoint{
		"kretprobe/vfs_read +2":    {Hook: HookKretprobe, Target: "vfs_read"},
		"kprobe/vfs_read+0x10":     {Hook: HookKprobe, Target: "vfs_read", Offset: 16},
		"kprobe.multi/3 functions": {Hook: HookKprobe, Multi: true},
		"uprobe/exe:0x1381":        {Hook: HookUprobe, Path: "exe", Offset: 0x1381},
		"tc/ingress/lo":            {Hook: HookTC, Variant: "ingress", Target: "lo"},
		"cgroup/connect4":          {Hook: HookCgroup, Variant: "cgroup/connect4"},
		"sk_lookup":                {Hook: HookOther, Variant: "sk_lookup"},
		"vfs_read":                 {Hook: HookTracing, Target: "vfs_read"},
	} {
		var c Catalog
		must(t, c.AddProgram(richProgram().Payload()))
		news := payload.New()
		news.Field(fieldAttachText, func(e *payload.Encoder) {
			e.Uint32(5)
			e.Text(text)
		})
		must(t, c.AddProgram(news))
		if p := c.ByID(5); p.Attach != text || len(p.AttachPoints) != 1 || !p.AttachPoints[0].equal(want) {
			t.Errorf("%q reads as %q, %#v", text, p.Attach, p.AttachPoints)
		}
	}
}

func FuzzUSDTNotes(f *testing.F) {
	f.Add([]byte("\x08\x00\x00\x00\x1c\x00\x00\x00\x03\x00\x00\x00stapsdt\x00address1address2address3a\x00b\x00"))
	f.Fuzz(func(t *testing.T, notes []byte) {
		if probes := parseUSDTNotes(notes, le); len(probes) > len(notes)/36 {
			t.Errorf("%d probes in %d bytes", len(probes), len(notes))
		}
	})
}

func FuzzAttachPoint(f *testing.F) {
	for _, text := range []string{"kprobe/vfs_read+0x10", "kprobe.multi/3 functions", "uprobe/exe:0x1381", "tcx/ingress/eth0", "cgroup_skb/egress"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		point := parseAttachPoint(text)
		for _, part := range []string{point.Target, point.Path, point.Variant} {
			if !strings.Contains(text, part) {
				t.Errorf("%q, shown as %s, has a part %q", text, point, part)
			}
		}
	})
}
