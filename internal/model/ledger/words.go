package ledger

import (
	"strconv"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/table"
)

// IDValue returns the row's id for a table, or * for several.
func (r *Row) IDValue() table.Value {
	switch ids := r.IDs(); len(ids) {
	case 0:
		return table.Value{}
	case 1:
		return table.Count(uint64(ids[0]))
	}
	return table.Value{Text: "*", Figure: "*"}
}

// Abridged joins the first few names, and counts the rest.
func Abridged(names []string, shown int, separator string) string {
	if len(names) > shown {
		return strings.Join(names[:shown], separator) + " +" + strconv.Itoa(len(names)-shown)
	}
	return strings.Join(names, separator)
}

// Chain says which programs the row reaches or is reached by, and what its run
// statistics therefore cover. It is "" for a program that stands alone.
func (r *Row) Chain(withRuns bool) string {
	var clauses []string
	add := func(links []Link, extension bool, verb string) {
		var names []string
		for _, link := range links {
			if link.Extension == extension {
				names = appendNew(names, link.Name)
			}
		}
		if len(names) > 0 {
			clauses = append(clauses, verb+" "+Abridged(names, 4, ", "))
		}
	}
	add(r.ReachedBy, false, "is tail-called by")
	add(r.ReachedBy, true, "extends")
	add(r.Reaches, false, "tail-calls")
	add(r.Reaches, true, "is extended by")
	text := strings.Join(clauses, " and ")
	switch {
	case !withRuns:
	case len(r.Reaches) > 0 && r.Runs.Runs > 0:
		text += "; its run time covers the whole chain"
	case len(r.ReachedBy) > 0:
		text += "; those runs are timed in the caller"
	}
	return text
}

// Names returns the names of some links.
func Names(links []Link) (names []string) {
	for _, link := range links {
		names = appendNew(names, link.Name)
	}
	return names
}
