package perffile

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/bpfprof/bpfprof/internal/testenv"
)

func TestCorpusSampleCounts(t *testing.T) {
	corpus := testenv.Shared(t, "corpus")
	manifest, err := os.Open(filepath.Join(corpus, "manifest.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	defer manifest.Close()
	table := csv.NewReader(manifest)
	table.Comma, table.LazyQuotes = '\t', true
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		t.Run(row[0], func(t *testing.T) {
			r, err := Open(filepath.Join(corpus, row[0]))
			if err != nil {
				t.Fatal(err)
			}
			defer r.Close()
			var sample Sample
			var count int
			sorter := NewSorter(r)
			for rec := sorter.Next(); rec != nil; rec = sorter.Next() {
				if rec.Type != RecordSample {
					continue
				}
				if rec.Event == nil {
					t.Fatalf("the sample at offset %d has no event", sorter.Offset())
				}
				if err := rec.Event.ParseSample(rec, &sample); err != nil {
					t.Fatalf("at offset %d: %v", sorter.Offset(), err)
				}
				count++
			}
			if strconv.Itoa(count) != row[1] || r.Err() != nil || len(r.Warnings()) > 0 || r.Incomplete() != "" {
				t.Errorf("got %d samples, want %s; error %v, warnings %q, incomplete %q", count, row[1], r.Err(), r.Warnings(), r.Incomplete())
			}
		})
	}
}
