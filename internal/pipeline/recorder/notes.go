//go:build linux

package recorder

import (
	"sync"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
)

// The topics of notes, besides those that readers also speak about.
const (
	topicSideBand    = "bpf-events"
	topicJIT         = "bpf-jit"
	topicJITNames    = "bpf-jit-symbols"
	topicRealTime    = "real-time"
	topicEvents      = "events"
	topicFrequency   = "frequency"
	topicOldKernel   = "old-kernel"
	topicRings       = "rings"
	topicContainer   = "container"
	topicThreads     = "threads"
	topicNewThreads  = "new-threads"
	topicInheritance = "inheritance"
	topicTarget      = "target"
	topicMappings    = "mappings"
	topicHotplug     = "hotplug"
	topicCache       = "build-id-cache"
	topicCgroups     = "cgroups"
	topicKcore       = "kcore"

	topicLostSideBand = "lost-side-band"
	topicLostMappings = "lost-mappings"
)

// A notebook gathers, from any goroutine, what the recorder cannot do. It takes
// one note on each topic, and holds them back until the recording has started:
// a failure to start says only why.
type notebook struct {
	mu      sync.Mutex
	notify  func(string)
	topics  map[string]bool
	pending []perffile.Note
	untold  []string // until open
}

func (n *notebook) add(topic, text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.topics[topic] {
		return
	}
	if n.topics == nil {
		n.topics = map[string]bool{}
	}
	n.topics[topic] = true
	n.pending = append(n.pending, perffile.Note{Topic: topic, Text: text})
	if n.notify != nil {
		n.notify(text)
	} else {
		n.untold = append(n.untold, text)
	}
}

// open passes the notes so far, and later ones, to notify, which may be nil.
func (n *notebook) open(notify func(string)) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.notify = notify; notify != nil {
		for _, text := range n.untold {
			notify(text)
		}
	}
}

// take returns the notes that are not yet in the recording.
func (n *notebook) take() []perffile.Note {
	n.mu.Lock()
	defer n.mu.Unlock()
	notes := n.pending
	n.pending = nil
	return notes
}
