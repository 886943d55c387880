package field

import (
	"strconv"
	"strings"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Settle computes and checks the fields of a record or group that was read,
// and reports every fault. The fields in bad have had theirs reported.
func (s *Set) Settle(row []record.Value, bad []int, env *formula.Env, reject func(*record.Error)) {
	s.complete(row, bad, env, reject)
}

// Exact reads a number as programs write them: with a point, and perhaps an exponent.
func Exact(number string) (record.Value, *Flaw) {
	v, err := record.ParseDecimal(number)
	if err == nil {
		return v, nil
	}
	at, exponent := strings.IndexAny(number, "eE"), 0
	if at >= 0 {
		const farOut = 1000
		if exponent, err = strconv.Atoi(number[at+1:]); exponent == 0 && err != nil {
			return record.Value{}, FlawNotNumber
		}
		exponent = min(max(exponent, -farOut), farOut)
		v, err = record.ParseDecimal(number[:at])
	}
	switch {
	case err == record.ErrNotNumber: //nolint:errorlint // it is never wrapped
		return record.Value{}, FlawNotNumber
	case err != nil:
		return record.Value{}, FlawOverflow
	}
	return withExponent(v, exponent)
}

// HasSpellings reports whether `format` or `nulls` say how the field's values are written.
func (f *Field) HasSpellings() bool { return f.Def.Format != nil || f.nulls != nil }
