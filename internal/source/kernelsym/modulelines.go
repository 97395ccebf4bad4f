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
	if file := elfobj.OpenBuildWith((*elfobj.File).HasDWARF, m.BuildID, r.modulePaths(m)...); file != nil {
		debug = &moduleDWARF{file.UnlinkedFunctions(), elfobj.NewLineTable(nil, file, nil)}
	}
	files.opened[string(m.BuildID)] = debug
	return debug
}

// ModuleFile returns a file of the recorded module with a build id, with DWARF if there is such a one, or nil.
func (r *Resolver) ModuleFile(id elfobj.BuildID) *elfobj.File {
	i := slices.IndexFunc(r.modules, func(m Module) bool { return id.Known() && id.Matches(m.BuildID) })
	if i < 0 {
		return nil
	}
	paths := r.modulePaths(&r.modules[i])
	if file := elfobj.OpenBuildWith((*elfobj.File).HasDWARF, id, paths...); file != nil {
		return file
	}
	return elfobj.OpenBuild(id, paths...)
}

func (r *Resolver) modulePaths(m *Module) []string {
	files := &r.moduleFiles
	if files.installed == nil {
		files.installed = installedModules(r.opts.Symfs, r.kernel.Release)
		files.opened = map[string]*moduleDWARF{}
	}
	return slices.Concat(r.pathsByID(m.BuildID), files.installed[m.Name], []string{m.Name + ".ko", strings.ReplaceAll(m.Name, "_", "-") + ".ko"})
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
