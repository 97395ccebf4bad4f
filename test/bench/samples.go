//go:build linux

package main

import (
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"slices"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// scan visits a recording's records. The sample is nil for the other kinds.
func scan(path string, visit func(*perffile.Record, *perffile.Sample) error) (*perffile.Header, error) {
	r, err := perffile.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var parsed perffile.Sample
	for rec := r.Next(); rec != nil; rec = r.Next() {
		var sample *perffile.Sample
		if rec.Type == perffile.RecordSample {
			if err := rec.Event.ParseSample(rec, &parsed); err != nil {
				return nil, err
			}
			sample = &parsed
		}
		if err := visit(rec, sample); err != nil {
			return nil, err
		}
	}
	return r.Header(), r.Err()
}

// describe says what a recording really holds.
func describe(path string) (string, error) {
	var samples, frames, inBPF int
	var jitted []perffile.Ksymbol
	pids, callers := map[int32]bool{}, map[uint64]bool{}
	seed := maphash.MakeSeed()
	_, err := scan(path, func(rec *perffile.Record, s *perffile.Sample) error {
		if rec.Type == perffile.RecordKsymbol {
			symbol, err := rec.Ksymbol()
			jitted = append(jitted, symbol)
			return err
		}
		if s == nil {
			return nil
		}
		samples++
		pids[s.PID] = true
		if slices.ContainsFunc(jitted, func(k perffile.Ksymbol) bool { return s.IP-k.Addr < uint64(k.Len) }) {
			inBPF++
		}
		var stack maphash.Hash
		stack.SetSeed(seed)
		for _, addr := range s.Callchain {
			const firstContextMarker = 1<<64 - 4095
			if addr < firstContextMarker {
				frames++
			}
			if addr != s.IP { // the same stack, wherever in its last function
				maphash.WriteComparable(&stack, addr)
			}
		}
		callers[stack.Sum64()] = true
		return nil
	})
	info, statErr := os.Stat(path)
	if err := errors.Join(err, statErr); err != nil {
		return "", err
	}
	if samples == 0 {
		return "", fmt.Errorf("%s has no samples", path)
	}
	text := fmt.Sprintf("%d samples, %.1f MB, %d%% in BPF", samples, float64(info.Size())/1e6, 100*inBPF/samples)
	if len(pids) > 1 {
		text += fmt.Sprintf(", %d processes", len(pids))
	} else if frames > 5*samples { // DWARF stacks are not in the call chain
		text += fmt.Sprintf(", %d distinct stacks, %d deep on average", len(callers), frames/samples)
	}
	return text, nil
}

// repeatSamples writes a recording in which the run happens several times over.
func repeatSamples(from, to string, times int) error {
	first, last := ^uint64(0), uint64(0)
	header, err := scan(from, func(_ *perffile.Record, s *perffile.Sample) error {
		if s != nil {
			first, last = min(first, s.Time), max(last, s.Time)
		}
		return nil
	})
	if err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := perffile.NewFileWriter(file, header, perffile.WriterOptions{})
	if err != nil {
		return err
	}
	var buffer []byte
	for pass := range uint64(times) {
		if _, err := scan(from, func(rec *perffile.Record, s *perffile.Sample) (err error) {
			switch {
			case s != nil:
				s.Time += pass * (last - first + 1)
				buffer = s.Append(buffer[:0])
				_, err = w.Write(buffer)
			case rec.Type == perffile.RecordFinishedRound:
				err = w.FinishRound()
			case pass == 0 && rec.Type < perffile.RecordAttr && rec.Type != perffile.RecordExit:
				_, err = w.Write(rec.Append(nil))
			}
			return err
		}); err != nil {
			return err
		}
	}
	return w.Close()
}

// kernelName returns a BPF function's name with its tag, which is the only one that perf takes.
func kernelName(path, function string) (name string, err error) {
	_, err = scan(path, func(rec *perffile.Record, _ *perffile.Sample) error {
		if rec.Type != perffile.RecordKsymbol {
			return nil
		}
		symbol, err := rec.Ksymbol()
		if comparableName(symbol.Name) == "bpf:"+function {
			name = symbol.Name
		}
		return err
	})
	return name, err
}
