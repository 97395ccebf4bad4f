package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"strings"
)

//go:embed assets/*.js assets/page.css assets/page.html
var assets embed.FS

func asset(name string) string {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		panic(err) // it is embedded
	}
	return strings.ReplaceAll(string(content), "\r\n", "\n") // as the browser does before it checks the hash
}

// joinModules makes one module of a script and all that it imports, since a page that loads nothing
// cannot import. An import must take one line and rename nothing, and top-level names must be unique.
func joinModules(main string) string {
	var joined strings.Builder
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if seen[name] {
			return
		}
		seen[name] = true
		for line := range strings.Lines(asset(name)) {
			if !strings.HasPrefix(line, "import ") {
				joined.WriteString(strings.TrimPrefix(line, "export "))
				continue
			}
			_, imported, _ := strings.Cut(line, " from './")
			add(strings.TrimSuffix(imported, "';\n"))
		}
	}
	add(main)
	return joined.String()
}

func hashOf(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
