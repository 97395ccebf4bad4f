package tracefmt

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// pointer compiles %p with one of the kernel's extensions, such as "S" or "I6c".
func (p *parser) pointer(extension string, l *layout, x expr) converter {
	kind, options := byte(0), ""
	if extension != "" {
		kind, options = extension[0], extension[1:]
	}
	var appendBytes func(dst, b []byte) []byte
	switch kind {
	case 'S', 'F', 'B', 's', 'f':
		return symbol(p.needNumber(x), kind < 'a')
	case 'h':
		return hexDump(p.needBytes(x), l, options)
	case 'M', 'm':
		appendBytes = macAddress(kind == 'M', options)
	case 'U':
		appendBytes = uuid(options)
	case 'I', 'i':
		appendBytes = p.ipAddress(kind == 'I', options)
	default:
		return plainPointer(p.needNumber(x))
	}
	bytes := p.needBytes(x).bytes
	return l.text(func(dst, raw []byte) []byte { return appendBytes(dst, bytes(raw)) })
}

func plainPointer(x expr) converter {
	return func(dst, raw []byte, _ Symbolizer) []byte {
		if addr := x.typ.truncate(x.number(raw)); addr != 0 {
			return appendAddress(dst, addr)
		}
		return append(dst, "(nil)"...)
	}
}

func symbol(x expr, withOffset bool) converter {
	return func(dst, raw []byte, symbols Symbolizer) []byte {
		addr := x.typ.truncate(x.number(raw))
		if symbols != nil {
			if name, offset, ok := symbols(addr); ok {
				if dst = append(dst, name...); withOffset {
					dst = appendAddress(append(dst, '+'), offset)
				}
				return dst
			}
		}
		return appendAddress(dst, addr)
	}
}

// hexDump takes its length from the width.
func hexDump(x expr, l *layout, options string) converter {
	separator, ok := map[string]string{"C": ":", "D": "-", "N": ""}[options]
	if !ok {
		separator = " "
	}
	return func(dst, raw []byte, _ Symbolizer) []byte {
		return appendHex(dst, clip(x.bytes(raw), 0, max(0, evaluate(l.width, raw, 1))), 1, separator)
	}
}

func macAddress(separated bool, options string) func(dst, b []byte) []byte {
	separator := ""
	if separated && options == "F" {
		separator = "-"
	} else if separated {
		separator = ":"
	}
	return func(dst, b []byte) []byte {
		var mac [6]byte
		if copy(mac[:], b); options == "R" {
			slices.Reverse(mac[:])
		}
		return appendHex(dst, mac[:], 1, separator)
	}
}

func uuid(options string) func(dst, b []byte) []byte {
	return func(dst, b []byte) []byte {
		var id [16]byte
		copy(id[:], b)
		start, rest := len(dst), id[:]
		for i, size := range [...]int{4, 2, 2, 2, 6} {
			if i > 0 {
				dst = append(dst, '-')
			}
			if i < 3 && (options == "l" || options == "L") {
				slices.Reverse(rest[:size])
			}
			dst, rest = appendHex(dst, rest[:size], size, ""), rest[size:]
		}
		if options == "B" || options == "L" {
			upper(dst[start:])
		}
		return dst
	}
}

// ipStyle is how %pI4, %pI6 and %pIS print an address.
type ipStyle struct {
	usual      bool // else every digit: 127.000.000.001, or IPv6 without colons
	reversed   bool
	compressed bool
	port       bool
	order      binary.ByteOrder
}

func (p *parser) ipAddress(usual bool, options string) func(dst, b []byte) []byte {
	style := ipStyle{
		usual:      usual,
		reversed:   strings.Contains(options, "l") || strings.Contains(options, "h") && p.format.order == binary.LittleEndian,
		compressed: usual && strings.Contains(options, "c"),
		port:       strings.Contains(options, "p"),
		order:      p.format.order,
	}
	switch {
	case strings.HasPrefix(options, "4"):
		return style.appendIPv4
	case strings.HasPrefix(options, "6"):
		return style.appendIPv6
	case !strings.HasPrefix(options, "S"):
		p.fail("unknown conversion %%pI%s", options)
	}
	return style.appendSockaddr
}

func (s ipStyle) appendIPv4(dst, b []byte) []byte {
	var ip [4]byte
	if copy(ip[:], b); s.reversed {
		slices.Reverse(ip[:])
	}
	for i, part := range ip {
		if i > 0 {
			dst = append(dst, '.')
		}
		start := len(dst)
		if dst = strconv.AppendUint(dst, uint64(part), 10); !s.usual {
			dst = insertRun(dst, start, '0', 3-(len(dst)-start))
		}
	}
	return dst
}

func (s ipStyle) appendIPv6(dst, b []byte) []byte {
	var ip [16]byte
	copy(ip[:], b)
	switch {
	case s.compressed:
		return netip.AddrFrom16(ip).AppendTo(dst)
	case s.usual:
		return appendHex(dst, ip[:], 2, ":")
	}
	return appendHex(dst, ip[:], 2, "")
}

// appendSockaddr appends nothing for another family, as perf does.
func (s ipStyle) appendSockaddr(dst, b []byte) []byte {
	const linuxInet, linuxInet6 = 2, 10
	switch readNumber(clip(b, 0, 2), s.order) {
	case linuxInet:
		dst = s.appendIPv4(dst, clip(b, 4, 8))
	case linuxInet6:
		if !s.port {
			return s.appendIPv6(dst, clip(b, 8, 24))
		}
		dst = append(s.appendIPv6(append(dst, '['), clip(b, 8, 24)), ']')
	default:
		return dst
	}
	if s.port {
		dst = strconv.AppendUint(append(dst, ':'), readNumber(clip(b, 2, 4), binary.BigEndian), 10)
	}
	return dst
}
