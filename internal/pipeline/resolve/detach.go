package resolve

import "github.com/bpfprof/bpfprof/internal/source/bpfprog"

// Detacher copies what samples point to, so that the copies do not keep their
// Session in memory. They have names, but no code. The zero value is ready to use.
type Detacher struct {
	// Lines looks up each location's source lines for its copy.
	Lines bool

	objects   map[*Object]*Object
	functions map[*Function]*Function
	loads     map[*Load]*Load
}

// copyOnce returns the copy of a value, which it makes the first time.
func copyOnce[T any](copies *map[*T]*T, original *T, makeCopy func() *T) *T {
	if original == nil {
		return nil
	}
	if *copies == nil {
		*copies = map[*T]*T{}
	}
	if (*copies)[original] == nil {
		(*copies)[original] = makeCopy()
	}
	return (*copies)[original]
}

// Location returns a copy of l.
func (d *Detacher) Location(l *Location) *Location {
	detached := &Location{
		ID: l.ID, Return: l.Return, Interrupt: l.Interrupt, Addr: l.Addr,
		Object: d.object(l.Object), Function: d.function(l.Function), detail: &locationDetail{},
	}
	if d.Lines {
		detached.detail.lines = l.Lines()
	}
	return detached
}

func (d *Detacher) function(f *Function) *Function {
	return copyOnce(&d.functions, f, func() *Function {
		return &Function{Name: f.Name, Object: d.object(f.Object), Start: f.Start, Size: f.Size, Inlined: f.Inlined}
	})
}

func (d *Detacher) object(o *Object) *Object {
	return copyOnce(&d.objects, o, func() *Object {
		file := o.Binary() // which may also find the build id
		detached := &Object{Name: o.Name, Path: o.Path, BuildID: o.BuildID, Kind: o.Kind, Mode: o.Mode, Load: d.Load(o.Load), base: o.base}
		if file != nil { // the recordings of a command share their binaries
			source := &fileSource{object: detached, file: file}
			source.opened.Do(func() {})
			detached.source = source
		}
		return detached
	})
}

// Load returns a copy of l, which may be nil.
func (d *Detacher) Load(l *Load) *Load {
	return copyOnce(&d.loads, l, func() *Load {
		detached := &Load{
			ID: l.ID, Tag: l.Tag, Serial: l.Serial, LoadedAt: l.LoadedAt, UnloadedAt: l.UnloadedAt, Loader: d.Thread(l.Loader), standIn: l.standIn,
		}
		if p := l.Program(); p != nil {
			detached.program = &bpfprog.Program{ID: p.ID, Name: p.Name, Type: p.Type, Attach: p.Attach, AttachPoints: p.AttachPoints, Owners: p.Owners}
		} else if len(l.Functions) > 0 { // whose symbol has the name
			detached.Functions = []*Function{{Name: l.Functions[0].Name}}
		}
		return detached
	})
}

// Thread returns a copy of t, which may be nil.
func (d *Detacher) Thread(t *Thread) *Thread {
	if t == nil {
		return nil
	}
	return &Thread{PID: t.PID, TID: t.TID, Comm: t.Comm, Serial: t.Serial, named: t.named}
}
