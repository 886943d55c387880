package record

import (
	"bytes"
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
		return strconv.AppendInt(dst, v.Int(), 10)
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
	var buffer [MaxDigits]byte
	var digits []byte
	if v.hi == 0 {
		digits = strconv.AppendUint(buffer[:0], v.lo, 10)
	} else {
		_, upper, lower := divMod(v.hi, v.lo, 1e19)
		digits = appendPadded(strconv.AppendUint(buffer[:0], upper, 10), lower, 19)
	}
	whole := len(digits) - v.Scale()
	switch {
	case whole == len(digits):
		return append(dst, digits...)
	case whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	default:
		return append(append(append(dst, "0."...), zeros[:-whole]...), digits...)
	}
}

const zeros = "00000000000000000000000000000000000000"

func appendPadded(dst []byte, n uint64, width int) []byte {
	dst = append(dst, zeros[:width]...)
	for i := len(dst) - 1; n > 0; i-- {
		dst[i], n = '0'+byte(n%10), n/10
	}
	return dst
}

func appendTwo(dst []byte, n int) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

func (v Value) appendDate(dst []byte) []byte {
	year, month, day := v.Wall().Date()
	if year < 0 || year > 9999 { // a file's time can be anything
		return v.Wall().AppendFormat(dst, time.DateOnly)
	}
	dst = append(appendTwo(appendTwo(dst, year/100), year%100), '-')
	return appendTwo(append(appendTwo(dst, int(month)), '-'), day)
}

func (v Value) appendClock(dst []byte) []byte {
	hour, minute, second := v.Wall().Clock()
	dst = appendTwo(append(appendTwo(append(appendTwo(dst, hour), ':'), minute), ':'), second)
	if v.hi == 0 {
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
