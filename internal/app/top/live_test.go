package top

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/format/perffile/perffiletest"
)

// The recorder here takes one sample in its first round, and then only ends the rounds that are asked for.
func TestAnIntervalHasEverySampleUpToItsEnd(t *testing.T) {
	b, stream, asked := perffiletest.New(), NewStream(), make(chan struct{}, 1)
	b.Sample(0x1000)
	done := make(chan struct{})
	defer close(done)
	defer stream.End(nil)
	go func() {
		w, err := perffile.NewWriter(stream, &b.Header, perffile.WriterOptions{})
		if err == nil {
			_, err = w.Write(b.Records)
		}
		for err == nil {
			err = w.FinishRound()
			select {
			case <-asked:
			case <-done:
				return
			}
		}
		stream.End(err)
	}()
	live, err := NewLive(stream, LiveOptions{Interval: time.Millisecond, FirstInterval: -time.Hour, Flush: func() {
		select {
		case asked <- struct{}{}:
		default:
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	var samples []uint64
	enough := errors.New("enough")
	err = live.Run(func() error {
		if samples = append(samples, live.Summary().Events[0].Samples); len(samples) == 3 {
			return enough
		}
		return nil
	})
	if !errors.Is(err, enough) || !slices.Equal(samples, []uint64{1, 0, 0}) {
		t.Errorf("the intervals have %v samples, and ended with %v", samples, err)
	}
}
