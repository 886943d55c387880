package definition

import (
	"encoding"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Aliases let a small file describe an endless or enormous one.
const (
	maxNodes = 1_000_000
	maxDepth = 100
)

var errNotKeys = errors.New("must be keys with values, like {key: value}")

// decoder fills structs from parsed YAML. The library's own decoder forgets
// its strictness inside custom shapes, and can't say where a mistake is.
type decoder struct {
	expand       Expander
	bangs        map[position]bool
	nodes, depth int
	tooLarge     bool
}

type ordered interface {
	add(name string) reflect.Value
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

func (d *decoder) decode(node *yaml.Node, into reflect.Value) error {
	d.nodes++
	d.depth++
	defer func() { d.depth-- }()
	if d.tooLarge = d.tooLarge || d.nodes > maxNodes || d.depth > maxDepth; d.tooLarge {
		return nil
	}
	node = resolve(node)
	if err := d.misread(node); err != nil {
		return err
	}
	err := d.fill(node, into)
	if node.Kind == yaml.ScalarNode && errors.Is(err, ErrOpen) {
		into.SetZero()
		return nil
	}
	return err
}

func (d *decoder) fill(node *yaml.Node, into reflect.Value) error {
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch target := into.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return d.scalar(node, func(text string) error { return target.UnmarshalText([]byte(text)) })
	case ordered:
		into.Set(reflect.MakeSlice(into.Type(), 0, 0)) // {} is not the same as nothing
		return d.mapping(node, func(name string) (reflect.Value, error) { return target.add(name), nil })
	case Short:
		switch long, isLong := target.(Long); {
		case isLong && node.Kind == yaml.MappingNode:
			return d.decode(node, reflect.ValueOf(long.Long()).Elem())
		case isLong || node.Kind == yaml.ScalarNode:
			return d.scalar(node, target.SetShort)
		}
	}
	switch into.Kind() {
	case reflect.Struct:
		if node.Kind != yaml.MappingNode {
			return fmt.Errorf("%w; it takes %s", errNotKeys, strings.Join(keyNames(into.Type()), ", "))
		}
		return d.mapping(node, func(name string) (reflect.Value, error) { return fieldNamed(into, name) })
	case reflect.Slice:
		return d.list(node, into)
	default:
		return d.scalar(node, func(text string) error { return setPlain(into, text) })
	}
}

func (d *decoder) mapping(node *yaml.Node, place func(name string) (reflect.Value, error)) error {
	if node.Kind != yaml.MappingNode {
		return errNotKeys
	}
	var errs []error
	seen := map[string]bool{}
	for key, value := range pairs(node) {
		if err := misreadPair(node, key, value); err != nil {
			return At(err, key.Value) // the keys after it may be its pieces
		}
		into, err := place(key.Value)
		if seen[key.Value] {
			err = errors.New("is given twice; remove one")
		}
		if err == nil {
			err = d.decode(value, into)
		}
		seen[key.Value] = true
		errs = append(errs, At(err, key.Value))
	}
	return errors.Join(errs...)
}

func (d *decoder) list(node *yaml.Node, into reflect.Value) error {
	if node.Kind != yaml.SequenceNode {
		into.Set(reflect.MakeSlice(into.Type(), 1, 1))
		return d.decode(node, into.Index(0))
	}
	into.Set(reflect.MakeSlice(into.Type(), len(node.Content), len(node.Content)))
	var errs []error
	for i, item := range node.Content {
		errs = append(errs, At(d.decode(item, into.Index(i)), i))
	}
	return errors.Join(errs...)
}

func (d *decoder) scalar(node *yaml.Node, set func(text string) error) error {
	if node.Kind != yaml.ScalarNode {
		return errors.New("must be a single value; if it begins with { or [, put it in quotes")
	}
	if d.expand == nil {
		return set(node.Value)
	}
	text, err := d.expand(node.Value)
	if errors.Is(err, ErrOpen) && set(text) == nil {
		return nil
	} else if err != nil {
		return err
	}
	return set(text)
}

func setPlain(into reflect.Value, text string) error {
	switch {
	case into.Kind() == reflect.Bool:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%q must be true or false", text)
		}
		into.SetBool(truth)
	case into.CanInt():
		n, err := strconv.ParseInt(text, 10, into.Type().Bits())
		if err != nil {
			return fmt.Errorf("%q must be a whole number", text)
		}
		into.SetInt(n)
	default:
		into.SetString(text)
	}
	return nil
}

func fieldNamed(structure reflect.Value, name string) (reflect.Value, error) {
	for key, field := range keysOf(structure.Type()) {
		if key == name {
			return structure.FieldByIndex(field.Index), nil
		}
	}
	return reflect.Value{}, Unknown("key", name, keyNames(structure.Type()))
}

func keyNames(structure reflect.Type) (names []string) {
	for key := range keysOf(structure) {
		names = append(names, key)
	}
	return names
}

// keysOf lists the fields of a struct that YAML can fill.
func keysOf(structure reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, field := range reflect.VisibleFields(structure) {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if key != "" && key != "-" && !yield(key, field) {
				return
			}
		}
	}
}
