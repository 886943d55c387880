package mapping

import (
	"cmp"
	"errors"
	"fmt"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping/automap"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Surroundings is what a mapping can reach beyond its input.
type Surroundings struct {
	Subflows Subflows
	// Target is the fields that the output is for, or nil if any will do.
	Target record.Layout
	// Paired, if not nil, is told how an automap step pairs the fields.
	Paired func(automap.Result)
	// Lineage, if not nil, gets the pairs of every automap step, in subflows too.
	Lineage Lineage
	// Outside is nil where nothing may be opened yet.
	Outside Outside
}

// ErrNeedsOutside ends the binding at a step whose fields only a database or a
// file can tell. The steps before it have passed.
var ErrNeedsOutside = errors.New("the fields are not known before the database or file is opened")

// binder adds steps to a plan.
type binder struct {
	Surroundings
	plan    *Plan
	context record.Layout
	// layout is that of the rows so far. A zero Field is there, but
	// out of a subflow's sight: hiding a field costs nothing, and dropping it a copy.
	layout record.Layout
	chain  []string
	calls  int
}

// Bind type-checks a checked definition against its input. Any further steps
// come after its own; they may only move and rename fields.
func (d Definition) Bind(input record.Layout, around Surroundings, further ...Step) (*Plan, error) {
	b := &binder{Surroundings: around, layout: input, plan: &Plan{Input: input, maxState: cmp.Or(d.MaxState, defaultMaxState)}}
	var err error
	if b.plan.vars, err = around.Subflows.allVars(d); err != nil {
		return nil, err
	}
	b.context = runctx.Layout(varLayout(b.plan.vars))
	if err := b.steps(d.Steps); err != nil {
		return nil, err
	}
	if err := b.finish(further); err != nil {
		return nil, err
	}
	b.plan.Output = b.layout
	return b.plan, nil
}

func (b *binder) steps(steps []Step) error {
	for i, given := range steps {
		k, err := given.kind()
		if err == nil {
			err = definition.At(k.bind(b), k.key)
		}
		if err != nil {
			return definition.At(err, "steps", i)
		}
	}
	return nil
}

// finish adds the further steps, and drops the hidden fields.
func (b *binder) finish(further []Step) error {
	for _, given := range further {
		k, err := given.kind()
		if err == nil {
			err = k.bind(b)
		}
		if err != nil {
			return err
		}
	}
	b.dropHidden()
	return nil
}

func (b *binder) scope() formula.Scope { return formula.Scope{Fields: b.layout, Context: b.context} }

func (b *binder) add(s step) {
	s.calls = describeChain(b.chain)
	switch p := b.plan; {
	case s.start != nil:
		p.inOrder, p.after = append(append(p.inOrder, p.after...), s), nil
	case p.InOrder():
		p.after = append(p.after, s)
	default:
		p.before = append(p.before, s)
	}
}

// compileAll compiles a list of formulas, and places their mistakes by position.
func (b *binder) compileAll(sources []string) ([]*formula.Formula, error) {
	formulas, errs := make([]*formula.Formula, len(sources)), make([]error, len(sources))
	for i, source := range sources {
		formulas[i], errs[i] = formula.Compile(source, b.scope())
		errs[i] = definition.At(errs[i], i)
	}
	return formulas, errors.Join(errs...)
}

// compileKeys is compileAll for what tells records apart.
func (b *binder) compileKeys(sources []string) ([]*formula.Formula, error) {
	keys, err := b.compileAll(sources)
	for i := 0; i < len(keys) && err == nil; i++ {
		if reads := keys[i].Reads(); len(reads.Fields)+len(reads.Context) == 0 {
			err = definition.At(fmt.Errorf("%s is the same for every record; name a field (to compare whole records, write `distinct: []`)", keys[i]), i)
		}
	}
	return keys, err
}

// visible lists the positions of the fields that are not hidden.
func (b *binder) visible() (positions []int) {
	for i, field := range b.layout {
		if field.Name != "" || field.Type.Kind != record.Null { // a key in JSON can be ""
			positions = append(positions, i)
		}
	}
	return positions
}

func (b *binder) dropHidden() {
	if kept := b.visible(); len(kept) < len(b.layout) {
		b.project(kept)
	}
}

// target is the fields that the steps being bound are to make, or nil if any will do.
func (b *binder) target() record.Layout {
	if len(b.chain) > 0 {
		return layoutOf(b.Subflows[b.chain[len(b.chain)-1]].Output)
	}
	return b.Target
}
