package copybook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/copybook/cobol"
)

// names has the field's name for each item that is one. FILLER is none, but
// what it holds belongs to the group around it, unless it is a redefinition.
type names map[*cobol.Item]string

// The colons are those of a tag, like :PREFIX:-AMOUNT.
var spelling = strings.NewReplacer("-", "_", ":", "")

func sameName(a, b string) bool { return strings.EqualFold(spelling.Replace(a), spelling.Replace(b)) }

// layout is the groups around one record kind's, with that one. They too are no
// fields but give theirs to the record, and what else has their bytes is left out.
type layout map[*cobol.Item]bool

func (l layout) isOpened(it *cobol.Item) bool {
	return it.IsGroup() && (l[it] || it.Name == "" && it.Occurs == 0 && it.Redefines == nil)
}

func (l layout) excludes(it *cobol.Item) bool {
	for chosen := range l {
		if chosen != it && cmp.Or(chosen.Redefines, chosen) == cmp.Or(it.Redefines, it) {
			return true
		}
	}
	return false
}

func namesBelow(group *cobol.Item, kind layout) names {
	all := names{}
	all.add(group, kind, map[string]int{})
	return all
}

// add names a group's members. Later ones with a name that is taken get a number.
func (n names) add(group *cobol.Item, kind layout, taken map[string]int) {
	for _, it := range group.Children {
		switch {
		case kind.excludes(it), it.Name == "" && it.Redefines != nil:
			continue
		case kind.isOpened(it):
			n.add(it, kind, taken)
			continue
		}
		before := len(n)
		if n.add(it, kind, map[string]int{}); len(n) == before && (it.IsGroup() || it.Name == "") {
			continue
		}
		plain := spelling.Replace(it.String())
		name := plain
		for taken[name] > 0 {
			taken[plain]++
			name = fmt.Sprint(plain, "_", taken[plain])
		}
		n[it], taken[name] = name, 1
	}
}

// holder is the nearest group around an item that is a field, or nil.
func (n names) holder(it *cobol.Item) *cobol.Item {
	for it = it.Parent; it != nil && n[it] == ""; {
		it = it.Parent
	}
	return it
}

var errUnknownItem = errors.New("the copybook has no such item")

// find takes NAME or GROUP.NAME, as a field or the copybook spells it, to an
// item in a group. The group's own member beats deeper ones.
func (n names) find(group *cobol.Item, path string) (*cobol.Item, error) {
	for name := range strings.SplitSeq(spelling.Replace(path), ".") {
		var found []*cobol.Item
		for it := range group.All() {
			if it != group && n[it] != "" && strings.EqualFold(n[it], name) {
				found = append(found, it)
			}
		}
		own := slices.IndexFunc(found, func(it *cobol.Item) bool { return n[n.holder(it)] == "" || n.holder(it) == group })
		switch {
		case len(found) == 0:
			return nil, fmt.Errorf("%w; %s", errUnknownItem, definition.Hint(name, slices.Compact(slices.Sorted(maps.Values(n)))))
		case len(found) > 1 && own < 0:
			return nil, fmt.Errorf("several items have that name; write its group before it, as in %s.%s", n[n.holder(found[0])], n[found[0]])
		}
		group = found[max(own, 0)]
	}
	return group, nil
}

// refinements is what a schema's fields say, by the item that they say it of.
type refinements struct {
	of    map[*cobol.Item]schemas.Field
	added map[*cobol.Item]definition.Ordered[schemas.Field] // computed fields, by their group
}

func (r refinements) read(n names, group *cobol.Item, entries definition.Ordered[schemas.Field]) error {
	var errs []error
	for _, entry := range entries {
		it, err := n.find(group, entry.Name)
		switch _, twice := r.of[it]; {
		case errors.Is(err, errUnknownItem) && entry.Value.Value != "":
			r.added[group], err = append(r.added[group], entry), nil
		case err != nil:
		case twice:
			err = errors.New("is given twice; remove one")
		default:
			r.of[it] = entry.Value
			err = cmp.Or(checkRefinement(it, &entry.Value), r.read(n, it, entry.Value.Fields))
		}
		errs = append(errs, definition.At(err, "fields", entry.Name))
	}
	return errors.Join(errs...)
}

// isWhole reports whether a group is to be read as one value.
func isWhole(def *schemas.Field) bool {
	return def.Type != "" && def.Type != "group" && def.Type != "list"
}

func checkRefinement(it *cobol.Item, def *schemas.Field) error {
	notText := func(it *cobol.Item) bool { return it.Count != nil || !it.IsGroup() && it.Usage != cobol.Display }
	switch {
	case def.Type == "group" && !it.IsGroup(), def.Type == "list" && it.Occurs == 0:
		return definition.At(fmt.Errorf("is no %s in the copybook; remove this key", def.Type), "type")
	case def.Value != "" && (it.Occurs > 0 || it.IsGroup() && !isWhole(def)):
		return definition.At(errors.New("can't compute a group or a table; make it in a mapping"), "value")
	case def.Fields != nil && (!it.IsGroup() || isWhole(def)):
		return definition.At(errors.New("applies only to a group"), "fields")
	case isWhole(def) && slices.ContainsFunc(it.Children, func(child *cobol.Item) bool { return child.Find(notText) != nil }):
		return definition.At(errors.New("can be given to a group only if all of it is text of a fixed size"), "type")
	}
	return nil
}

// findRedefines finds the item of each formula under redefines.
func (s *schema) findRedefines() error {
	all := namesBelow(s.root, nil)
	s.formulas = map[*cobol.Item]definition.Entry[string]{}
	var errs []error
	for _, entry := range s.Def.Redefines {
		it, err := all.find(s.root, entry.Name)
		switch _, twice := s.formulas[it]; {
		case err != nil:
		case twice:
			err = errors.New("is given twice; remove one")
		case !slices.ContainsFunc(it.Parent.Children, func(other *cobol.Item) bool { return other.Redefines == it || other == it && it.Redefines != nil }):
			err = errors.New("neither redefines an item nor is redefined; name the item that has REDEFINES, or the one that it names")
		default:
			s.formulas[it] = entry
		}
		errs = append(errs, definition.At(err, "redefines", entry.Name))
	}
	return errors.Join(errs...)
}
