package cli

import (
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/view/text"
)

// headerFlags ask for the description of a recording.
type headerFlags struct{ show, only, full bool }

func (f *headerFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&f.show, "header", false, "first describe the machine, the events and the BPF programs")
	flags.BoolVar(&f.only, "header-only", false, "print only that description")
	flags.BoolVarP(&f.full, "show-info", "I", false, "add the machine's topology to that description")
}

func (f *headerFlags) wanted() bool { return f.show || f.only }

// sayIfUnused explains -I where text has no description for it to add to.
func (f *headerFlags) sayIfUnused() {
	if f.full && !f.wanted() {
		say(os.Stderr, "-I adds to the description of the recording, which takes --header")
	}
}

func (f *headerFlags) write(w io.Writer, r *recording) error {
	h := r.Header()
	report := text.HeaderReport{Header: h, Full: f.full, Programs: r.Catalog().All()}
	if len(report.Programs) == 0 { // the records have not been read
		var catalog bpfprog.Catalog
		// Whole entries before any damage are listed; reading the samples reports the rest.
		_ = catalog.AddInfoSection(h.Features[perffile.FeatureBPFProgInfo], h.ByteOrder())
		_ = catalog.AddBTFSection(h.Features[perffile.FeatureBPFBTF], h.ByteOrder())
		report.Programs = catalog.All()
	}
	if h.Clock != nil {
		report.Captured = time.Unix(0, int64(h.Clock.WallTimeNS))
	} else if info, err := os.Stat(r.name); err == nil {
		report.Captured = info.ModTime()
	}
	return report.Write(w)
}
