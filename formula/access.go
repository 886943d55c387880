package formula

import (
	"math"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// limitFields bounds the type of a group, which each let can double.
func (c *compiler) limitFields(count int) {
	const maxFields = 5000
	if count > maxFields {
		c.here.refuse("the group has more than %d fields; make it smaller", maxFields)
	}
}

func (c *compiler) listLiteral(node *ast.ArrayNode) term {
	items, types := make([]term, len(node.Nodes)), make([]record.Type, len(node.Nodes))
	for i, item := range node.Nodes {
		items[i] = c.metered(c.compile(item))
		types[i] = items[i].typ
	}
	return term{typ: record.ListOf(c.common(types...)), run: gather(items, record.NewList)}
}

func (c *compiler) groupLiteral(node *ast.MapNode) term {
	var fields record.Layout
	var values []term
	count := 0
	for _, pair := range node.Pairs {
		pair := pair.(*ast.PairNode)
		key, value := c.compile(pair.Key), c.metered(c.compile(pair.Value))
		name, ok := key.constantText()
		count += 1 + countFields(value.typ)
		c.limitFields(count)
		switch {
		case !ok:
			key.at.refuse("a group's fields must be known when it is loaded; write a name, or text in quotes")
		case fields.Index(name) >= 0:
			key.at.refuse("the field %q is given twice; remove one", name)
		}
		fields, values = append(fields, record.Field{Name: name, Type: value.typ}), append(values, value)
	}
	return term{typ: record.GroupOf(fields), run: gather(values, record.NewGroup)}
}

// member is x.name, x["name"] or x[position].
func (c *compiler) member(node *ast.MemberNode) term {
	if isEnv(node.Node) {
		return c.envMember(node)
	}
	owner, isName := node.Node.(*ast.IdentifierNode)
	property, isText := node.Property.(*ast.StringNode)
	if isName && isText && c.isContext(owner.Value) {
		x := c.context(owner.Value, owner.Value+"."+property.Value)
		x.at, c.here.from = c.siteOf(owner), owner.Location().From
		if owner.Value == "vars" && x.typ.Fields.Index(property.Value) < 0 {
			c.refuseVar(property.Value, x.typ.Fields.Names())
		}
		return c.subscript(x, c.compile(property), true)
	}
	return c.subscript(c.compile(node.Node), c.compile(node.Property), true)
}

func (c *compiler) refuseVar(name string, declared []string) {
	remedy := "declare it, with its type, under the mapping's `vars`"
	if hint := definition.Hint(name, declared); strings.HasSuffix(hint, "?") {
		remedy = hint + " If not, " + remedy
	}
	c.here.refuse("unknown var %q; %s", name, remedy)
}

// subscript picks from x. Unless strict, what is not there is null.
func (c *compiler) subscript(x, key term, strict bool) term {
	name, isName := key.constantText()
	switch kind := x.typ.Kind; {
	case kind == record.Null:
		return constant(null)
	case kind == record.Group && isName:
		i := x.typ.Fields.Index(name)
		if i >= 0 {
			return term{typ: part(x.typ, x.typ.Fields[i].Type), run: func(e *Env) record.Value { return itemAt(x.eval(e), i) }}
		}
		if strict {
			key.at.refuse("%s has no field %q; %s", x.at.text(), name, definition.Hint(name, x.typ.Fields.Names()))
		}
		return constant(null)
	case kind == record.Group:
		return c.lookUp(x, key)
	case kind == record.List && isName:
		key.at.refuse("%s is a list, so has no field %q; pick an item first, as in list[0].name, or use map(list, .name)", x.at.text(), name)
	case isName:
		key.at.refuse("%s is %s, so has no field %q; only a group whose fields are declared has them", x.at.text(), describe(x.typ), name)
	}
	op := c.sequenceOperation("an index", x, key)
	if x.typ.Kind == record.List {
		op.result = part(key.typ, itemOf(x.typ))
	}
	return op.binary(func(e *Env, v, position record.Value) (record.Value, *fault) {
		length, i := int64(lengthOf(e, v)), position.Int()
		if i < 0 {
			i += length
		}
		switch {
		case i >= 0 && i < length && v.Kind() == record.List:
			return v.Items()[i], nil
		case i >= 0 && i < length:
			return cut(v, int(i), int(i)+1), nil
		case strict:
			return null, &fault{value: position, problem: "is an index beyond the end", remedy: "test len() first, or use get(x, index), which gives nil"}
		}
		return null, nil
	})
}

// lookUp is group[key] with a key that varies, which makes the group a table.
func (c *compiler) lookUp(group, key term) term {
	key = c.metered(c.narrow(key, wantString, "a field's name"))
	positions := positionsOf(group.typ.Fields.Names())
	op := c.operation("[]", record.Any, group, key).returning(c.common(fieldTypes(group.typ)...))
	return op.binary(func(_ *Env, group, key record.Value) (record.Value, *fault) {
		if i, ok := positions[key.Text()]; ok {
			return itemAt(group, i), nil
		}
		return null, nil
	})
}

func fieldTypes(group record.Type) []record.Type {
	types := make([]record.Type, len(group.Fields))
	for i, field := range group.Fields {
		types[i] = field.Type
	}
	return types
}

// itemAt is an item of a group or list, or null if there is none.
func itemAt(v record.Value, i int) record.Value {
	if items := v.Items(); uint(i) < uint(len(items)) {
		return items[i]
	}
	return null
}

// sequenceOperation starts an operation on text or a list that gives the same type.
func (c *compiler) sequenceOperation(name string, x term, positions ...term) *call {
	op := &call{compiler: c, name: name, args: []term{c.narrow(x, wantSequence, name)}, result: x.typ}
	for _, position := range positions {
		op.args, op.result = append(op.args, c.narrow(position, wantInt, name)), part(position.typ, op.result)
	}
	return op
}

// slice is x[from:to]. Positions below zero count from the end, and none is out of range.
func (c *compiler) slice(node *ast.SliceNode) term {
	x, from, to := c.compile(node.Node), constant(record.NewInt(0)), constant(record.NewInt(math.MaxInt64))
	if node.From != nil {
		from = c.compile(node.From)
	}
	if node.To != nil {
		to = c.compile(node.To)
	}
	return c.sequenceOperation("a slice", x, from, to).ternary(func(e *Env, v, from, to record.Value) (record.Value, *fault) {
		length := int64(lengthOf(e, v))
		place := func(i int64) int {
			if i < 0 {
				i += length
			}
			return int(min(max(i, 0), length))
		}
		end := place(to.Int())
		return cut(v, min(place(from.Int()), end), end), nil
	})
}

// lengthOf counts characters, items or fields.
func lengthOf(e *Env, v record.Value) int {
	if v.Kind() != record.String {
		return len(v.Items())
	}
	if !e.spend(len(v.Text())) {
		return 0
	}
	return countCharacters(v.Text())
}

// cut is the characters or items of v between two positions that are in range.
func cut(v record.Value, from, to int) record.Value {
	if v.Kind() == record.List {
		return record.NewList(v.Items()[from:to])
	}
	text := v.Text()
	text = text[offsetOf(text, from):]
	return record.NewString(text[:offsetOf(text, to-from)])
}
