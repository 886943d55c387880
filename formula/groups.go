package formula

import "github.com/chute/chute/record"

var groupFunctions = []function{
	{
		signature: "keys(fields group) list", about: "The fields' names, in order.",
		example: `keys({a: 1, b: 2})`, result: `["a", "b"]`, build: buildKeys, shallow: true,
	}, {
		signature: "values(fields group) list", about: "The fields' values, in order.",
		example: `values({a: 1, b: 2})`, result: `[1, 2]`, build: buildValues, shallow: true,
	}, {
		signature: "toPairs(fields group) list", about: "A list of a name and a value for each field.",
		example: `toPairs({a: 1})`, result: `[["a", 1]]`, build: buildToPairs, shallow: true,
	}, {
		signature: "merge(groups ...group) group", about: "The fields of all the groups; of those with one name, the last.",
		example: `merge({a: 1, b: 2}, {b: 3})`, result: `{a: 1, b: 3}`, build: buildMerge, shallow: true,
	},
}

func namesOf(group record.Type) []record.Value {
	names := make([]record.Value, len(group.Fields))
	for i, field := range group.Fields {
		names[i] = record.NewString(field.Name)
	}
	return names
}

func buildKeys(c *call) term {
	names := record.NewList(namesOf(c.args[0].typ))
	return c.returning(record.ListOf(record.Type{Kind: record.String})).unary(func(*Env, record.Value) (record.Value, *fault) { return names, nil })
}

func buildValues(c *call) term {
	return c.returning(record.ListOf(c.common(fieldTypes(c.args[0].typ)...))).unary(func(_ *Env, group record.Value) (record.Value, *fault) {
		return record.NewList(group.Items()), nil
	})
}

func buildToPairs(c *call) term {
	names := namesOf(c.args[0].typ)
	pair := record.ListOf(c.common(append(fieldTypes(c.args[0].typ), record.Type{Kind: record.String})...))
	return c.returning(record.ListOf(pair)).unary(func(e *Env, group record.Value) (record.Value, *fault) {
		pairs, _ := e.items(len(names))
		for i := range pairs {
			pair := e.Arena.Values(2)
			pair[0], pair[1] = names[i], itemAt(group, i)
			pairs[i] = record.NewList(pair)
		}
		return record.NewList(pairs), nil
	})
}

func buildMerge(c *call) term {
	type origin struct{ group, field int }
	var fields record.Layout
	var origins []origin
	for group, arg := range c.args {
		for i, field := range arg.typ.Fields {
			if at := fields.Index(field.Name); at >= 0 {
				fields[at], origins[at] = field, origin{group, i}
			} else {
				fields, origins = append(fields, field), append(origins, origin{group, i})
			}
		}
	}
	c.limitFields(countFields(record.GroupOf(fields)))
	return c.reading().returning(record.GroupOf(fields)).variadic(func(e *Env, groups []record.Value) (record.Value, *fault) {
		values, ok := e.items(len(origins))
		if !ok {
			return null, nil
		}
		for i, from := range origins {
			values[i] = itemAt(groups[from.group], from.field)
		}
		return record.NewGroup(values), nil
	})
}
