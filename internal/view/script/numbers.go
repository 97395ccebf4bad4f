package script

import "strconv"

// These do what fmt does with %*d and %16x, at a fraction of its cost for each sample.

func appendSpaces(b []byte, n int) []byte {
	const spaces = "                                "
	for ; n > len(spaces); n -= len(spaces) {
		b = append(b, spaces...)
	}
	return append(b, spaces[:max(n, 0)]...)
}

func appendNumber(b []byte, n uint64, base, width int) []byte {
	var scratch [20]byte
	digits := strconv.AppendUint(scratch[:0], n, base)
	return append(appendSpaces(b, width-len(digits)), digits...)
}

func appendZeroPadded(b []byte, n uint64, width int) []byte {
	var scratch [20]byte
	digits := strconv.AppendUint(scratch[:0], n, 10)
	return append(append(b, "000000000"[:max(width-len(digits), 0)]...), digits...)
}

func appendHex(b []byte, n uint64) []byte { return strconv.AppendUint(append(b, "0x"...), n, 16) }
