package perfdata

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// These keep a record within the 65,535 bytes that its header can count.
const (
	maxFrames = 8000
	maxText   = math.MaxUint16 - 256
)

func (w *Writer) encode(b []byte, rec *Record, e *perffile.Event) ([]byte, error) {
	id := perffile.SampleID{PID: int32(rec.PID), TID: int32(rec.TID), CPU: int32(rec.CPU), Time: rec.Time}
	if len(e.IDs) > 0 {
		id.ID = e.IDs[0]
	}
	if err := checkLimits(rec.Body); err != nil {
		return b, err
	}
	switch body := rec.Body.(type) {
	case *Sample:
		return w.encodeSample(b, body, e, id)
	case *Mmap:
		return body.internal(id).Append(b, e, id), nil
	case *Comm:
		return perffile.Comm{PID: id.PID, TID: id.TID, Name: body.Name, Exec: body.Exec}.Append(b, e, id), nil
	case *Fork:
		return perffile.Task{PID: id.PID, TID: id.TID, ParentPID: int32(body.ParentPID), ParentTID: int32(body.ParentTID), Time: id.Time}.Append(b, e, id), nil
	case *Exit:
		return perffile.Task{Exit: true, PID: id.PID, TID: id.TID, ParentPID: id.PID, ParentTID: id.TID, Time: id.Time}.Append(b, e, id), nil
	case *Ksymbol:
		k := perffile.Ksymbol{Addr: body.Addr, Len: body.Len, Name: body.Name, Unregister: body.Unregister, Type: perffile.KsymbolOutOfLine}
		if body.BPF {
			k.Type = perffile.KsymbolBPF
		}
		return k.Append(b, e, id), nil
	case *BPFEvent:
		event := perffile.BPFEvent{ID: body.ID, Tag: body.Tag, Type: perffile.BPFLoad}
		if body.Unload {
			event.Type = perffile.BPFUnload
		}
		return event.Append(b, e, id), nil
	case *Lost:
		return perffile.Lost{ID: id.ID, Count: body.Count}.Append(b, e, id), nil
	}
	return b, fmt.Errorf("a record whose Body is %T cannot be written; one from a Reader can be copied", rec.Body)
}

func checkLimits(body Body) error {
	const maxBuildID = 20
	var text string
	switch body := body.(type) {
	case *Sample:
		if len(body.KernelStack)+len(body.UserStack) > maxFrames {
			return fmt.Errorf("a sample may have at most %d frames", maxFrames)
		}
	case *Mmap:
		if text = body.Path; len(body.BuildID) > maxBuildID {
			return fmt.Errorf("a build id may have at most %d bytes", maxBuildID)
		}
	case *Comm:
		text = body.Name
	case *Ksymbol:
		text = body.Name
	}
	if len(text) > maxText || strings.Contains(text, "\x00") {
		return fmt.Errorf("a name or path may have at most %d bytes, and no NUL", maxText)
	}
	return nil
}

func (m *Mmap) internal(id perffile.SampleID) perffile.Mmap {
	mapping := perffile.Mmap{
		Mode: perffile.ModeUser, PID: id.PID, TID: id.TID, Addr: m.Addr, Len: m.Len, Offset: m.Offset,
		Path: m.Path, BuildID: m.BuildID, Prot: perffile.ProtRead, Flags: perffile.MapPrivate,
	}
	if id.PID == -1 {
		mapping.Mode = perffile.ModeKernel
	}
	if m.Executable {
		mapping.Prot |= perffile.ProtExec
	}
	return mapping
}

func (w *Writer) encodeSample(b []byte, s *Sample, e *perffile.Event, id perffile.SampleID) ([]byte, error) {
	if e.Attr.SampleType&^(writable|perffile.SampleEventID) != 0 {
		return b, errors.New("samples with more than an address, a period and a stack can only be copied")
	}
	w.chain = w.chain[:0]
	if len(s.KernelStack) > 0 {
		w.chain = append(append(w.chain, perffile.ContextKernel), s.KernelStack...)
	}
	if len(s.UserStack) > 0 {
		w.chain = append(append(w.chain, perffile.ContextUser), s.UserStack...)
	}
	sample := perffile.Sample{Event: e, Misc: uint16(perffile.ModeUser), SampleID: id, IP: s.IP, Period: s.Period, Callchain: w.chain}
	if s.Kernel {
		sample.Misc = uint16(perffile.ModeKernel)
	}
	return sample.Append(b), nil
}
