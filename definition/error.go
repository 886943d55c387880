package definition

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"
)

// placedError is a mistake that knows the keys that lead to it.
type placedError struct {
	path []string
	err  error
}

func (e *placedError) Error() string { return strings.Join(e.path, ".") + ": " + e.err.Error() }
func (e *placedError) Unwrap() error { return e.err }

// At says under which keys a mistake is, so that Document.Locate can give its
// line. A key is a name, or a position in a list from 0. Outer calls add outer
// keys. Nil stays nil, and joined errors are placed one by one.
func At(err error, keys ...any) error {
	var placed []error
	for _, one := range Split(err) {
		path := make([]string, len(keys))
		for i, key := range keys {
			path[i] = fmt.Sprint(key)
		}
		if inner, ok := one.(*placedError); ok { //nolint:errorlint // a wrapped one has its path in its text already
			path, one = append(path, inner.path...), inner.err
		}
		placed = append(placed, &placedError{path, one})
	}
	return errors.Join(placed...)
}

// Path is the keys that At has put before one mistake, with dots between.
func Path(err error) string {
	if placed, ok := errors.AsType[*placedError](err); ok {
		return strings.Join(placed.path, ".")
	}
	return ""
}

// Split lists the errors that were joined into err.
func Split(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	switch {
	case err == nil:
		return nil
	case !ok:
		return []error{err}
	}
	var all []error
	for _, one := range joined.Unwrap() {
		all = append(all, Split(one)...)
	}
	return all
}

// Unknown is the error for a name that is none of the known ones. It offers
// the nearest, or else lists them.
func Unknown(what, name string, known []string) error {
	return fmt.Errorf("unknown %s %q; %s", what, name, Hint(name, known))
}

// OneOf is nil if a key's value is one of the choices, and otherwise Unknown.
func OneOf(value string, choices ...string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return Unknown("value", value, choices)
}

// Hint is the part of Unknown's message that says what to type instead.
func Hint(name string, known []string) string {
	const listed = 20
	if known = slices.DeleteFunc(slices.Clone(known), func(k string) bool { return k == "" }); len(known) == 0 {
		return "there are none"
	}
	switch nearest, isNear := Nearest(name, known); {
	case isNear:
		return fmt.Sprintf("did you mean %q?", nearest)
	case len(known) > listed:
		return fmt.Sprintf("use one of: %s, and %d more", strings.Join(known[:listed], ", "), len(known)-listed)
	default:
		return "use one of: " + strings.Join(known, ", ")
	}
}

// Nearest finds the known name that a name could be a misspelling of.
func Nearest(name string, known []string) (nearest string, ok bool) {
	if len(known) == 0 {
		return "", false
	}
	if extension := path.Ext(name); extension == ".yaml" || extension == ".yml" {
		name = strings.TrimSuffix(path.Base(name), extension) // a definition's name is its file's without that
	}
	distance := func(other string) int {
		return edlib.OSADamerauLevenshteinDistance(strings.ToLower(name), strings.ToLower(other))
	}
	nearest = slices.MinFunc(known, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	return nearest, distance(nearest) <= max(1, len(name)/3)
}
