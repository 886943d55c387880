package record

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// AppendBinary adds v in a form that ReadBinary gives back exactly. The form is
// for spools and scratch files; a change to it changes the hashes of deliveries to tables.
func (v Value) AppendBinary(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(v.tag))
	switch v.Kind() {
	case Null:
		return dst
	case String:
		return append(binary.AppendUvarint(dst, v.lo), v.Text()...)
	case Group, List:
		dst = binary.AppendUvarint(dst, v.lo)
		for _, item := range v.Items() {
			dst = item.AppendBinary(dst)
		}
		return dst
	default:
		return binary.AppendUvarint(binary.AppendUvarint(dst, v.lo), v.hi)
	}
}

var errDamaged = errors.New("a stored value is damaged")

// ReadBinary reads one value, which borrows from data and the arena, and returns what follows it.
func ReadBinary(data []byte, arena *Arena) (v Value, rest []byte, err error) {
	number := func() uint64 {
		n, size := binary.Uvarint(data)
		if size <= 0 {
			err = errDamaged
			return 0
		}
		data = data[size:]
		return n
	}
	if v.tag = uint32(number()); v.tag == 0 {
		return v, data, err
	}
	v.lo = number()
	switch kind := v.Kind(); {
	case kind == Null || kind >= Any || (kind == String || kind == Group || kind == List) && v.lo > uint64(len(data)):
		return Value{}, nil, errDamaged
	case kind == String:
		return Borrow(data[:v.lo]), data[v.lo:], err
	case kind == Group || kind == List:
		items := arena.Values(int(v.lo))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], data, err = ReadBinary(data, arena)
		}
		return withItems(kind, items), data, err
	}
	v.hi = number()
	return v, data, err
}

// AppendKey adds bytes that are the same for Equal values, and that sort as
// Compare does, with null last. No key begins with another, so keys can be joined.
func (v Value) AppendKey(dst []byte) []byte {
	switch v.Kind() {
	case Null:
		return append(dst, 0xfe)
	case String:
		dst = append(dst, byte(String))
		start := len(dst)
		if dst = append(dst, v.Text()...); bytes.IndexByte(dst[start:], 0) >= 0 {
			dst = append(dst[:start], bytes.ReplaceAll(dst[start:], []byte{0}, []byte{0, 0xff})...)
		}
		return append(dst, 0, 0)
	case Int, Decimal:
		return v.Decimal().appendNumberKey(append(dst, byte(Decimal)))
	case Bool:
		return append(dst, byte(Bool), byte(v.lo))
	case Group, List:
		dst = append(dst, byte(v.Kind()))
		for _, item := range v.Items() {
			dst = item.AppendKey(dst)
		}
		return append(dst, 0)
	}
	offset, zoned := v.Offset()
	dst = append(dst, byte(v.Kind()))
	if v.Kind() == Date {
		dst[len(dst)-1] = byte(Timestamp) // a date is its own midnight
	}
	dst = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, (v.lo-uint64(offset))^1<<63), uint32(v.hi))
	return append(dst, byte(NewBool(zoned).lo))
}

// appendNumberKey writes the sign, the place of the first digit, and the digits without trailing zeros.
func (v Value) appendNumberKey(dst []byte) []byte {
	if dst = append(dst, byte(1+v.Sign())); v.Sign() == 0 {
		return dst
	}
	start := len(dst)
	dst = decimalOf(false, v.hi, v.lo, 0).appendDecimal(append(dst, 0))
	dst[start] = byte(128 + len(dst) - start - v.Scale())
	if dst = append(bytes.TrimRight(dst, "0"), 0); v.negative() {
		Invert(dst[start:])
	}
	return dst
}

// Invert makes a key sort the other way.
func Invert(key []byte) {
	for i := range key {
		key[i] = ^key[i]
	}
}
