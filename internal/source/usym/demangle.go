package usym

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

const (
	// maxMangled bounds the work on a name; longer ones are shown as stored.
	maxMangled = 1 << 14
	// maxDemangledLog2 cuts names that back references blow up.
	maxDemangledLog2 = 14
)

// Demangle returns a C++, Rust or OCaml name as perf shows it, without parameters or
// hash. Other names are returned as they are.
func Demangle(name string) string { return demangleWith(name, demangle.NoParams) }

// Signature is Demangle with what tells namesakes apart: parameters, generic
// arguments, and the hash that stands for them in Rust's legacy names.
func Signature(name string) string {
	if hash := legacyRustHash.FindStringSubmatch(name); hash != nil {
		return Demangle(name) + "::" + hash[1]
	}
	if strings.HasPrefix(name, "_R") {
		return Demangle(name)
	}
	return demangleWith(name)
}

var legacyRustHash = regexp.MustCompile(`^_ZN.*17(h[0-9a-f]{16})E`)

func isRust(name string) bool {
	return strings.HasPrefix(name, "_R") || legacyRustHash.MatchString(name)
}

func demangleWith(name string, options ...demangle.Option) (plain string) {
	if ocaml, ok := demangleOCaml(name); ok {
		return ocaml
	}
	if !strings.HasPrefix(name, "_") || len(name) > maxMangled {
		return name
	}
	defer func() {
		if recover() != nil {
			plain = name
		}
	}()
	mangled, _, _ := strings.Cut(name, "@")
	version := name[len(mangled):]
	if strings.HasPrefix(mangled, "_R") {
		mangled = mendRust(mangled)
	} else if strings.HasPrefix(mangled, "_ZN") && strings.Contains(mangled, "17h") {
		mangled = mendLegacyRust(mangled)
	}
	plain, err := demangle.ToString(mangled, append(options, demangle.MaxLength(maxDemangledLog2))...)
	if err != nil {
		return name
	}
	if strings.HasPrefix(mangled, "_R") { // a constructor is an item with an empty name
		plain = strings.TrimSuffix(emptyItems.Replace(plain), "::")
	}
	if plain == "" {
		return name
	}
	return plain + version
}

var emptyItems = strings.NewReplacer("::>", ">", "::,", ",", "::)", ")", ":: ", " ", "::::", "::")
