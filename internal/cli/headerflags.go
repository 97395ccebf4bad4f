package cli

import (
	"io"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/source/bpfprog"
	"github.com/bpfprof/bpfprof/internal/view/report"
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
func (f *headerFlags) sayIfUnused(std *streams) {
	if f.full && !f.wanted() {
		std.say("-I adds to the description of the recording, which takes --header")
	}
}

func (f *headerFlags) write(w io.Writer, r *recording) error {
	h := r.Header()
	description := report.HeaderReport{Header: h, Full: f.full, Programs: r.Catalog().All()}
	if len(description.Programs) == 0 { // the records have not been read
		var catalog bpfprog.Catalog
		// Whole entries before any damage are listed; reading the samples reports the rest.
		_ = catalog.AddInfoSection(h.Features[perffile.FeatureBPFProgInfo], h.ByteOrder())
		_ = catalog.AddBTFSection(h.Features[perffile.FeatureBPFBTF], h.ByteOrder())
		description.Programs = catalog.All()
	}
	if h.Clock != nil {
		description.Captured = time.Unix(0, int64(h.Clock.WallTimeNS))
	} else if info, err := os.Stat(r.name); err == nil {
		description.Captured = info.ModTime()
	}
	return description.Write(w)
}
