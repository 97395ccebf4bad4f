// Package relay lets another core work through one batch while the next is filled.
package relay

import "sync"

// Relay holds two batches in turn. The zero value is ready to use. It keeps no
// goroutine between batches, so it needs no closing.
type Relay[B any] struct {
	batches [2]B
	filling int
	busy    sync.WaitGroup
}

// Batch returns the batch to fill.
func (r *Relay[B]) Batch() *B { return &r.batches[r.filling] }

// Pass waits for the work on the previous batch, and starts work on this one.
// work must leave its batch ready to be filled again.
func (r *Relay[B]) Pass(work func(*B)) {
	r.busy.Wait()
	full := r.Batch()
	r.filling ^= 1
	r.busy.Go(func() { work(full) })
}

// Wait returns once no batch is being worked on, after which the caller may
// use what the work uses.
func (r *Relay[B]) Wait() { r.busy.Wait() }
