package mapping

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// Subflow is steps that mappings and other subflows can call.
type Subflow struct {
	Input  definition.Ordered[Declared] `yaml:"input"`
	Source *OwnSource                   `yaml:"source"`
	Output definition.Ordered[Declared] `yaml:"output"`
	Vars   definition.Ordered[Var]      `yaml:"vars"`
	Steps  []Step                       `yaml:"steps"`

	// Document places its mistakes.
	Document *definition.Document `yaml:"-"`
}

// OwnSource is a file that a subflow reads instead of its caller's records.
type OwnSource struct {
	From   string `yaml:"from"`
	Schema string `yaml:"schema"`
}

// Source is a subflow's own file. Goroutines share it.
type Source interface {
	Layout() record.Layout
	// Read gives the file's records to each, in order. A bad one is a *record.Error.
	Read(ctx context.Context, each Emit) error
}

// Declared is one field of a subflow's input or output.
type Declared struct {
	Type      string `yaml:"type"`
	Sensitive bool   `yaml:"sensitive"`
}

// SetShort reads `name: decimal`.
func (d *Declared) SetShort(text string) error {
	d.Type = text
	return nil
}

// Subflows is a project's subflows, by name.
type Subflows map[string]*Subflow

func (s Subflows) find(name string) (*Subflow, error) {
	if found, ok := s[name]; ok {
		return found, nil
	}
	return nil, definition.Unknown("subflow", name, slices.Sorted(maps.Keys(s)))
}

// Check finds the mistakes that show without following its calls.
func (s *Subflow) Check() error {
	errs := []error{
		Definition{Vars: s.Vars, Steps: s.Steps}.check(), definition.At(checkDeclared(s.Input), "input"), definition.At(checkDeclared(s.Output), "output"),
	}
	switch {
	case len(s.Output) == 0:
		errs = append(errs, errors.New("a subflow needs an output, like output: {id: string, total: decimal}"))
	case (len(s.Input) == 0) == (s.Source == nil):
		errs = append(errs, errors.New("a subflow needs either an input, like input: {id: string}, or a source of its own"))
	case s.Source != nil && (s.Source.From == "" || s.Source.Schema == ""):
		errs = append(errs, definition.At(errors.New("needs both `from`, a file, and the `schema` that reads it"), "source"))
	}
	if i := slices.IndexFunc(s.Steps, func(step Step) bool { return step.WriteStrategy != nil }); i >= 0 {
		errs = append(errs, definition.At(errors.New("write_strategy belongs in the mapping, after the call"), "steps", i))
	}
	return s.Document.Locate(errors.Join(errs...))
}

func checkDeclared(fields definition.Ordered[Declared]) error {
	var errs []error
	for _, field := range fields {
		if _, ok := record.KindNamed(field.Value.Type); !ok {
			errs = append(errs, definition.At(definition.Unknown("type", field.Value.Type, record.KindNames()), field.Name))
		}
	}
	return errors.Join(errs...)
}

// CheckAlone type-checks a subflow against its own input, whether or not anything calls it.
func (s Subflows) CheckAlone(name string) error {
	call, input := Definition{Steps: []Step{{Call: &name}}}, layoutOf(s[name].Input)
	if slices.ContainsFunc(input, func(f record.Field) bool { return f.Type.Kind == record.Group || f.Type.Kind == record.List }) {
		_, err := s.allVars(call)
		return err // only a caller knows what is in it
	}
	_, err := call.Bind(input, Surroundings{Subflows: s})
	if errors.Is(err, ErrNeedsOutside) {
		return nil
	}
	return unplaced(err)
}

// Reached lists the subflows that steps call, at any depth, and refuses a cycle.
func (s Subflows) Reached(steps []Step) (names []string, err error) {
	var follow func(steps []Step, chain []string) error
	follow = func(steps []Step, chain []string) error {
		for _, step := range steps {
			if step.Call == nil {
				continue
			}
			longer := append(slices.Clip(chain), *step.Call)
			if slices.Contains(chain, *step.Call) {
				return &calledError{fmt.Errorf("subflows call each other in a circle: %s; remove one of those calls", describeChain(longer))}
			}
			// Binding reports a call of an unknown one, with its line.
			if called, ok := s[*step.Call]; ok && !slices.Contains(names, *step.Call) {
				if err := follow(called.Steps, longer); err != nil {
					return err
				}
				names = append(names, *step.Call)
			}
		}
		return nil
	}
	return names, follow(steps, nil)
}

// allVars is the vars of a mapping and of all that it calls, which share their values.
func (s Subflows) allVars(d Definition) (definition.Ordered[Var], error) {
	vars := slices.Clone(d.Vars)
	names, err := s.Reached(d.Steps)
	for _, name := range names {
		for _, own := range s[name].Vars {
			if at := slices.Index(vars.Names(), own.Name); at < 0 {
				vars = append(vars, own)
			} else if other := vars[at].Value.Type; other != own.Value.Type {
				return nil, fmt.Errorf("the var %s is %s in subflow %s, and %s elsewhere; give it one type", own.Name, own.Value.Type, name, other)
			} else if at >= len(d.Vars) && !reflect.DeepEqual(vars[at].Value.Default, own.Value.Default) {
				return nil, fmt.Errorf("the var %s has one default in subflow %s and another elsewhere, but they share its value; rename one, or give both the same", own.Name, name)
			}
		}
	}
	return vars, err
}

func describeChain(chain []string) string { return strings.Join(chain, " > ") }

// calledError is a mistake inside a subflow, which has its own file and line.
type calledError struct{ err error }

func (e *calledError) Error() string { return e.err.Error() }
func (e *calledError) Unwrap() error { return e.err }

func layoutOf(declared definition.Ordered[Declared]) (layout record.Layout) {
	for _, field := range declared {
		kind, _ := record.KindNamed(field.Value.Type)
		layout = append(layout, record.Field{Name: field.Name, Type: record.Type{Kind: kind, Sensitive: field.Value.Sensitive}})
	}
	return layout
}
