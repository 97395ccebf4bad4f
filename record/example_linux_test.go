package record_test

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/bpfprof/bpfprof/profile"
	"github.com/bpfprof/bpfprof/record"
)

// This is bpfprof record -g -- sh -c '...'.
func Example() {
	command := exec.Command("sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done")
	recording, err := record.Start(record.Options{
		Command: command, CallGraph: "fp", File: "perf.data",
		Notify: func(note string) { log.Print(note) },
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := recording.Wait(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(recording.Stats().Samples, "samples;", command.ProcessState)
}

// A program can watch itself: the recording goes through a pipe to package profile.
func Example_live() {
	stream, input := io.Pipe()
	recording, err := record.Start(record.Options{PIDs: []int{os.Getpid()}, Frequency: 99, Stream: input})
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		time.Sleep(time.Second)
		input.CloseWithError(recording.Stop())
	}()
	r, err := profile.NewReader(stream, profile.Options{Live: true})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	for sample, err := range r.Samples() {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(sample.Comm, sample.Stack[0].Function)
	}
}
