package mapping

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
)

// Definition is a mapping as users write it. The zero Definition changes nothing.
type Definition struct {
	Vars     definition.Ordered[Var] `yaml:"vars"`
	Steps    []Step                  `yaml:"steps"`
	MaxState definition.Size         `yaml:"max_state"`
}

// Step is one step. Exactly one of its keys is given, and With goes with Call.
type Step struct {
	Map           definition.Ordered[Value]  `yaml:"map"`
	Set           definition.Ordered[Value]  `yaml:"set"`
	Filter        *string                    `yaml:"filter"`
	Distinct      []string                   `yaml:"distinct"`
	Sort          []SortKey                  `yaml:"sort"`
	Each          *Each                      `yaml:"each"`
	Aggregate     *Aggregate                 `yaml:"aggregate"`
	Lookup        *Lookup                    `yaml:"lookup"`
	Call          *string                    `yaml:"call"`
	With          definition.Ordered[string] `yaml:"with"`
	Automap       *Automap                   `yaml:"automap"`
	WriteStrategy *WriteStrategy             `yaml:"write_strategy"`
}

// kind is one of the things that a step can be.
type kind struct {
	key   string
	given bool
	// check finds the mistakes that show without knowing the input's fields.
	check func() error
	bind  func(*binder) error
}

// kinds is the one list of steps.
func (s *Step) kinds() []kind {
	return []kind{
		{"map", len(s.Map) > 0, func() error { return checkValues(s.Map) }, func(b *binder) error { return b.fields(s.Map, false, b.target()) }},
		{"set", len(s.Set) > 0, func() error { return checkValues(s.Set) }, func(b *binder) error { return b.fields(s.Set, true, b.target()) }},
		{"filter", s.Filter != nil, func() error { return formula.CheckSyntax(*s.Filter) }, func(b *binder) error { return b.filter(*s.Filter) }},
		{"distinct", s.Distinct != nil, func() error { return checkList(s.Distinct) }, func(b *binder) error { return b.distinct(s.Distinct) }},
		{"sort", len(s.Sort) > 0, func() error { return checkSort(s.Sort) }, func(b *binder) error { return b.sort(s.Sort) }},
		{"each", s.Each != nil, s.Each.check, s.Each.bind},
		{"aggregate", s.Aggregate != nil, s.Aggregate.check, s.Aggregate.bind},
		{"lookup", s.Lookup != nil, s.Lookup.check, s.Lookup.bind},
		{"call", s.Call != nil, func() error { return nil }, func(b *binder) error { return b.call(*s.Call, s.With) }},
		{"automap", s.Automap != nil, func() error { return nil }, s.Automap.bind},
		{"write_strategy", s.WriteStrategy != nil, s.WriteStrategy.check, s.WriteStrategy.bind},
	}
}

func (s *Step) kind() (kind, error) {
	var given []kind
	var keys []string
	for _, k := range s.kinds() {
		if keys = append(keys, k.key); k.given {
			given = append(given, k)
		}
	}
	switch {
	case len(given) != 1:
		return kind{}, fmt.Errorf("a step is one of %s; begin each step with its own dash", strings.Join(keys, ", "))
	case s.With != nil && s.Call == nil:
		return kind{}, definition.At(errors.New("goes with call; a lookup has its own `with`, indented under it"), "with")
	}
	return given[0], nil
}

// Check finds the mistakes that show without knowing the input's fields.
func (d Definition) Check() error {
	if len(d.Steps) == 0 {
		return errors.New("a mapping needs steps, like map, set or filter")
	}
	return d.check()
}

func (d Definition) check() error {
	errs := []error{checkVars(d.Vars)}
	for i, step := range d.Steps {
		k, err := step.kind()
		if err == nil {
			err = errors.Join(definition.At(k.check(), k.key), definition.At(checkFields(step.With), "with"))
		}
		if step.WriteStrategy != nil && i < len(d.Steps)-1 {
			err = errors.Join(err, errors.New("write_strategy must be the last step"))
		}
		errs = append(errs, definition.At(err, "steps", i))
	}
	return errors.Join(errs...)
}

func checkFields(fields definition.Ordered[string]) error {
	var errs []error
	for _, field := range fields {
		errs = append(errs, definition.At(formula.CheckSyntax(field.Value), field.Name))
	}
	return errors.Join(errs...)
}

func checkList(formulas []string) error {
	var errs []error
	for i, source := range formulas {
		errs = append(errs, definition.At(formula.CheckSyntax(source), i))
	}
	return errors.Join(errs...)
}
