package kinds

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// test tells whether a record is of one kind.
type test struct {
	kind  *Kind
	when  *formula.Formula
	reads []int // of the kind's fields, followed by the format's clues
	// placed says that it depends on where the record is, and not on the record alone.
	placed bool
}

// compileTests lists the kinds in the order in which they are tried. One that takes any record comes last.
func (s *schema) compileTests() error {
	var errs []error
	var rest []test
	for _, k := range s.kinds {
		t := test{kind: k}
		switch {
		case k.Def.When != "":
			errs = append(errs, k.at(t.compileWhen(s.format.Clues()), "when"))
		case k.Def.StartsWith == "":
			rest = append(rest, t)
			continue
		}
		if i := slices.IndexFunc(s.tests, t.isHiddenBy); i >= 0 {
			errs = append(errs, k.mistake("starts_with", "%s is listed first and takes all such records; list %s above it", s.tests[i].kind.Name, k.Name))
		}
		s.tests = append(s.tests, t)
	}
	if s.tests = append(s.tests, rest...); len(rest) > 1 {
		s.unreadable = fmt.Errorf("nothing tells %s from %s, so the schema can only be written; give them `starts_with` or `when`", rest[0].kind.Name, rest[1].kind.Name)
	}
	return errors.Join(errs...)
}

func (t test) isHiddenBy(earlier test) bool {
	return earlier.kind.Def.When == "" && strings.HasPrefix(t.kind.Def.StartsWith, earlier.kind.Def.StartsWith)
}

func (t *test) compileWhen(clues record.Layout) (err error) {
	fields := t.kind.Reading.Fields
	scope := formula.Scope{Fields: slices.Concat(fields.Layout, clues), Context: record.Layout{fixedNames[atFile], fixedNames[atPosition]}}
	for i, f := range fields.Fields {
		if f.IsComputed() {
			scope.Fields[i].Name = ""
		}
	}
	if t.when, err = formula.CompileCondition(t.kind.Def.When, scope); err != nil {
		return err
	}
	t.reads, t.placed = t.when.Reads().Fields, len(t.when.Reads().Context) > 0
	return nil
}

// matcher finds the kinds of records. It belongs to one goroutine.
type matcher struct {
	tests   []test
	context [2]record.Value
	env     formula.Env
	arena   record.Arena
}

func (s *schema) newMatcher(file record.Value) *matcher {
	m := &matcher{tests: s.tests, context: [2]record.Value{file}}
	m.env.Context, m.env.Arena = m.context[:], &m.arena
	return m
}

// match returns the first kind that takes the record, or nil.
func (m *matcher) match(r Record, position int64) (*Kind, *record.Error) {
	m.context[1] = record.NewInt(position)
	for i := range m.tests {
		if takes, err := m.takes(&m.tests[i], r); takes || err != nil {
			return m.tests[i].kind, err
		}
	}
	return nil, nil
}

func (m *matcher) takes(t *test, r Record) (bool, *record.Error) {
	if t.kind.Def.StartsWith != "" && !r.StartsWith(t.kind) {
		return false, nil
	}
	if t.when == nil {
		return true, nil
	}
	m.arena.Reset()
	own := len(t.kind.Reading.Fields.Fields)
	for n, i := range slices.Backward(t.reads) {
		if n == len(t.reads)-1 {
			m.env.Row = m.arena.Values(i + 1)
		}
		if i < own {
			m.env.Row[i] = r.Field(t.kind, i)
		} else {
			m.env.Row[i] = r.Clue(i - own)
		}
	}
	holds, err := t.when.Eval(&m.env)
	if err != nil {
		fault := *record.AsError(err)
		fault.Problem += ", the `when` of " + t.kind.Name
		return false, &fault
	}
	return holds.Bool(), nil
}

// noKind is the error for a record that no test took. It quotes none of it, as
// nothing says which part is sensitive.
func (s *schema) noKind() *record.Error {
	const listed = 12
	var known []string
	for _, t := range s.tests[:min(len(s.tests), listed)] {
		if def := t.kind.Def; def.When == "" {
			known = append(known, fmt.Sprintf("%s starts with %q", t.kind.Name, def.StartsWith))
		} else {
			known = append(known, t.kind.Name+" has a `when`")
		}
	}
	if len(s.tests) > listed {
		known = append(known, "and so on")
	}
	return &record.Error{
		Problem: "the record is of no known kind (" + strings.Join(known, ", ") + ")",
		Remedy:  "check for shifted or cut records, and the schema's `encoding`; to pass over such records, add a kind with `skip: true`",
	}
}
