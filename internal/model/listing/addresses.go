package listing

import (
	"cmp"
	"math/bits"
	"regexp"
	"strconv"
	"strings"
)

const hiddenAddress = "<address>"

var (
	wideOperand    = regexp.MustCompile(`[$#]?0xff[0-9a-f]{14}\b`)
	arm64Immediate = regexp.MustCompile(`#-?(0x)?[0-9a-f]+`)
)

// isKernelAddress tells addresses from small negative numbers and from masks.
func isKernelAddress(v uint64) bool {
	const smallestNegative = 1<<64 - 1<<24
	return v >= 0xff<<56 && v < smallestNegative && bits.OnesCount64(-v) != 1
}

// hideAddresses replaces each operand for which hide is true with what it stands for.
func (f *Function) hideAddresses(hide func(uint64) bool) {
	for i := range f.Bytecode {
		in := &f.Bytecode[i]
		in.Text, in.Comment = withoutAddresses(in.Text, in.Comment, hide)
	}
	for i := range f.Insts {
		in := &f.Insts[i]
		if in.Mnemonic == "movk" && hide(in.ref) {
			f.hideARM64Constant(i)
		}
		if text, comment := withoutAddresses(in.Text, in.Comment, hide); text != in.Text {
			in.Text = text
			in.Comment = comment
			in.Bytes = nil
		}
	}
}

// withoutAddresses moves a comment into the place of the address that it names.
func withoutAddresses(text, comment string, hide func(uint64) bool) (string, string) {
	changed := wideOperand.ReplaceAllStringFunc(text, func(operand string) string {
		value, _ := strconv.ParseUint(strings.TrimLeft(operand, "$#"), 0, 64) // the pattern makes it valid
		if !hide(value) {
			return operand
		}
		return cmp.Or(comment, hiddenAddress)
	})
	if changed == text {
		return text, comment
	}
	return changed, ""
}

// hideARM64Constant hides the pieces of an address, from the mov that starts it to the movk at last.
func (f *Function) hideARM64Constant(last int) {
	for i := last; i >= 0 && strings.HasPrefix(f.Insts[i].Mnemonic, "mov"); i-- {
		in := &f.Insts[i]
		if at := arm64Immediate.FindStringIndex(in.Text); at != nil {
			in.Text = in.Text[:at[0]] + hiddenAddress + in.Text[at[1]:]
			in.Bytes = nil
		}
		if in.Mnemonic != "movk" {
			return
		}
	}
}
