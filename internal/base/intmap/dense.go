package intmap

// Dense is a table for keys that count up from 0, which stay neighbours in
// memory. Only the pages in use take any. The zero value holds the zero V for every key.
type Dense[V any] struct {
	pages []*[pageSize]V
}

const pageSize = 512

// Get returns the value of key.
func (d *Dense[V]) Get(key uint32) (value V) {
	if page := int(key / pageSize); page < len(d.pages) && d.pages[page] != nil {
		return d.pages[page][key%pageSize]
	}
	return value
}

// Find returns the place of key's value, or nil if it has none yet.
func (d *Dense[V]) Find(key uint32) *V {
	if page := int(key / pageSize); page < len(d.pages) && d.pages[page] != nil {
		return &d.pages[page][key%pageSize]
	}
	return nil
}

// At returns the place of key's value, which never moves.
func (d *Dense[V]) At(key uint32) *V {
	page := int(key / pageSize)
	if page >= len(d.pages) || d.pages[page] == nil {
		d.add(page)
	}
	return &d.pages[page][key%pageSize]
}

func (d *Dense[V]) add(page int) {
	d.pages = append(d.pages, make([]*[pageSize]V, max(0, page+1-len(d.pages)))...)
	d.pages[page] = new([pageSize]V)
}
