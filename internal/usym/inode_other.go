//go:build !linux

package usym

import "os"

// isUnchanged is false: only Linux makes recordings, so none is local here.
func isUnchanged(*os.File, Ref) bool { return false }
