//go:build linux

package recorder

// Flush asks for a round now, without waiting for it.
func (r *Recorder) Flush() { r.hurry() }
