package kinds

import (
	"errors"
	"fmt"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/internal/base"
	"github.com/chute/chute/schemas/internal/field"
)

// plan is which records are written for rows of one layout, and from which of their values.
type plan struct {
	schema  *schema
	rules   *rules
	parts   []*part // by index; nil for a kind that is not written
	levels  []level // the file, and then the emitted kind's ancestors
	emitted *part
	padding *part
}

// part writes the records of one kind.
type part struct {
	*Kind
	input    record.Layout // that its fields are taken from
	from     int           // the group or list that has them, or -1 for the row itself
	children []*part
	fields   *field.Set
	write    base.Writer
	// late says that only the framer can finish it, as it depends on the records before it.
	late bool
}

// level is the records around a run of rows.
type level struct {
	kind          *Kind
	before, after []*part
}

func (s *schema) Bind(from record.Layout) (schemas.Target, error) {
	if len(s.emitted) > 1 {
		return nil, fmt.Errorf("%s and %s are both emitted, so the schema can be read but not written; remove one `emit`", s.emitted[0].Name, s.emitted[1].Name)
	}
	p := &plan{schema: s, parts: make([]*part, len(s.kinds))}
	p.addLevel(s.file, from)
	var err error
	if p.rules, err = s.compileRules(purpose{def: s.declared, bind: p.bind}); err != nil {
		return nil, err
	}
	return &target{plan: p, vars: record.NewGroup(nil)}, nil
}

func (p *plan) addLevel(k *Kind, row record.Layout) {
	l := level{kind: k}
	if !k.isFile() {
		l.before = []*part{p.newPart(k, row)}
	}
	at := slices.IndexFunc(k.children, func(child *Kind) bool { return child.leads })
	l.before, l.after = append(l.before, p.newParts(k.children[:at], row)...), p.newParts(k.children[at+1:], row)
	if p.levels = append(p.levels, l); k.children[at].emitted {
		p.emitted = p.newPart(k.children[at], row)
	} else {
		p.addLevel(k.children[at], row)
	}
}

// newParts leaves out the kinds that need not occur, and for which there is nothing to write.
func (p *plan) newParts(kinds []*Kind, row record.Layout) (parts []*part) {
	for _, k := range kinds {
		_, given := itemsFor(k, row)
		switch {
		case k.Def.Block != nil && p.padding == nil:
			p.padding = p.newPart(k, nil)
		case k.least > 0, !k.Def.Skip && (given || k.isMadeUp() || k.totalled != nil):
			parts = append(parts, p.newPart(k, row))
		}
	}
	return parts
}

// itemsFor finds the group or list of groups that has a kind's name.
func itemsFor(k *Kind, row record.Layout) (fields record.Layout, found bool) {
	at := row.Index(k.Name)
	if at < 0 || k.emitted {
		return nil, false
	}
	t := row[at].Type
	sensitive := t.Sensitive
	if t.Kind == record.List && !k.leads {
		t = *t.Item
	}
	fields = slices.Clone(t.Fields)
	for i := range fields {
		fields[i].Type.Sensitive = fields[i].Type.Sensitive || sensitive || t.Sensitive
	}
	return fields, t.Kind == record.Group
}

func (p *plan) newPart(k *Kind, row record.Layout) *part {
	made := &part{Kind: k, input: row, from: -1, late: !k.held}
	if fields, found := itemsFor(k, row); found && (k.held || !k.isMadeUp()) {
		made.input, made.from = fields, row.Index(k.Name)
	}
	for _, entry := range k.Def.Fields {
		mentions := formula.Mentioned(entry.Value.Value)
		checked := formula.Mentioned(entry.Value.Check)
		made.late = made.late || slices.ContainsFunc(slices.Concat(mentions.Names, mentions.Totalled, checked.Names, checked.Totalled), func(name string) bool {
			return name == fixedNames[atPosition].Name || p.schema.named(name) != nil
		})
	}
	if k.held || !k.leads {
		made.children = p.newParts(k.children, made.input)
	}
	p.parts[k.Index] = made
	return made
}

// bind matches a kind's fields to its input, or says why it can't be written.
func (p *plan) bind(k *Kind, declared *field.Set) (_ *field.Set, err error) {
	made := p.parts[k.Index]
	if made == nil {
		return declared, nil
	}
	if made.fields, err = declared.Bind(made.input); err == nil {
		err = p.refusal(made)
	}
	if err == nil {
		made.write, err = p.schema.format.Writer(k, made.fields)
	}
	if err == nil {
		made.write = p.schema.Encoded(made.fields, p.schema.verified(k, made.write))
		return made.fields, nil
	}
	if k.totalled != nil && made.fields == nil {
		err = errors.Join(err, errors.New("to write a total, give its field a `value`, like count("+k.totalled[0].Name+")"))
	}
	var errs []error
	for _, one := range definition.Split(err) {
		errs = append(errs, fmt.Errorf("kind %s: %w", k.Name, one))
	}
	return nil, errors.Join(errs...)
}

func (p *plan) refusal(made *part) error {
	if made.least > 1 && made.from < 0 && !made.leads {
		return fmt.Errorf("`occurs` asks for %d, and only one would be written; give the input a list named %s", made.least, made.Name)
	}
	for _, entry := range made.Def.Fields {
		if slices.ContainsFunc(p.schema.totalledBy(entry.Value.Value), made.encloses) {
			return fmt.Errorf("field %s totals the records that come after it, so it can be read but not written; put the total in a trailer", entry.Name)
		}
	}
	return nil
}
