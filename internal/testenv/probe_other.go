//go:build !linux

package testenv

import (
	"errors"
	"os/exec"
)

func probeBPF() error       { return errors.ErrUnsupported }
func probeSampling() error  { return errors.ErrUnsupported }
func dieWithTest(*exec.Cmd) {}
