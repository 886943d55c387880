package definition

import (
	"reflect"
	"slices"
)

// Visitor sees one key's value, and the struct that has it. path is the keys
// that lead there, without positions in lists. It says whether to look inside.
type Visitor func(path []string, value, parent reflect.Value) (inside bool)

// Walk visits the keys of what Read has filled in. The values can be set.
func Walk(into any, visit Visitor) { walk(nil, reflect.ValueOf(into), visit) }

func walk(path []string, value reflect.Value, visit Visitor) {
	switch value.Kind() {
	case reflect.Pointer:
		walk(path, value.Elem(), visit)
	case reflect.Slice:
		_, named := value.Addr().Interface().(ordered)
		for i := range value.Len() {
			if item := value.Index(i); named {
				walk(append(slices.Clip(path), item.FieldByName("Name").String()), item.FieldByName("Value"), visit)
			} else {
				walk(path, item, visit)
			}
		}
	case reflect.Struct:
		for key, field := range keysOf(value.Type()) {
			if path, member := append(slices.Clip(path), key), value.FieldByIndex(field.Index); visit(path, member, value) {
				walk(path, member, visit)
			}
		}
	}
}
