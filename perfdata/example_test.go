package perfdata_test

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/bpfprof/bpfprof/perfdata"
)

func ExampleReader() {
	r, err := perfdata.Open("../testdata/known.data")
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	samples := 0
	for rec, err := range r.Records() {
		if err != nil {
			log.Fatal(err)
		}
		switch body := rec.Body.(type) {
		case *perfdata.Sample:
			samples++
		case *perfdata.Ksymbol:
			if !body.Unregister {
				fmt.Println("loaded", body.Name)
			}
		}
	}
	fmt.Println(samples, "samples of", r.Header().Events[0].Name)
	// Output:
	// loaded bpf_prog_997bcaa985151b1b
	// loaded bpf_prog_c2d26e9bcc1e7b8d_known
	// loaded bpf_prog_2715591bd3110406_known_sub
	// loaded bpf_prog_060dd9bbf23879b1_known_tail
	// 949 samples of cpu-clock
}

// A recording can be made from any source of stacks.
func ExampleWriter() {
	var stream bytes.Buffer
	header := &perfdata.Header{Events: []*perfdata.Event{{Name: "cpu-clock", Type: 1, Frequency: 100}}}
	w, err := perfdata.NewWriter(&stream, header, perfdata.WriterOptions{})
	if err != nil {
		log.Fatal(err)
	}
	for i, body := range []perfdata.Body{
		&perfdata.Comm{Name: "app"},
		&perfdata.Mmap{Addr: 0x400000, Len: 0x1000, Path: "/usr/bin/app", Executable: true},
		&perfdata.Sample{IP: 0x400123, Period: 10_000_000, UserStack: []uint64{0x400123, 0x400456}},
	} {
		if err := w.Write(&perfdata.Record{Time: uint64(i + 1), PID: 7, TID: 7, Body: body}); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	r, err := perfdata.NewReader(&stream)
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for rec, err := range r.Records() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d: %T\n", rec.Time, rec.Body)
	}
	// Output:
	// 1: *perfdata.Comm
	// 2: *perfdata.Mmap
	// 3: *perfdata.Sample
}

// Copying keeps all that this package does not decode, such as the code and
// lines of BPF programs. This copy leaves out the samples in user code.
func ExampleWriter_Copy() {
	r, err := perfdata.Open("../testdata/known.data")
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	w, err := perfdata.Create(filepath.Join(dir, "kernel.data"), r.Header(), perfdata.WriterOptions{Compression: 1})
	if err != nil {
		log.Fatal(err)
	}
	dropped := 0
	for rec, err := range r.Records() {
		if err != nil {
			log.Fatal(err)
		}
		if sample, ok := rec.Body.(*perfdata.Sample); ok && !sample.Kernel {
			dropped++
		} else if err := w.Copy(rec); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println("left out", dropped, "samples")
	// Output:
	// left out 200 samples
}
