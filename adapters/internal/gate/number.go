package gate

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"unsafe"
)

const zeros = 0x3030303030303030 // "00000000"

// cutNumber writes n in decimal at the start of buf, without the copy that
// strconv makes. The text is safe to share, since only the rest is ever written again.
func cutNumber(buf []byte, n uint64) (text string, rest []byte) {
	switch {
	case n >= 100 && n < 1e8 && len(buf) >= 8:
		digits := eightDigits(n)
		binary.LittleEndian.PutUint64(buf, digits|zeros)
		leadingZeros := bits.TrailingZeros64(digits) / 8
		return unsafe.String(&buf[leadingZeros], 8-leadingZeros), buf[8:]
	case n >= 1e9 && n < 1e10 && len(buf) >= 10: // a Unix time, for two more centuries
		buf[0], buf[1] = '0'+byte(n/1e9), '0'+byte(n/1e8)%10
		binary.LittleEndian.PutUint64(buf[2:], eightDigits(n%1e8)|zeros)
		return unsafe.String(&buf[0], 10), buf[10:]
	}
	if n < 100 {
		return strconv.FormatUint(n, 10), buf // these are constants
	}
	written := strconv.AppendUint(buf[:0], n, 10) // moves if it does not fit
	return unsafe.String(&written[0], len(written)), buf[min(len(written), len(buf)):]
}

// eightDigits returns the digits of n, which is below 1e8, one to a byte and the
// first in the lowest. It halves all of its numbers at once, three times.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f0000007f // each divided by 100
	twos := (fours-hundreds*100)<<16 | hundreds
	tens := twos * 103 >> 10 & 0x000f000f000f000f // each divided by 10
	return (twos-tens*10)<<8 | tens
}
