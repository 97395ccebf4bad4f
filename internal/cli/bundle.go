package cli

// openBundle returns the recording that path holds, and the directories of the binaries that came with it.
func openBundle(path string) (recording string, buildIDDirs []string, cleanup func(), err error) {
	return path, nil, func() {}, nil
}
