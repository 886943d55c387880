package kinds

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/parser/utils"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
)

type schema struct {
	base.Schema
	*tree
	format Format
	vars   record.Layout // those that formulas name

	reading    *rules
	tests      []test
	shape      shape
	unreadable error
}

// Compile checks the records of a definition whose other keys base.Compile has seen.
func Compile(shared base.Schema, format Format) (schemas.Schema, error) {
	if shared.Def.Fields != nil {
		return nil, definition.At(errors.New("goes under each of the `records`, in a schema that has those"), "fields")
	}
	tree, err := newTree(shared.Def.Records)
	if err != nil {
		return nil, err
	}
	s := &schema{Schema: shared, tree: tree, format: format}
	s.findVars()
	declared, err := s.compileRules(purpose{def: s.declared})
	if err != nil {
		return nil, err
	}
	if err := s.compileReading(declared); err != nil {
		return nil, err
	}
	var errs []error
	for _, k := range s.kinds {
		errs = append(errs, k.at(format.LayOut(k)))
	}
	return s, errors.Join(append(errs, s.compileTests(), s.shape.compile(s.reading))...)
}

func (s *schema) Layout() record.Layout { return s.shape.layout }
func (s *schema) Readable() error       { return s.unreadable }

// declared is the definition of one kind alone.
func (s *schema) declared(k *Kind) *schemas.Definition {
	def := *s.Def
	def.Records, def.Fields = nil, slices.Clone(k.Def.Fields)
	return &def
}

func (s *schema) findVars() {
	for _, k := range s.kinds {
		for _, source := range k.formulas() {
			for _, name := range formula.Mentioned(source).Vars {
				if s.vars.Index(name) < 0 {
					s.vars = append(s.vars, record.Field{Name: name, Type: record.Type{Kind: record.Any}})
				}
			}
		}
	}
}

// compileReading turns the computed fields that a file holds into ordinary
// ones. Computing a total instead of reading it would hide that it is wrong.
func (s *schema) compileReading(declared *rules) (err error) {
	var errs []error
	implied := make([][]string, len(s.kinds))
	for _, k := range s.kinds {
		k.Reading = s.Schema
		k.Reading.Def = s.declared(k)
		for i, entry := range k.Def.Fields {
			switch source := entry.Value.Value; {
			case source == "":
			case s.format.HasPlace(k, i):
				layout := declared.of[k.Index].layout
				stored := &k.Reading.Def.Fields[i].Value
				makeStored(stored, layout[layout.Index(entry.Name)].Type)
				if s.isControlTotal(k, source) {
					implied[k.Index] = append(implied[k.Index], equation(entry.Name, stored.Type, source))
				}
			case slices.ContainsFunc(s.totalledBy(source), k.encloses):
				errs = append(errs, k.at(errors.New("can't total the record's own children, which come after it; use `checks`, or a mapping"), "fields", entry.Name, "value"))
			case readsRun(formula.Mentioned(source)):
				s.unreadable = fmt.Errorf("%s.%s is computed from run or vars, which only writing has; give it a place in the file, or compute it in a mapping", k.Name, entry.Name)
			}
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	s.reading, err = s.compileRules(purpose{
		def:    func(k *Kind) *schemas.Definition { return k.Reading.Def },
		checks: func(k *Kind) []string { return implied[k.Index] },
	})
	if err != nil {
		return err
	}
	for _, k := range s.kinds {
		k.Reading.Fields = s.reading.of[k.Index].fields
	}
	return nil
}

func makeStored(def *schemas.Field, computed record.Type) {
	def.Value, def.Sensitive = "", computed.HoldsSensitive()
	if def.Type = "string"; computed.Kind < record.Group {
		def.Type = computed.Kind.String()
	}
}

// isControlTotal reports whether a value must be the same when it is read as
// when it was written. Counting its own kind, or an ancestor, only numbers a record.
func (s *schema) isControlTotal(k *Kind, source string) bool {
	mentions := formula.Mentioned(source)
	return !k.Def.Skip && !readsRun(mentions) && !slices.Contains(mentions.Names, "file") &&
		slices.ContainsFunc(s.totalledBy(source), func(series *Kind) bool { return !series.is(k) })
}

// equation is the check that a field has the value of its formula.
func equation(name, typ, source string) string {
	if !utils.IsValidIdentifier(name) || formula.CheckSyntax(name) != nil {
		name = fmt.Sprintf("$env[%q]", name)
	}
	if typ == "string" {
		return name + " == string(" + source + ")"
	}
	return name + " == (" + source + ")"
}
