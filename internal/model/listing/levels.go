package listing

import (
	"fmt"
	"slices"
)

// Levels is a set of the levels at which code can be shown.
type Levels uint8

// The levels.
const (
	SourceLevel Levels = 1 << iota
	BytecodeLevel
	MachineLevel

	AllLevels = SourceLevel | BytecodeLevel | MachineLevel
)

var levelNames = []string{"source", "bytecode", "asm"}

// ParseLevels returns the levels with the given names, or all for none.
func ParseLevels(names []string) (Levels, error) {
	if len(names) == 0 {
		return AllLevels, nil
	}
	var levels Levels
	for _, name := range names {
		i := slices.Index(levelNames, name)
		if i < 0 {
			return 0, fmt.Errorf("unknown level %q: use source, bytecode or asm", name)
		}
		levels |= 1 << i
	}
	return levels, nil
}

// Names returns the names that ParseLevels takes.
func (l Levels) Names() []string {
	names := []string{}
	for i, name := range levelNames {
		if l&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}
