//go:build !linux

package usym

import "os"

// isInode is false: only Linux makes recordings, so none is local here.
func isInode(*os.File, uint64, uint64) bool { return false }
