//go:build !linux

package cli

// pipeHoldsRecording need not look where there are no live programs to read instead.
func pipeHoldsRecording() bool { return true }
