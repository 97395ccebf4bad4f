//go:build !linux

package demo

import "errors"

// Record fails, because only Linux runs BPF programs.
func Record(string) error { return errors.New("only Linux runs BPF programs") }
