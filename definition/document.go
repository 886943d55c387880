// Package definition reads the YAML that users write into plain structs, and
// reports each mistake with its file and line.
//
// Keys come from `yaml` tags, those of embedded structs included. A
// string gets a value's text as written, so 1.50 and 00042 stay as they are. A
// slice takes a list or one item. See also Ordered and Short.
package definition

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// Document is one parsed file.
type Document struct {
	file string
	root *yaml.Node
}

// Expander rewrites each value's text before it is decoded.
type Expander func(text string) (string, error)

// ErrOpen from an Expander says that a value is not known. A key that takes the
// text that came with it gets that text, and any other keeps its default.
var ErrOpen = errors.New("the value is not known")

// Read decodes a file's content into the struct that into points to. expand may be nil.
func Read(file string, content []byte, into any, expand Expander) (*Document, error) {
	var top, second yaml.Node
	stream := yaml.NewDecoder(bytes.NewReader(content))
	switch err := stream.Decode(&top); {
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: the file is empty", file)
	case err != nil:
		return nil, explainSyntax(file, content, err)
	case !errors.Is(stream.Decode(&second), io.EOF):
		return nil, fmt.Errorf("%s: there is more after the first YAML document; keep one definition in a file", file)
	}
	document := &Document{file: file, root: top.Content[0]}
	d := decoder{expand: expand, bangs: findBangs(content)}
	err := d.decode(document.root, reflect.ValueOf(into).Elem())
	if d.tooLarge {
		err = errors.New("the definition is too large or too deeply nested")
	}
	return document, document.Locate(err)
}

// Locate puts the file before each mistake in err, and the line before each
// one that At placed.
func (d *Document) Locate(err error) error {
	var located []error
	for _, one := range Split(err) {
		if placed, ok := errors.AsType[*placedError](one); ok {
			located = append(located, fmt.Errorf("%s:%d: %w", d.file, d.lineOf(placed.path), one))
		} else {
			located = append(located, fmt.Errorf("%s: %w", d.file, one))
		}
	}
	return errors.Join(located...)
}

// lineOf follows the keys as far as the document has them.
func (d *Document) lineOf(path []string) int {
	node, line := d.root, d.root.Line
	for _, key := range path {
		node = resolve(node)
		position, err := strconv.Atoi(key)
		if node.Kind == yaml.SequenceNode && err == nil && position < len(node.Content) {
			node, line = node.Content[position], node.Content[position].Line
			continue
		}
		for name, value := range pairs(node) {
			if name.Value == key {
				node, line = value, name.Line
			}
		}
	}
	return line
}
