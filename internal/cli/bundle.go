package cli

import "github.com/bpfprof/bpfprof/internal/archive"

// openBundle unpacks path if it is a bundle. It returns the recording to read,
// the directories that hold its binaries, and a function that removes them.
func openBundle(path string) (recording string, buildIDDirs []string, cleanup func(), err error) {
	if !archive.IsBundle(path) {
		return path, nil, func() {}, nil
	}
	bundle, err := archive.Open(path)
	if err != nil {
		return "", nil, nil, err
	}
	return bundle.Recording, []string{bundle.Dir}, bundle.Close, nil
}
