//go:build !linux

package prog

import "errors"

// Live fails: there is no kernel to read programs from.
func Live(Selector, bool, func(string)) ([]ProgramDump, error) {
	return nil, errors.New("only Linux has live BPF programs; name a recording with -i")
}
