package flow

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// Texts is a project's definitions as they were written, by name.
type Texts struct {
	Schemas  map[string]Text `json:"schemas"`
	Mappings map[string]Text `json:"mappings"`
	Subflows map[string]Text `json:"subflows"`
}

// Text is one definition's file.
type Text struct {
	File    string `json:"file"`
	Content string `json:"content"`

	// The content of the copybook that a schema names, or why it could not be read.
	Copybook string `json:"copybook,omitempty"`
	Unread   error  `json:"-"`
}

// WithCopybook returns a schema's text with the copybook that it names, if any.
func (t Text) WithCopybook(read func(file string) ([]byte, error)) Text {
	var given schemas.Definition
	if _, _ = definition.Read(t.File, []byte(t.Content), &given, nil); given.Copybook != "" { // NewCatalog reports its mistakes
		content, err := read(given.Copybook)
		t.Copybook, t.Unread = string(content), err
	}
	return t
}

// Catalog is the definitions that a flow and its routes can name.
type Catalog struct {
	Texts    Texts
	schemas  map[string]schemas.Schema
	mappings map[string]locatedMapping
	subflows mapping.Subflows
}

type locatedMapping struct {
	mapping.Definition
	document *definition.Document
}

// NewCatalog checks each definition by itself, and reports all their mistakes.
func NewCatalog(texts Texts) (*Catalog, error) {
	c := &Catalog{Texts: texts, schemas: map[string]schemas.Schema{}, mappings: map[string]locatedMapping{}}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(texts.Schemas)) {
		var given schemas.Definition
		text := texts.Schemas[name]
		document, err := definition.Read(text.File, []byte(text.Content), &given, nil)
		if given.CopybookText = text.Copybook; err == nil && text.Unread != nil {
			err = document.Locate(definition.At(text.Unread, "copybook"))
		} else if err == nil {
			c.schemas[name], err = formats.Compile(name, given)
			err = document.Locate(err)
		}
		errs = append(errs, err)
	}
	for _, name := range slices.Sorted(maps.Keys(texts.Mappings)) {
		var given mapping.Definition
		text := texts.Mappings[name]
		document, err := definition.Read(text.File, []byte(text.Content), &given, nil)
		if err == nil {
			c.mappings[name], err = locatedMapping{given, document}, document.Locate(given.Check())
		}
		errs = append(errs, err)
	}
	var err error
	if c.subflows, err = readSubflows(texts.Subflows); err == nil {
		err = checkSubflows(c.subflows)
	}
	return c, errors.Join(append(errs, err)...)
}

// Provide adds a schema that has no file, before the catalog is used.
func (c *Catalog) Provide(name string, schema schemas.Schema) { c.schemas[name] = schema }

// Schema finds a schema of the project, or else a built-in one.
func (c *Catalog) Schema(name string) (schemas.Schema, error) {
	if schema, ok := c.schemas[name]; ok {
		return schema, nil
	}
	if schema, ok := formats.Bare(name); ok {
		return schema, nil
	}
	if schema, ok := formats.ByExtension(name); ok && name == path.Ext(name) {
		return schema, nil
	}
	if name == ErrorsSchema {
		return errorsSchema()
	}
	return nil, definition.Unknown("schema", name, append(slices.Sorted(maps.Keys(c.schemas)), BuiltInSchemas()...))
}

// Source finds a schema that can read files.
func (c *Catalog) Source(name string) (schemas.Schema, error) {
	schema, err := c.Schema(name)
	if err != nil {
		return nil, err
	}
	return schema, schema.Readable()
}

// HasMapping says so if the name is neither empty nor a mapping's.
func (c *Catalog) HasMapping(name string) error {
	if _, ok := c.mappings[name]; !ok && name != "" {
		if c.subflows[name] != nil {
			return CalledAlone(name)
		}
		return definition.Unknown("mapping", name, slices.Sorted(maps.Keys(c.mappings)))
	}
	return nil
}

// BindMapping type-checks a mapping against its input. The empty name changes nothing.
func (c *Catalog) BindMapping(name string, input record.Layout, around mapping.Surroundings, then ...mapping.Step) (*mapping.Plan, error) {
	if err := c.HasMapping(name); err != nil {
		return nil, err
	}
	found := c.mappings[name]
	around.Subflows = c.subflows
	plan, err := found.Bind(input, around, then...)
	if name == "" {
		return plan, err
	}
	if err != nil {
		return nil, fmt.Errorf("%w", found.document.Locate(err))
	}
	return plan, nil
}
