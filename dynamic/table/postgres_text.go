package table

import (
	"github.com/chute/chute/record"
)

// textArray is values as the text of an array.
func textArray(count int, value func(i int) record.Value) string {
	array := append(make([]byte, 0, 16*count), '{')
	for i := range count {
		if i > 0 {
			array = append(array, ',')
		}
		switch v := value(i); v.Kind() {
		case record.Null:
			array = append(array, "NULL"...)
		case record.Group, record.List:
			v = record.NewString(v.String())
			fallthrough
		case record.String:
			array = append(appendEscaped(append(array, '"'), v.Text(), &arrayEscapes), '"')
		default:
			array = v.Append(array)
		}
	}
	return string(append(array, '}'))
}

func appendCopyLine(dst []byte, values []record.Value) []byte {
	for _, v := range values {
		switch v.Kind() {
		case record.Null:
			dst = append(dst, `\N`...)
		case record.String:
			dst = appendEscaped(dst, v.Text(), &copyEscapes)
		default:
			dst = v.Append(dst)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// These give the letter that follows a backslash in the place of a byte.
var (
	copyEscapes  = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}
	arrayEscapes = [256]byte{'\\': '\\', '"': '"'}
)

func appendEscaped(dst []byte, text string, escapes *[256]byte) []byte {
	from := 0
	for i := range len(text) {
		if escape := escapes[text[i]]; escape != 0 {
			dst, from = append(append(dst, text[from:i]...), '\\', escape), i+1
		}
	}
	return append(dst, text[from:]...)
}
