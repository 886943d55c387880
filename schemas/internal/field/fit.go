package field

import (
	"fmt"
	"strings"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Fit returns the values of bound fields for a row of their input: converted,
// computed and checked. They may borrow from the row and the arena.
func (s *Set) Fit(row []record.Value, env *formula.Env) ([]record.Value, *record.Error) {
	if s.asGiven {
		return row, nil
	}
	values, err := s.Convert(row, env)
	if err != nil || !s.HasFormulas() {
		return values, err
	}
	return values, s.Complete(values, env)
}

// Convert is the first half of Fit. It leaves the computed fields null.
func (s *Set) Convert(row []record.Value, env *formula.Env) ([]record.Value, *record.Error) {
	values := env.Arena.Values(len(s.Fields))
	if s.inOrder {
		copy(values, row)
	} else {
		s.gather(values, row)
	}
	for i, f := range s.Fields {
		if v := &values[i]; v.Kind() != f.plain && f.from >= 0 {
			var err *record.Error
			if *v, err = f.fit(*v, env); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

func (s *Set) gather(values, row []record.Value) {
	for i, f := range s.Fields {
		if values[i] = (record.Value{}); f.from >= 0 {
			values[i] = row[f.from]
		}
	}
}

// Complete is the second half of Fit. It computes and checks the values.
func (s *Set) Complete(values []record.Value, env *formula.Env) (first *record.Error) {
	outer := env.Row
	s.Settle(values, nil, env, func(err *record.Error) {
		if first == nil {
			first = err
		}
	})
	env.Row = outer
	return first
}

// fit converts a value to the field's type exactly, or fails.
func (f *Field) fit(v record.Value, env *formula.Env) (record.Value, *record.Error) {
	var fitted record.Value
	var flaw *Flaw
	switch have, want := v.Kind(), f.Type.Kind; {
	case have.IsNumber() && want.IsNumber():
		fitted, flaw = f.FitNumber(v)
	case have == record.Null, f.Def.Required && isEmpty(v):
		fitted, flaw = f.Empty()
	case want == record.Any, have == want && (want == record.String || want == record.Bool):
		fitted = v
	case !converts(have, want), have == record.Group && f.given.Kind != record.Group:
		flaw = &Flaw{fmt.Sprintf("is of the type %s, and does not fit the type %s", have, want), "convert it, or change the field's `type`"}
	case want == record.String:
		fitted, flaw = f.asString(v, env.Arena)
	case have == record.String:
		fitted, flaw = f.readGiven(v.Text())
		if flaw == nil && fitted.Kind() == record.Timestamp {
			fitted, flaw = f.FitTime(fitted)
		}
	case want == record.Group:
		members, err := f.Members.Fit(v.Items(), env)
		if err != nil {
			return record.Value{}, f.Within(err)
		}
		fitted = record.NewGroup(members)
	case want == record.List:
		return f.fitList(v.Items(), env)
	default:
		fitted, flaw = f.FitTime(v)
	}
	if flaw != nil {
		return record.Value{}, f.Error(v.String(), flaw)
	}
	return fitted, nil
}

// readGiven reads text by the decimal mark of its file. Without one, 1.000 is
// in doubt wherever that file or the field gives a reason to think of a thousand.
func (f *Field) readGiven(text string) (record.Value, *Flaw) {
	if mark := f.given.Mark; mark != 0 && mark != record.MarkInDoubt {
		return f.read(text, mark, false)
	}
	return f.read(text, 0, f.given.Mark != 0 || f.mark == ',' || f.Type.Kind == record.Int || f.scale >= 0 && f.scale < 3)
}

func (f *Field) fitList(given []record.Value, env *formula.Env) (record.Value, *record.Error) {
	items := env.Arena.Values(len(given))
	for i, v := range given {
		var err *record.Error
		if items[i], err = f.Item.fit(v, env); err != nil {
			return record.Value{}, err
		}
	}
	return record.NewList(items), nil
}

func (f *Field) asString(v record.Value, arena *record.Arena) (record.Value, *Flaw) {
	var buffer [64]byte
	if v.Kind() < record.Group {
		return arena.Keep(v.Append(buffer[:0])), nil
	}
	written, flaw := appendNested(nil, v, f.given)
	return record.Borrow(written), flaw
}

func isEmpty(v record.Value) bool {
	return v.Kind() == record.String && strings.TrimSpace(v.Text()) == "" || v.Kind() == record.List && len(v.Items()) == 0
}
