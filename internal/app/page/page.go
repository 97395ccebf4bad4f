// Package page writes a profile, or a comparison of two, as one web page
// that needs no network. The page's script and style are in assets; types.js
// there describes the data that this package gives them.
package page

import (
	"bufio"
	"encoding/json"
	"html"
	"io"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
)

// text is a name from a recording. It is shown as a terminal would show it.
type text string

func (t text) MarshalText() ([]byte, error) {
	return []byte(safetext.String(strings.ReplaceAll(string(t), "\t", "    "))), nil
}

func texts(names []string) []text {
	list := []text{}
	for _, name := range names {
		list = append(list, text(name))
	}
	return list
}

// page is the data of a page. Its parts refer to each other by index, and where
// the reference is optional by number, which is the index plus 1.
type page struct {
	Title    text       `json:"title"`
	Facts    [][2]text  `json:"facts"`
	Filters  []text     `json:"filters"`
	Notes    []text     `json:"notes"`
	Frames   []frame    `json:"frames"`
	Contexts []context  `json:"contexts"`
	Programs []*program `json:"programs"`
	Views    []view     `json:"views"`

	// A page has one of these.
	Recording *recording `json:"recording,omitempty"`
	Changes   *changes   `json:"changes,omitempty"`
}

// context is what a path has besides its frames.
type context struct {
	Thread  int    `json:"thread"`
	Program int    `json:"program,omitempty"` // the number of the one that pays
	Part    string `json:"part,omitempty"`
	Owner   int    `json:"owner,omitempty"` // the number of the owner of the load that pays
}

// view is the samples of one event.
type view struct {
	Event     text   `json:"event"`
	Unit      string `json:"unit"`
	HasStacks bool   `json:"hasStacks"`
	Stacks    []byte `json:"stacks"`

	// A comparison has none of the rest.
	Sites        []byte         `json:"sites,omitempty"`
	Rejected     [][2]uint64    `json:"rejected,omitempty"` // for each bucket, the samples and period that the filters rejected
	Scale        float64        `json:"scale,omitempty"`    // turns a timer's periods into CPU time
	Waits        bool           `json:"waits,omitempty"`
	WholeMachine bool           `json:"wholeMachine,omitempty"`
	Sources      map[int]string `json:"sources,omitempty"` // by number, the programs that samples do not show
}

func (p *page) write(w io.Writer) error {
	script := joinModules("main.js")
	style := asset("page.css")
	// The policy lets only this script and style run, and nothing load.
	head, tail, _ := strings.Cut(asset("page.html"), "{{data}}")
	fill := strings.NewReplacer(
		"{{title}}", html.EscapeString(safetext.String(string(p.Title))),
		"{{style}}", style, "{{style-hash}}", hashOf(style),
		"{{script}}", script, "{{script-hash}}", hashOf(script),
	)
	out := bufio.NewWriter(w)
	out.WriteString(fill.Replace(head))
	if err := json.NewEncoder(out).Encode(p); err != nil { // it escapes <, so no name can end the element
		return err
	}
	out.WriteString(fill.Replace(tail))
	return out.Flush()
}
