package record

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"time"
)

// String is the plain text of v, as Append gives it. It borrows nothing.
func (v Value) String() string { return string(v.Append(nil)) }

// Append adds the plain text of v: numbers with all their places, dates and
// times in ISO 8601, and nothing for null.
func (v Value) Append(dst []byte) []byte {
	switch v.Kind() {
	case String:
		return append(dst, v.Text()...)
	case Int:
		if v.Int() < 0 {
			return appendWhole(append(dst, '-'), -v.lo)
		}
		return appendWhole(dst, v.lo)
	case Decimal:
		return v.appendDecimal(dst)
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Date:
		return v.appendDate(dst)
	case Time:
		return v.appendClock(dst)
	case Timestamp:
		return v.appendZone(v.appendClock(append(v.appendDate(dst), 'T')))
	case Group, List:
		dst = append(dst, '[')
		for i, item := range v.Items() {
			if i > 0 {
				dst = append(dst, ", "...)
			}
			dst = item.Append(dst)
		}
		return append(dst, ']')
	default:
		return dst
	}
}

func (v Value) appendDecimal(dst []byte) []byte {
	if v.negative() {
		dst = append(dst, '-')
	}
	scale := v.Scale()
	switch {
	case v.hi == 0 && scale == 0:
		return appendWhole(dst, v.lo)
	case v.hi == 0 && scale < len(pow10):
		return appendPadded(append(appendWhole(dst, v.lo/pow10[scale]), '.'), v.lo%pow10[scale], scale)
	}
	// With a zero before them, there is a digit before the point whatever the scale.
	var buffer [1 + MaxDigits]byte
	_, upper, lower := divMod(v.hi, v.lo, 1e19)
	digits := appendPadded(appendPadded(buffer[:0], upper, 20), lower, 19)
	point := len(digits) - scale
	dst = append(append(dst, bytes.TrimLeft(digits[:point-1], "0")...), digits[point-1])
	if scale == 0 {
		return dst
	}
	return append(append(dst, '.'), digits[point:]...)
}

// eightDigits spreads a number below 10^8 over the bytes of a word, its first
// digit lowest. Each step divides all of the word's parts at once.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8
}

// appendDigits adds the last count of a word's eight digits.
func appendDigits(dst []byte, digits uint64, count int) []byte {
	const zeros = 0x3030303030303030
	return binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*uint(8-count)&63))[:len(dst)+count]
}

func appendWhole(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return appendDigits(appendWhole(dst, n/1e8), eightDigits(n%1e8), 8)
	}
	digits := eightDigits(n)
	return appendDigits(dst, digits, 8-bits.TrailingZeros64(digits|1<<56)/8)
}

// appendPadded adds n as width digits.
func appendPadded(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		dst, n, width = appendPadded(dst, n/1e8, width-8), n%1e8, 8
	}
	return appendDigits(dst, eightDigits(n), width)
}

// appendPairs adds three numbers below 100, as in 09:30:00.
func appendPairs(dst []byte, a, b, c int, between byte) []byte {
	return append(dst, '0'+byte(a)/10, '0'+byte(a)%10, between, '0'+byte(b)/10, '0'+byte(b)%10, between, '0'+byte(c)/10, '0'+byte(c)%10)
}

func appendTwo(dst []byte, n int) []byte { return append(dst, '0'+byte(n)/10, '0'+byte(n)%10) }

func (v Value) appendDate(dst []byte) []byte {
	year, month, day, ok := v.calendar()
	if !ok { // a file's time can be anything
		return v.Wall().AppendFormat(dst, time.DateOnly)
	}
	return appendPairs(appendTwo(dst, year/100), year%100, month, day, '-')
}

func (v Value) appendClock(dst []byte) []byte {
	hour, minute, second := v.Wall().Clock()
	if dst = appendPairs(dst, hour, minute, second, ':'); v.hi == 0 {
		return dst
	}
	return bytes.TrimRight(appendPadded(append(dst, '.'), v.hi, 9), "0")
}

func (v Value) appendZone(dst []byte) []byte {
	offset, zoned := v.Offset()
	switch {
	case !zoned:
		return dst
	case offset == 0:
		return append(dst, 'Z')
	case offset < 0:
		dst, offset = append(dst, '-'), -offset
	default:
		dst = append(dst, '+')
	}
	dst = appendTwo(append(appendTwo(dst, offset/3600), ':'), offset/60%60)
	if offset%60 != 0 {
		dst = appendTwo(append(dst, ':'), offset%60)
	}
	return dst
}
