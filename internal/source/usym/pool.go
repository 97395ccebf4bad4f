package usym

import (
	"runtime"
	"sync"
	"weak"

	"github.com/bpfprof/bpfprof/internal/format/elfobj"
)

// Pool holds one Object for each build, for as long as someone uses it. The zero value is empty.
type Pool struct {
	mu      sync.Mutex
	objects map[string]weak.Pointer[Object]
}

func (p *Pool) find(id elfobj.BuildID) *Object {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.objects[string(id.Recorded())].Value()
}

func (p *Pool) add(o *Object) {
	if !o.file.BuildID().Known() {
		return
	}
	key := string(o.file.BuildID().Recorded())
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.objects == nil {
		p.objects = map[string]weak.Pointer[Object]{}
	}
	p.objects[key] = weak.Make(o)
	runtime.AddCleanup(o, p.forget, key)
}

func (p *Pool) forget(key string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.objects[key].Value() == nil {
		delete(p.objects, key)
	}
}
