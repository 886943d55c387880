package xlsx

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A workbook writes what XML can't hold as _xHHHH_, with a UTF-16 unit in hex.
const escapeSize = len("_x0000_")

// unitAt reads the _xHHHH that text begins with.
func unitAt(text string) (unit rune, ok bool) {
	if len(text) < escapeSize-1 || !strings.HasPrefix(text, "_x") {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:escapeSize-1], 16, 16)
	return rune(n), err == nil
}

func escapeAt(text string) (unit rune, ok bool) {
	if len(text) < escapeSize || text[escapeSize-1] != '_' {
		return 0, false
	}
	return unitAt(text)
}

func appendUnescaped(dst []byte, text string) []byte {
	for {
		at := strings.Index(text, "_x")
		if at < 0 {
			return append(dst, text...)
		}
		dst, text = append(dst, text[:at]...), text[at:]
		r, ok := escapeAt(text)
		size := escapeSize
		if ok && utf16.IsSurrogate(r) {
			low, _ := escapeAt(text[escapeSize:])
			r, size = utf16.DecodeRune(r, low), 2*escapeSize
			ok = r != utf8.RuneError
		}
		if !ok {
			r, size = '_', 1
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
}

var entities = [...]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '"': "&quot;"}

// appendEscaped adds text for an element or an attribute.
func appendEscaped(dst []byte, text string) []byte {
	copied := 0
	for at, c := range []byte(text) {
		if c > '>' && c != '_' && c != 0xef || c >= ' ' && c <= '>' && entities[c] == "" { // U+FFFE and U+FFFF begin with EF
			continue
		}
		switch r, size := utf8.DecodeRuneInString(text[at:]); {
		case r >= ' ' && r <= '>':
			dst, copied = append(append(dst, text[copied:at]...), entities[r]...), at+size
		case r < ' ' && r != '\n' && r != '\t', r == 0xfffe, r == 0xffff, r == '_' && looksEscaped(text[at:]):
			dst, copied = fmt.Appendf(append(dst, text[copied:at]...), "_x%04X_", r), at+size
		}
	}
	return append(dst, text[copied:]...)
}

// looksEscaped does not ask for the closing _, as the escape of the next character may bring it.
func looksEscaped(text string) bool {
	_, ok := unitAt(text)
	return ok
}
