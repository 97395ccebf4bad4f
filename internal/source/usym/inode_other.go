//go:build !linux

package usym

import (
	"os"

	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// Only Linux makes recordings, so elsewhere none is local, and no inode is a recorded one.

func isUnchanged(*os.File, Ref) bool { return false }

func isSuccessorsID(Ref, buildcache.Dir) bool { return false }
