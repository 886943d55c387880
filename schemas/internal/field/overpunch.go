package field

import "cmp"

// The last digit of an overpunched number, from 0 to 9. Compilers for ASCII
// machines have their own negative digits.
const (
	punchedPositive = "{ABCDEFGHI"
	punchedNegative = "}JKLMNOPQR"
	asciiNegative   = "pqrstuvwxy"
)

// Unpunch splits a character into a digit and its sign. One that has no sign comes back as it is.
func Unpunch(c byte) (digit byte, negative, ok bool) {
	punch := punches[c]
	return cmp.Or(punch.digit, c), punch.negative, punch.digit != 0
}

var punches = func() (all [256]struct {
	digit    byte
	negative bool
}) {
	for _, digits := range [...]string{punchedPositive, punchedNegative, asciiNegative} {
		for i, c := range digits {
			all[c].digit, all[c].negative = '0'+byte(i), digits != punchedPositive
		}
	}
	return all
}()

// Punch is the character for a digit with a sign.
func Punch(digit byte, negative bool) byte {
	if negative {
		return punchedNegative[digit-'0']
	}
	return punchedPositive[digit-'0']
}
