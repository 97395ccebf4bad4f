package cli

import (
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/bpfprof/bpfprof/internal/app/top"
	"github.com/bpfprof/bpfprof/internal/pipeline/recorder"
	"github.com/bpfprof/bpfprof/internal/source/perfevent"
)

var errEnoughIntervals = errors.New("enough intervals")

// logTop prints each interval, and after a signal or the end of the target what is left of the last.
func logTop(f *topFlags, flags *pflag.FlagSet, record recorder.Options, live top.LiveOptions) error {
	const usualEntries, widestText, lastWords = 20, 4096, 3 * time.Second
	signals := catchRecordSignals(false)
	s, err := startTop(record, live)
	if err != nil {
		return err
	}
	defer s.stop()
	log := top.Log{Profile: s.Profile, Query: f.query, Copies: f.copies(), Entries: int(f.entries), Width: widestText}
	log.NoStacks = record.Sampling.CallGraph.Unwinder == perfevent.NoStacks
	if width, _, err := term.GetSize(int(f.std.out.Fd())); err == nil && width > 0 {
		log.Width = width
	}
	write := log.WriteJSON
	if !f.json {
		if write = log.WriteText; !flags.Changed("entries") {
			log.Entries = usualEntries
		}
	}
	said, printed := map[string]bool{}, uint32(0)
	ended := make(chan error, 1)
	go func() {
		ended <- s.Run(func() error {
			sayNewNotes(f.std, s.Summary().Notes, said)
			err := write(f.std.out, time.Now())
			if printed++; err == nil && printed == f.iterations {
				return errEnoughIntervals
			}
			return err
		})
	}()
	select {
	case err = <-ended:
	case <-signals:
		s.recorder.Stop()
		select {
		case err = <-ended:
		case <-time.After(lastWords): // nobody is reading the output
		}
	}
	if errors.Is(err, errEnoughIntervals) {
		return nil
	}
	return err
}

// sayNewNotes does not repeat a note whose counts have changed.
func sayNewNotes(std *streams, notes []string, said map[string]bool) {
	const mostNotes = 200
	for _, note := range notes {
		if gist := strings.Join(strings.FieldsFunc(note, unicode.IsDigit), ""); !said[gist] && len(said) < mostNotes {
			said[gist] = true
			std.say(note)
		}
	}
}
