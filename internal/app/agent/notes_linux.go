package agent

import (
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/bpfprof/bpfprof/internal/format/perffile"
	"github.com/bpfprof/bpfprof/internal/pipeline/resolve"
)

// notes says each kind of thing once. It is safe for concurrent use.
type notes struct {
	log  func(string)
	mu   sync.Mutex
	said map[string]bool
}

// say tells notes apart by their end, which is the cure: the counts and the
// names before it change for as long as the agent runs.
func (n *notes) say(note string) {
	const cureLength, maxNotes = 32, 100
	cure := strings.Join(strings.FieldsFunc(note, unicode.IsDigit), "")
	cure = cure[max(0, len(cure)-cureLength):]
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.said[cure] || len(n.said) >= maxNotes {
		return
	}
	if n.said == nil {
		n.said = map[string]bool{}
	}
	n.said[cure] = true
	n.log(note)
}

// A noteTeller passes on what the session finds missing, since nobody runs report on a stream.
type noteTeller struct {
	session *resolve.Session
	notes   *notes
	last    time.Time
}

func (*noteTeller) sample(*resolve.Sample)  {}
func (*noteTeller) record(*perffile.Record) {}

func (t *noteTeller) round(last bool) {
	if !last && time.Since(t.last) < 30*time.Second {
		return
	}
	t.last = time.Now()
	for _, note := range t.session.Notes() {
		t.notes.say(note)
	}
}
