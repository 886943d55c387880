package mapping

import (
	"errors"
	"strconv"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
)

// Value is what a map or set gives a field: a formula, or nested keys that make a group.
type Value struct {
	Formula string
	Group   definition.Ordered[Value]
}

// SetShort implements definition.Short.
func (v *Value) SetShort(text string) error {
	v.Formula = text
	return nil
}

// Long implements definition.Long.
func (v *Value) Long() any { return &v.Group }

// source is the value as one formula. Line ends keep a comment from swallowing what follows it.
func (v Value) source() string {
	if v.Group == nil {
		return v.Formula
	}
	members := make([]string, len(v.Group))
	for i, member := range v.Group {
		members[i] = strconv.Quote(member.Name) + ": (\n" + member.Value.source() + "\n)"
	}
	return "{" + strings.Join(members, ", ") + "}"
}

// try gives each formula to check by itself, so that a mistake has its own key and line.
func (v Value) try(check func(source string) error) error {
	if v.Group == nil {
		return check(v.Formula)
	}
	var errs []error
	for _, member := range v.Group {
		errs = append(errs, definition.At(member.Value.try(check), member.Name))
	}
	return errors.Join(errs...)
}

func (v Value) compile(scope formula.Scope) (*formula.Formula, error) {
	if v.Group != nil {
		if err := v.try(func(source string) error { _, err := formula.Compile(source, scope); return err }); err != nil {
			return nil, err
		}
	}
	return formula.Compile(v.source(), scope)
}

func checkValues(fields definition.Ordered[Value]) error {
	return Value{Group: fields}.try(formula.CheckSyntax)
}
