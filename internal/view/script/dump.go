package script

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// Dump prints each record in the order of the file, as bytes and decoded, as perf's -D does.
func Dump(out io.Writer, r *perffile.Reader) error {
	w := bufio.NewWriter(out)
	var sample perffile.Sample
	for rec := r.Next(); rec != nil; rec = r.Next() {
		raw := rec.Append(nil)
		fmt.Fprintf(w, "\n%#x [%#x]: event: %d\n.\n. ... raw event: size %d bytes\n", r.Offset(), len(raw), uint32(rec.Type), len(raw))
		for line := range strings.Lines(hex.Dump(raw)) {
			w.WriteString(".  " + line)
		}
		fmt.Fprintf(w, "\n%d %#x [%#x]: PERF_RECORD_%v", rec.Time, r.Offset(), len(raw), rec.Type)
		if rec.Type == perffile.RecordSample && rec.Event != nil && rec.Event.ParseSample(rec, &sample) == nil {
			dumpSample(w, &sample)
		} else {
			details, _ := describeRecord(rec, task{})
			w.WriteString(safetext.String(details))
		}
		if err := w.WriteByte('\n'); err != nil {
			return err
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	return r.Err()
}

func dumpSample(w *bufio.Writer, s *perffile.Sample) {
	fmt.Fprintf(w, "(IP, %#x): %d/%d: %#x period: %d addr: %#x", s.Misc, s.PID, s.TID, s.IP, s.Period, s.Addr)
	if s.Event.Attr.SampleType&perffile.SampleCallchain != 0 {
		fmt.Fprintf(w, "\n... FP chain: nr:%d", len(s.Callchain))
	}
	for i, address := range s.Callchain {
		fmt.Fprintf(w, "\n..... %2d: %016x", i, address)
	}
}
