// Package page writes a profile, or a comparison of two, as one web page
// that needs no network. The page's script and style are in assets; types.js
// there describes the data that this package gives them.
package page

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/json"
	"html"
	"io"
	"strings"

	"github.com/bpfprof/bpfprof/internal/base/safetext"
	"github.com/bpfprof/bpfprof/internal/model/ident"
)

//go:embed assets/*.js assets/*.css assets/page.html
var assets embed.FS

// scripts are joined in this order.
var scripts = []string{"dom", "profile", "tree", "palette", "flame", "timeline", "tables", "source", "changes", "main"}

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

type page struct {
	Title    text       `json:"title"`
	Facts    [][2]text  `json:"facts"`
	Notes    []text     `json:"notes"`
	Frames   []frame    `json:"frames"`
	Programs []*program `json:"programs"`
	Views    []view     `json:"views"`
	Duration uint64     `json:"duration"`
	Changes  *changes   `json:"changes,omitempty"`
}

// frame is what a label of a path stands for.
type frame struct {
	Name     text           `json:"name"`
	Symbol   text           `json:"symbol,omitempty"` // where it differs from the name
	Object   text           `json:"object,omitempty"` // none for a thread's name
	Category ident.Category `json:"category"`
	Program  int            `json:"program,omitempty"`  // index + 1
	Function text           `json:"function,omitempty"` // where the frame is a line, the function that has it
	Inlined  bool           `json:"inlined,omitempty"`
	Idle     bool           `json:"idle,omitempty"`
}

// unnamedFrame returns the name of a frame for an object's unnamed code.
func unnamedFrame(object string) text {
	if strings.HasPrefix(object, "[") {
		return "[unknown]"
	}
	return text("[" + object + "]")
}

// view is the samples of one event.
type view struct {
	Event    text           `json:"event"`
	IsClock  bool           `json:"isClock"`
	Recorded uint64         `json:"recorded"` // the period, with what the filters rejected
	Stacks   []byte         `json:"stacks"`
	Listings []*codeListing `json:"listings"`
}

func (p *page) fact(label, value string) {
	if value != "" {
		p.Facts = append(p.Facts, [2]text{text(label), text(value)})
	}
}

func (p *page) write(w io.Writer) error {
	var script strings.Builder
	script.WriteString("'use strict';\n")
	for _, name := range scripts {
		script.WriteString(asset(name + ".js"))
	}
	style := asset("page.css")
	// The policy lets only this script and style run, and nothing load.
	head, tail, _ := strings.Cut(asset("page.html"), "{{data}}")
	fill := strings.NewReplacer(
		"{{title}}", html.EscapeString(safetext.String(string(p.Title))),
		"{{style}}", style, "{{style-hash}}", hashOf(style),
		"{{script}}", script.String(), "{{script-hash}}", hashOf(script.String()),
	)
	out := bufio.NewWriter(w)
	out.WriteString(fill.Replace(head))
	if err := json.NewEncoder(out).Encode(p); err != nil { // it escapes <, so no name can end the element
		return err
	}
	out.WriteString(fill.Replace(tail))
	return out.Flush()
}

func asset(name string) string {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // it is embedded
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n") // as the browser does before it checks the hash
}

func hashOf(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
