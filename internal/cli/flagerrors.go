package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// expected is the error of a value of the wrong form. It describes the right one.
type expected string

func (e expected) Error() string { return "expected " + string(e) }

// explainFlagError rewords what pflag says about a value that a flag refused.
func explainFlagError(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return err
	}
	flag, value, cause := invalid.GetFlag(), invalid.GetValue(), invalid.Unwrap()
	name := "--" + flag.Name
	if flag.Shorthand != "" {
		name += " (-" + flag.Shorthand + ")"
	}
	form, known := errors.AsType[expected](cause)
	if !known {
		form, known = builtInForm(flag.Value.Type())
	}
	switch {
	case known && errors.Is(cause, strconv.ErrRange):
		return fmt.Errorf("%s: %s is out of range", name, value)
	case known:
		return fmt.Errorf("%s takes %s, not %q", name, string(form), value)
	}
	return fmt.Errorf("%s: %w", name, cause)
}

// builtInForm describes the values of one of pflag's own types.
func builtInForm(flagType string) (expected, bool) {
	form, known := map[string]expected{
		"bool": "true or false", "count": "a whole number", "int": "a whole number", "uint": "a whole number from 0 up",
		"float": "a number", "duration": "a time such as 30s", "intSlice": "whole numbers, joined by commas",
		"stringSlice": "words, joined by commas",
	}[strings.TrimRight(flagType, "0123456789")]
	return form, known
}
