package xlsx

import (
	"strconv"
)

// parseCount reads a number of up to nine digits.
func parseCount(digits string) (n int, ok bool) {
	for _, c := range []byte(digits) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = n*10 + int(c-'0')
	}
	return n, digits != "" && len(digits) <= 9
}

// parsePlace reads a name like B7. Columns count from 0, and rows from 1.
func parsePlace(name string) (column int, row int64, ok bool) {
	const mostLetters = 3
	letters := 0
	for ; letters < min(len(name), mostLetters) && name[letters]|' ' >= 'a' && name[letters]|' ' <= 'z'; letters++ {
		column = column*26 + int(name[letters]|' '-'a') + 1
	}
	number, ok := parseCount(name[letters:])
	return column - 1, int64(number), ok && letters > 0 && number <= lastRow
}

func columnName(column int) string {
	letter := string(rune('A' + column%26))
	if column < 26 {
		return letter
	}
	return columnName(column/26-1) + letter
}

func cellName(column int, row int64) string { return columnName(column) + strconv.FormatInt(row, 10) }
