package mapping

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
)

// Action is what a destination is to do with a record.
type Action uint8

// The actions. Only a table with a key takes Update, Upsert and Delete.
const (
	Insert Action = iota
	Update
	Upsert
	Delete
	Skip
	Error
)

var actionNames = []string{"insert", "update", "upsert", "delete", "skip", "error"}

func (a Action) String() string { return actionNames[a] }

// NeedsKey reports whether the action finds a row by its key.
func (a Action) NeedsKey() bool { return a == Update || a == Upsert || a == Delete }

// UnmarshalText reads an action's name.
func (a *Action) UnmarshalText(text []byte) error {
	i := slices.Index(actionNames, string(text))
	if i < 0 {
		return definition.Unknown("action", string(text), actionNames)
	}
	*a = Action(i)
	return nil
}

// WriteStrategy stamps each record with the action of the first rule that holds for it.
type WriteStrategy struct {
	Rules     []Rule `yaml:"rules"`
	Otherwise Action `yaml:"otherwise"`
	// Drop is the fields that only the rules need, such as a column of operation codes.
	Drop []string `yaml:"drop"`
}

// Rule is one rule of a WriteStrategy.
type Rule struct {
	When    string  `yaml:"when"`
	Action  *Action `yaml:"action"`
	Message string  `yaml:"message"`
}

func (s *WriteStrategy) check() error {
	var errs []error
	for i, rule := range s.Rules {
		err := definition.At(formula.CheckSyntax(rule.When), "when")
		if rule.When == "" || rule.Action == nil {
			err = errors.New("a rule needs `when`, a formula, and an `action`")
		} else if rule.Message != "" && *rule.Action != Error {
			err = definition.At(errors.New("goes only with action: error"), "message")
		}
		errs = append(errs, definition.At(err, "rules", i))
	}
	return errors.Join(errs...)
}

// stampWidth is the action and the message.
const stampWidth = 2

// StampOf returns a row's action, and for Error its message. A plan without a
// write_strategy inserts every row.
func (p *Plan) StampOf(row []record.Value) (action Action, message string) {
	if p.Actions == nil {
		return Insert, ""
	}
	return Action(row[len(p.Output)].Int()), row[len(p.Output)+1].Text()
}

func (s *WriteStrategy) bind(b *binder) error {
	b.dropHidden()
	var conditions []*formula.Formula
	var stamps [][stampWidth]record.Value
	var errs []error
	addStamp := func(action Action, message string) {
		if action != Error {
			message = ""
		}
		stamps = append(stamps, [...]record.Value{record.NewInt(int64(action)), record.NewString(message)})
		b.plan.Actions = append(b.plan.Actions, action)
	}
	for i, rule := range s.Rules {
		condition, err := formula.CompileCondition(rule.When, b.scope())
		conditions, errs = append(conditions, condition), append(errs, definition.At(err, "rules", i, "when"))
		addStamp(*rule.Action, cmp.Or(rule.Message, rule.When))
	}
	addStamp(s.Otherwise, "no rule of the write strategy holds")
	b.add(step{apply: func(w *Workspace, in record.View) record.View {
		out, kept := w.spare(in, in.Width+stampWidth), w.rows[:0]
		for i, row := range in.Rows {
			w.Focus(in.Batch, row)
			rule, err := firstThatHolds(conditions, &w.Env)
			if err != nil {
				w.Reject(err, in.Origins[row], "")
				continue
			}
			kept = append(kept, int32(i))
			values := out.Row(int32(i))
			copy(values[copy(values, w.Env.Row):], stamps[rule][:])
		}
		w.rows = kept
		return record.View{Batch: out, Rows: kept}
	}})
	return errors.Join(append(errs, definition.At(b.drop(s.Drop), "drop"))...)
}

func (b *binder) drop(names []string) error {
	for _, name := range names {
		if b.layout.Index(name) < 0 {
			return definition.Unknown("field", name, b.layout.Names())
		}
	}
	kept := slices.DeleteFunc(b.visible(), func(at int) bool { return slices.Contains(names, b.layout[at].Name) })
	if len(kept) < len(b.layout) {
		b.project(kept)
	}
	return nil
}

// firstThatHolds is len(conditions) if none does.
func firstThatHolds(conditions []*formula.Formula, env *formula.Env) (int, error) {
	for i, condition := range conditions {
		if holds, err := condition.Eval(env); err != nil || holds.Bool() {
			return i, err
		}
	}
	return len(conditions), nil
}
