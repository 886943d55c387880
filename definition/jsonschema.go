package definition

import (
	"encoding"
	"reflect"
	"slices"
)

// Note is what a JSON Schema says of a key beside its shape.
type Note struct {
	Description string
	Choices     []string // all that it takes
	Examples    []string // some of what it takes
}

// Notes finds a key's note by its struct, like schemas.Field. The empty key is
// for a Short as one value, and for a type that reads text itself.
type Notes func(structure, key string) Note

type object = map[string]any

// JSONSchema describes what Read takes for a type, in draft 7, which editors
// know best. With variables, any value may hold a ${NAME}.
func JSONSchema(t reflect.Type, notes Notes, variables bool) map[string]any {
	d := describer{notes: notes, variables: variables, named: object{}}
	schema := d.structure(t)
	schema["$schema"], schema["definitions"] = "http://json-schema.org/draft-07/schema#", d.named
	return schema
}

// describer takes the same turns as decoder.fill.
type describer struct {
	notes     Notes
	variables bool
	named     object
}

func (d describer) shape(t reflect.Type, note Note) object {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch target := reflect.New(t).Interface().(type) {
	case encoding.TextUnmarshaler:
		if own := d.notes(t.String(), ""); note.Choices == nil && note.Examples == nil {
			note = own
		}
		return d.text(note)
	case ordered:
		entry, _ := t.Elem().FieldByName("Value")
		return object{"type": "object", "additionalProperties": d.shape(entry.Type, note)}
	case Short:
		return d.refer(t, func() object {
			if long, ok := target.(Long); ok {
				return anyOf(d.text(d.notes(t.String(), "")), d.shape(reflect.TypeOf(long.Long()), Note{}))
			}
			return anyOf(d.text(d.notes(t.String(), "")), d.structure(t))
		})
	}
	switch {
	case t.Kind() == reflect.Struct:
		return d.refer(t, func() object { return d.structure(t) })
	case t.Kind() == reflect.Slice:
		item := d.shape(t.Elem(), note)
		return anyOf(object{"type": "array", "items": item}, item)
	case t.Kind() == reflect.Bool:
		return d.orVariable(object{"type": "boolean"}, object{"type": "string", "pattern": "^(true|false)$"})
	case reflect.Zero(t).CanInt():
		return d.orVariable(object{"type": "integer"}, object{"type": "string", "pattern": "^[-+]?[0-9]+$"})
	}
	return d.text(note)
}

// refer describes a type once, which also ends the types that hold themselves.
func (d describer) refer(t reflect.Type, describe func() object) object {
	if t.Name() == "" {
		return describe()
	}
	if _, ok := d.named[t.String()]; !ok {
		d.named[t.String()] = nil
		d.named[t.String()] = describe()
	}
	return object{"$ref": "#/definitions/" + t.String()}
}

func (d describer) structure(t reflect.Type) object {
	properties := object{}
	for key, field := range keysOf(t) {
		owner := t
		if len(field.Index) > 1 {
			owner = t.FieldByIndex(field.Index[:len(field.Index)-1]).Type
		}
		note := d.notes(owner.String(), key)
		shape := d.shape(field.Type, note)
		if shape["$ref"] != nil {
			shape = object{"allOf": []object{shape}} // draft 7 passes over what stands beside a $ref
		}
		if properties[key] = shape; note.Description != "" {
			shape["description"] = note.Description
		}
	}
	return object{"type": "object", "properties": properties, "additionalProperties": false}
}

// text is any single value, since a string gets 1.50, true and null as they are written.
func (d describer) text(note Note) object {
	if note.Choices != nil {
		return d.orVariable(object{"enum": asYAML(note.Choices)})
	}
	shape := object{"type": []string{"string", "number", "boolean", "null"}}
	if note.Examples != nil {
		shape["examples"] = note.Examples
	}
	return shape
}

// asYAML adds what an editor's parser makes of the words that are not text to it.
func asYAML(words []string) (values []any) {
	for _, word := range words {
		values = append(values, word)
		if value, ok := map[string]any{"null": nil, "true": true, "false": false}[word]; ok {
			values = append(values, value)
		}
	}
	return values
}

func (d describer) orVariable(shapes ...object) object {
	if d.variables {
		shapes = append(slices.Clip(shapes), object{"type": "string", "pattern": `\$\{\w+\}`})
	}
	return anyOf(shapes...)
}

func anyOf(shapes ...object) object {
	if len(shapes) == 1 {
		return shapes[0]
	}
	return object{"anyOf": shapes}
}
