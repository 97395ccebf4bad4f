package perfevent

import "github.com/bpfprof/bpfprof/internal/format/perffile"

// NewMappingWatch returns an event that reports the code which the tracker's
// processes map, and their forks. It wakes its reader for every record.
func NewMappingWatch(tracker *Event) *Event {
	const likeTracker = perffile.FlagInherit | perffile.FlagBuildID | perffile.FlagEnableOnExec
	flags := perffile.FlagMmap | perffile.FlagMmap2 | tracker.Attr.Flags&likeTracker
	if flags&perffile.FlagEnableOnExec != 0 {
		flags |= perffile.FlagDisabled
	}
	e := newDummy(tracker, "the event that follows mapped files", flags)
	e.Attr.Wakeup = 1
	return e
}
