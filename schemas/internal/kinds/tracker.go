package kinds

import (
	"fmt"

	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// tracker follows one file record by record: what is open, in which order and
// how often kinds have come, and the totals. Reading and writing both use it,
// so what is written passes when it is read.
type tracker struct {
	*rules
	env      formula.Env
	arena    record.Arena
	states   []state // by index
	open     *Kind   // the innermost
	position int64
	at       record.Origin // of the last record; nothing in writing

	unchecked bool // a bad field has left checks without their values
	closed    func(*Kind)
}

// state is a kind's records within the open parent.
type state struct {
	count    int64
	at       record.Origin // of the last
	position int64
	values   []record.Value
	arena    record.Arena
}

func newTracker(r *rules) *tracker {
	t := &tracker{rules: r, states: make([]state, len(r.of)), closed: func(*Kind) {}}
	t.env = formula.Env{Context: make([]record.Value, atKinds+len(r.kinds)+len(r.totals)), Arena: &t.arena}
	return t
}

// start begins a file.
func (t *tracker) start() {
	t.position = 0
	t.descend(t.file)
}

func (t *tracker) descend(k *Kind) {
	t.open = k
	for _, child := range k.children {
		s := &t.states[child.Index]
		s.count, s.position, t.env.Context[atKinds+child.Index] = 0, 0, record.Value{}
	}
	for _, total := range t.of[k.Index].begins {
		t.env.Context[total.position] = record.NewInt(0)
	}
}

// enter begins a record. Unless its kind is skipped, that ends those which
// can't hold it, and take must follow.
func (t *tracker) enter(k *Kind) *record.Error {
	if t.open != k.parent && !k.parent.is(t.open) {
		return t.misplaced(fmt.Sprintf("this %s has no %s to belong to", k.Name, k.parent.Name), "its `parent`")
	}
	if !k.Def.Skip {
		if err := t.closeTo(k.parent); err != nil {
			return err
		}
	}
	if err := t.admit(k); err != nil {
		return err
	}
	t.arena.Reset()
	t.position++
	s, context := &t.states[k.Index], t.env.Context
	s.count, s.at, s.position, context[atPosition] = s.count+1, t.at, t.position, record.NewInt(t.position)
	for _, total := range t.of[k.Index].feeds {
		if total.Step == nil {
			context[total.position] = record.NewInt(context[total.position].Int() + 1)
		}
	}
	if !k.Def.Skip {
		t.descend(k)
	}
	return nil
}

func (t *tracker) admit(k *Kind) *record.Error {
	if t.states[k.Index].count == k.most {
		return t.misplaced(fmt.Sprintf("this %s is one too many, as %s may have %d", k.Name, t.the(k.parent), k.most), "its `occurs`")
	}
	const order = "the order of the `records`"
	for _, other := range k.notAfter {
		if t.states[other.Index].count > 0 {
			return t.misplaced(fmt.Sprintf("this %s comes after %s", k.Name, t.the(other)), order)
		}
	}
	for _, other := range k.after {
		if t.states[other.Index].count == 0 {
			return t.misplaced(fmt.Sprintf("%s has no %s before this %s", t.the(k.parent), other.Name, k.Name), order)
		}
	}
	return nil
}

// keep copies a record's values, to last until the next of its kind.
func (t *tracker) keep(k *Kind, values []record.Value) []record.Value {
	arena := &t.states[k.Index].arena
	arena.Reset()
	kept := arena.Values(len(values))
	arena.Copy(kept, values)
	return kept
}

// take totals and checks the record that was entered. Its values must last while it is open or seen.
func (t *tracker) take(k *Kind, values []record.Value) *record.Error {
	own, context, group := &t.of[k.Index], t.env.Context, record.NewGroup(values)
	t.states[k.Index].values, context[atKinds+k.Index] = values, group
	if len(own.feeds) > 0 {
		t.env.Row = t.arena.Values(2)
	}
	for _, total := range own.feeds {
		if total.Step == nil {
			continue
		}
		var err error
		t.env.Row[0], t.env.Row[1] = group, context[total.position]
		if context[total.position], err = total.Step.Eval(&t.env); err != nil {
			return t.formulaError(k, err)
		}
	}
	return t.check(k, own.checks)
}

func (t *tracker) check(k *Kind, checks []*formula.Check) *record.Error {
	if t.unchecked {
		return nil
	}
	for _, check := range checks {
		t.env.Row = t.states[k.Index].values
		switch holds, err := check.Eval(&t.env); {
		case err != nil:
			return t.formulaError(k, err)
		case !holds.Bool():
			return t.failed(k, check)
		}
	}
	return nil
}

// closeTo ends the open records within one of the given kind; nil ends the file too.
func (t *tracker) closeTo(outer *Kind) *record.Error {
	for t.open != outer {
		k := t.open
		for _, child := range k.children {
			if err := t.lacks(k, child); err != nil {
				return err
			}
		}
		if err := t.check(k, t.of[k.Index].atEnd); err != nil {
			return err
		}
		t.closed(k)
		t.open = k.parent
	}
	return nil
}

// lacks says why k can't end with the records that it has of one kind, or is nil.
func (t *tracker) lacks(k, child *Kind) *record.Error {
	s := &t.states[child.Index]
	missing := s.count == 0 && child.least == 1
	if child.Def.Occurs == "" && !child.Def.Skip {
		// Even so, records that a kind would total can't go without it.
		for _, other := range child.totalled {
			missing = missing || s.position <= t.states[other.Index].position
		}
	}
	switch {
	case missing:
		return t.misplaced(fmt.Sprintf("%s ends without its %s", t.the(k), child.Name), "its `occurs`")
	case s.count < child.least:
		return t.misplaced(fmt.Sprintf("%s ends with %d of the kind %s, and needs %d", t.the(k), s.count, child.Name, child.least), "its `occurs`")
	}
	return nil
}

// the names the last record of a kind.
func (t *tracker) the(k *Kind) string {
	if at := t.states[k.Index].at; at.Line > 0 {
		return fmt.Sprintf("the %s (%s)", k.Name, at)
	}
	return "the " + k.Name
}

func (t *tracker) misplaced(problem, key string) *record.Error {
	remedy := "records may be missing or out of place, so have the file sent again; if it is right, change " + key + " in the schema"
	return (&record.Error{Problem: problem, Remedy: remedy}).At(t.at)
}

func (t *tracker) failed(k *Kind, check *formula.Check) *record.Error {
	problem := fmt.Sprintf("the %s fails the check `%s`", k.Name, check)
	if values := check.Explain(&t.env); values != "" {
		problem += ": " + values
	}
	remedy := "have the file corrected and sent again"
	if k.totalled != nil && t.states[k.totalled[0].Index].count == 0 && t.states[k.Index].position == t.states[k.parent.Index].position+1 {
		remedy += "; if totals come before their records, make " + k.Name + " the `parent` of " + k.totalled[0].Name
	}
	return (&record.Error{Problem: problem, Remedy: remedy}).At(t.states[k.Index].at)
}

func (t *tracker) formulaError(k *Kind, err error) *record.Error {
	fault := *record.AsError(err)
	return fault.At(t.states[k.Index].at)
}

// within names the kind whose record an error is about.
func within(k *Kind, err *record.Error) *record.Error {
	if err.Field == "" {
		err.Problem = "in this " + k.Name + ", " + err.Problem
	} else {
		err.Field = k.Name + "." + err.Field
	}
	return err
}
