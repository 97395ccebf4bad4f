package mapdump

import (
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cilium/ebpf/btf"
)

// encodeScalar writes a little-endian number into so many bits at an offset.
func (v Value) encodeScalar(out []byte, typ btf.Type, offset, bits int, name string) error {
	if v.Kind != Scalar {
		return fmt.Errorf("%s is one number of %d bits, not a list or a struct", name, bits)
	}
	if offset+bits > 8*len(out) {
		return fmt.Errorf("the object's BTF gives %s a size that does not fit", name)
	}
	number, ok := v.number(typ)
	if !ok {
		if offset%8 == 0 && bits%8 == 0 && encodeAddress(out[offset/8:][:bits/8], v.Text) {
			return nil
		}
		if enum, isEnum := typ.(*btf.Enum); isEnum {
			return fmt.Errorf("%s cannot be %q; its values are %s", name, v.Text, enumNames(enum))
		}
		return fmt.Errorf("%s takes a whole number of %d bits, not %.40q", name, bits, v.Text)
	}
	if !fits(number, typ, bits) {
		return fmt.Errorf("%s has %d bits, which cannot hold %s", name, bits, v.Text)
	}
	for i := range bits {
		at := offset + i
		out[at/8] &^= 1 << (at % 8)
		out[at/8] |= byte(number.Bit(i)) << (at % 8)
	}
	return nil
}

// fits allows a signed type its unsigned range too: bpftool prints bit fields and characters so.
func fits(number *big.Int, typ btf.Type, bits int) bool {
	if number.Sign() >= 0 {
		return number.BitLen() <= bits
	}
	if integer, ok := typ.(*btf.Int); ok && integer.Name != "" && integer.Encoding&(btf.Signed|btf.Char) == 0 {
		return false
	}
	return new(big.Int).Not(number).BitLen() < bits
}

func (v Value) number(typ btf.Type) (*big.Int, bool) {
	const longest = 130 // 128 binary digits
	switch typ := typ.(type) {
	case *btf.Enum:
		for _, value := range typ.Values {
			if value.Name == v.Text && typ.Signed {
				return big.NewInt(int64(value.Value)), true
			} else if value.Name == v.Text {
				return new(big.Int).SetUint64(value.Value), true
			}
		}
	case *btf.Int:
		isChar := typ.Encoding&btf.Char != 0 || typ.Name == "char"
		if char, size := utf8.DecodeRuneInString(v.Text); isChar && v.Quoted && size == len(v.Text) && char < 256 {
			return big.NewInt(int64(char)), true
		}
	}
	switch v.Text {
	case "true":
		return big.NewInt(1), true
	case "false", "(nil)":
		return new(big.Int), true
	}
	if len(v.Text) > longest {
		return nil, false
	}
	// Tools that go through floating point write 7.0. A number too large for them to keep exactly stays an error.
	if small, err := strconv.ParseInt(strings.TrimSuffix(v.Text, ".0"), 0, 53); err == nil {
		return big.NewInt(small), true
	}
	return new(big.Int).SetString(v.Text, 0)
}

func enumNames(enum *btf.Enum) string {
	names := make([]string, len(enum.Values))
	for i, value := range enum.Values {
		names[i] = value.Name
	}
	return strings.Join(names, ", ")
}

// encodeAddress writes an IP or MAC address in network order, if text is one of the size of out.
func encodeAddress(out []byte, text string) bool {
	var raw []byte
	if ip, err := netip.ParseAddr(text); err == nil {
		raw = ip.AsSlice()
	} else if mac, err := net.ParseMAC(text); err == nil {
		raw = mac
	}
	if raw == nil || len(raw) != len(out) {
		return false
	}
	copy(out, raw)
	return true
}
