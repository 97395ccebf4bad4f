package kernelsym

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
	"github.com/bpfprof/bpfprof/internal/source/buildcache"
)

// moduleFiles finds the DWARF of modules.
type moduleFiles struct {
	installed map[string][]string     // paths by module name; nil until needed
	opened    map[string]*moduleDWARF // by build id; nil if there is none
}

type moduleDWARF struct {
	functions map[string]elfobj.Symbol
	lines     *elfobj.LineTable
}

// moduleLines goes by function and offset, since each section of a module is loaded on its own.
func (r *Resolver) moduleLines(m *Module, addr uint64) []elfobj.Frame {
	debug := r.moduleDWARF(m)
	if debug == nil {
		return nil
	}
	loaded, ok := r.Lookup(addr)
	if stored := debug.functions[loaded.Name]; ok && loaded.Module == m.Name && addr-loaded.Addr < stored.Size {
		return debug.lines.Lookup(stored.Addr + addr - loaded.Addr)
	}
	return nil
}

func (r *Resolver) moduleDWARF(m *Module) *moduleDWARF {
	files := &r.moduleFiles
	debug, tried := files.opened[string(m.BuildID)]
	if tried || !m.BuildID.Known() || r.opts.IgnoreVmlinux {
		return debug
	}
	if files.installed == nil {
		files.installed, files.opened = installedModules(r.opts.Symfs, r.kernel.Release), map[string]*moduleDWARF{}
	}
	paths := slices.Concat(r.pathsByID(m.BuildID), files.installed[m.Name], []string{m.Name + ".ko", strings.ReplaceAll(m.Name, "_", "-") + ".ko"})
	if file := elfobj.OpenBuildWith((*elfobj.File).HasDWARF, m.BuildID, paths...); file != nil {
		debug = &moduleDWARF{file.UnlinkedFunctions(), elfobj.NewLineTable(nil, file, nil)}
	}
	files.opened[string(m.BuildID)] = debug
	return debug
}

// installedModules lists the files of a release's modules, debug files first.
func installedModules(symfs, release string) map[string][]string {
	paths := map[string][]string{}
	if release == "" {
		return paths
	}
	for _, root := range []string{buildcache.SystemDebugDir, buildcache.SystemDebugDir + "/usr", "/"} {
		// What cannot be listed is not found.
		_ = filepath.WalkDir(filepath.Join(symfs, root, "lib/modules", filepath.Base(release))+"/", func(path string, _ fs.DirEntry, _ error) error {
			if name, _, ok := strings.Cut(filepath.Base(path), ".ko"); ok {
				name = strings.ReplaceAll(name, "-", "_")
				paths[name] = append(paths[name], path)
			}
			return nil
		})
	}
	return paths
}
