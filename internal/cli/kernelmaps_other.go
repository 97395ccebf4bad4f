//go:build !linux

package cli

import "errors"

func kernelMapLines() ([]string, error) {
	return nil, errors.New("--kernel-maps works only on Linux; this build reads recordings")
}
