package listing

import (
	"path"
	"strings"
)

// FileName returns the shortest end of a source file's path that no other file
// of the listing has: "util.h", or "net/util.h" beside "fs/util.h".
func (l *Listing) FileName(file string) string {
	if name, ok := l.fileNames[file]; ok {
		return name
	}
	return path.Base(file)
}

func distinctFileNames(functions []*Function) map[string]string {
	names, sharers := map[string]string{}, map[string]int{}
	add := func(file string) {
		if _, seen := names[file]; !seen && file != "" {
			names[file] = file
			for tail, more := file, true; more; _, tail, more = strings.Cut(tail, "/") {
				sharers[tail]++
			}
		}
	}
	for _, f := range functions {
		for i := range f.Blocks {
			add(f.Blocks[i].File)
			for _, call := range f.Blocks[i].Inlines {
				add(call.CallFile)
			}
		}
	}
	for file := range names {
		for tail, more := file, true; more && sharers[tail] == 1; _, tail, more = strings.Cut(tail, "/") {
			names[file] = tail
		}
	}
	return names
}
