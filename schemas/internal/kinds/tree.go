package kinds

import (
	"errors"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/schemas"
)

// tree is the kinds, with what holds them and in which order they may come.
type tree struct {
	kinds   []*Kind // as declared
	file    *Kind
	emitted []*Kind
}

func newTree(records definition.Ordered[schemas.Kind]) (*tree, error) {
	t := &tree{file: &Kind{Name: "file", Index: len(records), Def: &schemas.Kind{}, least: 1, most: 1}}
	var errs []error
	for i := range records {
		k := &Kind{Name: records[i].Name, Index: i, Def: &records[i].Value, parent: t.file}
		t.kinds, errs = append(t.kinds, k), append(errs, k.checkKeys(), k.setOccurs())
	}
	for _, k := range t.kinds {
		errs = append(errs, t.setParent(k, records.Names()))
		k.parent.children = append(k.parent.children, k)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if err := t.setEmitted(); err != nil {
		return nil, err
	}
	t.arrange(t.file)
	return t, nil
}

func (t *tree) named(name string) *Kind {
	if i := slices.IndexFunc(t.kinds, func(k *Kind) bool { return k.Name == name }); i >= 0 {
		return t.kinds[i]
	}
	return nil
}

func (t *tree) setParent(k *Kind, names []string) error {
	switch parent := t.named(k.Def.Parent); {
	case k.Def.Parent == "":
	case parent == nil:
		return k.at(definition.Unknown("kind", k.Def.Parent, names), "parent")
	case k.is(parent):
		return k.mistake("parent", "would put %s within itself; name another kind", k.Name)
	case parent.Def.Skip:
		return k.mistake("parent", "%s is skipped, so it holds nothing; remove its `skip`", parent.Name)
	default:
		k.parent = parent
	}
	return nil
}

func (t *tree) where(test func(*Kind) bool) []*Kind {
	return slices.DeleteFunc(slices.Clone(t.kinds), func(k *Kind) bool { return !test(k) })
}

func (t *tree) setEmitted() error {
	if t.emitted = t.where(func(k *Kind) bool { return k.Def.Emit }); len(t.emitted) == 0 {
		t.emitted = t.where(func(k *Kind) bool { return k.most > 1 && !k.Def.Skip && k.hasStored() })
		if len(t.emitted) != 1 {
			return definition.At(errors.New("needs `emit: true` on the kind whose records are passed on"), "records")
		}
	}
	for _, emitted := range t.emitted {
		emitted.emitted = true
		for _, k := range t.kinds {
			if emitted.encloses(k) && k.Def.Emit {
				return k.mistake("emit", "%s is emitted too, and holds it; remove one `emit`", emitted.Name)
			}
			k.held, k.leads = k.held || emitted.is(k), k.leads || k.is(emitted)
		}
	}
	return nil
}

// totalledBy lists the kinds that a formula counts or sums.
func (t *tree) totalledBy(source string) []*Kind {
	names := formula.Mentioned(source).Totalled
	return t.where(func(k *Kind) bool { return slices.Contains(names, k.Name) })
}

// arrange works out the order of a parent's children. The first match wins, so
// a schema may have to list a trailer early; its totals still show what it is.
func (t *tree) arrange(parent *Kind) {
	siblings := parent.children
	for i, k := range siblings {
		for _, source := range k.formulas() {
			for _, series := range t.totalledBy(source) {
				if at := slices.IndexFunc(siblings, func(s *Kind) bool { return s.is(series) }); at >= 0 && at != i && !k.leads && siblings[at].isBody() {
					k.totalled = append(k.totalled, siblings[at])
				}
			}
		}
		last := slices.ContainsFunc(siblings[:i], (*Kind).isBody) && !slices.ContainsFunc(siblings[i:], (*Kind).isBody)
		k.trailer = k.isOnce() && (last || k.totalled != nil)
	}
	closes := func(k *Kind) bool { return k.trailer || k.totalled != nil }
	siblings = slices.Concat(
		slices.DeleteFunc(slices.Clone(siblings), closes),
		slices.DeleteFunc(slices.Clone(siblings), func(k *Kind) bool { return !closes(k) }))
	parent.children = siblings
	for i, k := range siblings {
		if k.sees = slices.Clone(parent.sees); !parent.isFile() {
			k.sees = append(k.sees, parent)
		}
		for _, earlier := range siblings[:i] {
			k.follow(earlier)
		}
		t.arrange(k)
	}
}

// follow notes what it means that a kind of the same parent is listed before k.
func (k *Kind) follow(earlier *Kind) {
	if k.Def.Skip || earlier.Def.Skip || earlier.trailer && !k.trailer {
		return
	}
	if earlier.isOnce() {
		k.sees = append(k.sees, earlier)
	}
	header := earlier.isOnce() && !earlier.trailer && (k.isBody() || k.trailer)
	if header || k.trailer && !earlier.trailer {
		earlier.notAfter = append(earlier.notAfter, k)
	}
	if header && earlier.least > 0 {
		k.after = append(k.after, earlier)
	}
}

// walk visits the kinds within k in the file's order, parents first.
func (k *Kind) walk(visit func(*Kind)) {
	for _, child := range k.children {
		visit(child)
		child.walk(visit)
	}
}
