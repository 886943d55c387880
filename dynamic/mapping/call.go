package mapping

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// maxCalls bounds a plan, which subflows that each call the next twice could make enormous.
const maxCalls = 10_000

// call adds a subflow's steps to the plan itself, so a call costs what those steps would in its place.
func (b *binder) call(name string, with definition.Ordered[string]) error {
	called, err := b.Subflows.find(name)
	if err != nil {
		return err
	}
	if b.calls++; b.calls > maxCalls {
		return fmt.Errorf("the mapping makes more than %d calls", maxCalls)
	}
	for _, given := range with {
		if !slices.Contains(called.Input.Names(), given.Name) {
			return fmt.Errorf("in `with`: %w", definition.Unknown("input of subflow "+name, given.Name, called.Input.Names()))
		}
	}
	if called.Source == nil {
		// Only an automap can tell the order of its input.
		ordered := slices.ContainsFunc(called.Steps, func(s Step) bool { return s.Automap != nil })
		if err := b.fit(called.Input, with, "feed it in `with`", ordered); err != nil {
			return fmt.Errorf("the input of subflow %s: %w", name, err)
		}
	}
	b.chain = append(b.chain, name)
	defer func() { b.chain = b.chain[:len(b.chain)-1] }()
	if called.Source != nil {
		err = definition.At(b.ownSource(called.Source), "source")
	}
	if err == nil {
		err = b.steps(called.Steps)
	}
	if err == nil {
		err = definition.At(b.fit(called.Output, nil, "make it in a step", true), "output")
	}
	if _, deeper := errors.AsType[*calledError](err); err == nil || deeper {
		return unplaced(err)
	}
	return &calledError{fmt.Errorf("in subflow %s: %w", describeChain(b.chain), called.Document.Locate(err))}
}

// unplaced drops the keys that led to a mistake in another file.
func unplaced(err error) error {
	if inner, ok := errors.AsType[*calledError](err); ok {
		return inner
	}
	return err
}

// fit makes the declared fields all that later steps see. Each comes from its
// formula in with, or else from the field of its name.
func (b *binder) fit(declared definition.Ordered[Declared], with definition.Ordered[string], remedy string, ordered bool) error {
	var formulas definition.Ordered[Value]
	var types []record.Type
	var from []int // the position of each that is just a field
	var errs []error
	for _, field := range declared {
		source := naming(field.Name)
		if at := slices.Index(with.Names(), field.Name); at >= 0 {
			source = with[at].Value
		} else if b.layout.Index(field.Name) < 0 {
			errs = append(errs, definition.At(fmt.Errorf("there is no such field; %s, or %s", remedy, definition.Hint(field.Name, b.layout.Names())), field.Name))
			continue
		}
		f, fitted, err := b.fitOne(source, field.Value)
		if errs = append(errs, definition.At(err, field.Name)); err != nil {
			continue
		}
		if at, ok := f.Field(); ok && !slices.Contains(from, at) {
			from = append(from, at)
		}
		formulas, types = append(formulas, definition.Entry[Value]{Name: field.Name, Value: Value{Formula: f.String()}}), append(types, fitted)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if len(from) < len(declared) || ordered && !slices.IsSorted(from) {
		if err := b.fields(formulas, false, layoutOf(declared)); err != nil {
			return err
		}
		from = b.visible()
	}
	b.layout = make(record.Layout, len(b.layout))
	for i, at := range from {
		b.layout[at] = record.Field{Name: declared[i].Name, Type: types[i]}
	}
	return nil
}

// fitOne compiles a formula so that it gives the declared type.
func (b *binder) fitOne(source string, declared Declared) (*formula.Formula, record.Type, error) {
	f, err := formula.Compile(source, b.scope())
	if err != nil {
		return nil, record.Type{}, err
	}
	fitted := f.Type()
	fitted.Sensitive = fitted.Sensitive || declared.Sensitive
	want, _ := record.KindNamed(declared.Type)
	scalar := want != record.Group && want != record.List
	switch have := fitted.Kind; {
	case have == want, have == record.Null && scalar, have == record.Int && want == record.Decimal:
	case have == record.Any && scalar, have == record.Decimal && want == record.Int:
		// Each type's name is also the function that converts to it, exactly or with an error.
		f, err = formula.Compile(fmt.Sprintf("%s(%s)", want, source), b.scope())
	case scalar && have != record.Group && have != record.List:
		err = fmt.Errorf("is declared as %s, but what it gets is %s; declare it so, or convert it with %[1]s()", want, have)
	default:
		err = fmt.Errorf("is declared as %s, but what it gets is %s", want, fitted)
	}
	fitted.Kind = want
	return f, fitted, err
}

func (b *binder) ownSource(given *OwnSource) error {
	if b.Outside == nil {
		return ErrNeedsOutside
	}
	source, err := b.Outside.Source(given.From, given.Schema)
	if err != nil {
		return err
	}
	b.layout, b.plan.ReadsOutside = source.Layout(), true
	b.add(step{start: func(p *Progress) state { return ownSource{p, source} }})
	return nil
}

// ownSource gives the records of a file in place of those that come in.
type ownSource struct {
	*Progress
	source Source
}

func (ownSource) push(w *Workspace, in record.View, _ Emit) error {
	w.Filtered += int64(len(in.Rows))
	return nil
}

func (s ownSource) flush(w *Workspace, emit Emit) error {
	return s.source.Read(s.Ctx, func(rows record.View) error {
		defer w.Release()
		return emit(rows)
	})
}
