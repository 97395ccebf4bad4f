package resolve

// unwinder holds the samples whose user stacks are still to be unwound.
type unwinder struct{}

// queueUnwind takes a sample that has a copy of its user stack, with the
// frames of its call chain already in Stack.
func (s *Session) queueUnwind(sample *Sample) error { return s.deliver(sample) }

// flushUnwinds delivers the queued samples. It is called before any table changes.
func (s *Session) flushUnwinds() error { return nil }
