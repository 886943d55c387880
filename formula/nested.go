package formula

import (
	"iter"
	"slices"
	"strings"

	"github.com/chute/chute/record"
)

// nestedField is a field of a group, at any depth.
type nestedField struct {
	names     []string // from the record's own field down
	positions []int
	typ       record.Type
	inList    bool
}

func (f nestedField) name() string { return f.names[len(f.names)-1] }
func (f nestedField) path() string { return strings.Join(f.names, ".") }

// nestedFields lists the fields below those of a layout.
func nestedFields(layout record.Layout) iter.Seq[nestedField] {
	return func(yield func(nestedField) bool) { nestedField{typ: record.GroupOf(layout)}.descend(yield) }
}

func (f nestedField) descend(yield func(nestedField) bool) bool {
	for f.typ.Kind == record.List {
		f.typ, f.inList = itemOf(f.typ), true
	}
	for i, member := range f.typ.Fields {
		below := nestedField{
			names: append(slices.Clip(f.names), member.Name), positions: append(slices.Clip(f.positions), i),
			typ: part(f.typ, member.Type), inList: f.inList,
		}
		if len(f.names) > 0 && !yield(below) || !below.descend(yield) {
			return false
		}
	}
	return true
}

// nested is the one field of the record's groups that has the name.
func (c *compiler) nested(name string) term {
	var found []nestedField
	var listed string
	for f := range nestedFields(c.scope.Fields) {
		switch {
		case f.name() != name:
		case f.inList:
			listed = f.path()
		default:
			found = append(found, f)
		}
	}
	switch {
	case len(found) > 1:
		c.here.refuse("more than one field is named %q; write its path, such as %s or %s", name, found[0].path(), found[1].path())
	case len(found) == 0 && listed != "":
		c.here.refuse("%s is in a list; pick an item first, as in list[0].name, or use map(list, .name)", listed)
	case len(found) == 0:
		c.refuseName(name)
	}
	top, below := found[0].positions[0], found[0].positions[1:]
	c.fieldsRead[top] = true
	return term{typ: found[0].typ, run: func(e *Env) record.Value {
		v := e.Row[top]
		for _, i := range below {
			v = itemAt(v, i)
		}
		return v
	}}
}
