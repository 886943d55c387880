package flow

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
)

// Pairing renames a source's fields to those of the target that they fill. The
// target is nil if it takes whatever it is given.
type Pairing func(source, target record.Layout) (record.Layout, error)

// NewConversion returns a flow with no lookup and no queue. pair is used if
// there is no mapping; nil pairs by name.
func NewConversion(catalog *Catalog, from, mapping, to string, pair Pairing) (*Flow, error) {
	f, err := New("convert", Spec{Schema: from, Placeholders: runctx.Placeholders{Mapping: mapping, TargetSchema: to}}, catalog)
	f.conversion, f.pair = true, pair
	return f, err
}

// ByPosition pairs first with first, second with second, and so on.
func ByPosition(source, target record.Layout) (record.Layout, error) {
	if target == nil {
		return source, nil
	}
	renamed := slices.Clone(source)
	for i := range renamed {
		renamed[i].Name = fmt.Sprintf("unpaired field %d", i+1)
		if i < len(target) {
			renamed[i].Name = target[i].Name
		}
	}
	return renamed, nil
}

// ByPositionUnlessNamed is ByPosition for those who did not ask for it. It
// refuses to put a field elsewhere than under its own name.
func ByPositionUnlessNamed(source, target record.Layout) (record.Layout, error) {
	places := map[string]int{}
	for i, field := range source {
		places[letters(field.Name)] = i
	}
	for i, field := range target {
		if at, ok := places[letters(field.Name)]; ok && (i >= len(source) || letters(source[i].Name) != letters(field.Name)) {
			return nil, fmt.Errorf("%s is field %d of the source and field %d of the target, so pairing by position would mix values up; "+
				"say --auto name, or --auto position if that is what you mean", field.Name, at+1, i+1)
		}
	}
	return ByPosition(source, target)
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
