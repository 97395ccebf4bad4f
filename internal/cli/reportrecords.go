package cli

import (
	"io"

	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
	"github.com/bpfprof/bpfprof/internal/view/report"
	"github.com/bpfprof/bpfprof/internal/view/script"
)

func (f *reportFlags) showsRecords() bool {
	return f.stats || f.tasks || f.mmaps || f.dump || f.header.only
}

func (f *reportFlags) describeRecording() error {
	r, err := f.input.open(resolve.Options{NoStacks: true})
	if err != nil {
		return err
	}
	defer r.close()
	withHeader := func(body func(io.Writer) error) error {
		return f.output.write(func(w io.Writer) error {
			if f.header.wanted() {
				if err := f.header.write(w, r); err != nil {
					return err
				}
			}
			return body(w)
		})
	}
	if f.header.only {
		sayHeaderNotes(r)
		return withHeader(func(io.Writer) error { return nil })
	}
	defer sayFileNotes(r)
	if f.dump {
		return withHeader(func(w io.Writer) error { return r.describe(script.Dump(w, r.Reader())) })
	}
	if f.stats {
		if err := r.run(resolve.Handler{}); err != nil {
			return err
		}
		return withHeader(func(w io.Writer) error { return report.WriteStats(w, r.Session) })
	}
	var tasks report.Tasks
	if err := r.run(resolve.Handler{Record: tasks.Add}); err != nil {
		return err
	}
	return withHeader(func(w io.Writer) error { return tasks.Write(w, f.mmaps) })
}
