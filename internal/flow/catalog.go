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
		document, err := text.read(&given)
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
		document, err := texts.Mappings[name].read(&given)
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
	if name == errorsSchemaName {
		return errorsSchema()
	}
	return nil, definition.Unknown("schema", name, append(slices.Sorted(maps.Keys(c.schemas)), BuiltInSchemas()...))
}

// Definition is what a schema of the project was compiled from. It is zero for any other.
func (c *Catalog) Definition(schema string) (given schemas.Definition) {
	if text, ok := c.Texts.Schemas[schema]; ok {
		_, _ = text.read(&given) // NewCatalog has checked it
	}
	return given
}

// Source finds a schema that can read files.
func (c *Catalog) Source(name string) (schemas.Schema, error) {
	schema, err := c.Schema(name)
	if err != nil {
		return nil, err
	}
	return schema, schema.Readable()
}

// checkMapping says so if the name is neither empty nor a mapping's.
func (c *Catalog) checkMapping(name string) error {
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
	if err := c.checkMapping(name); err != nil {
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

// automaps reports whether a mapping can't be checked without its target's fields.
func (c *Catalog) automaps(name string) bool {
	return slices.ContainsFunc(c.mappings[name].Steps, func(step mapping.Step) bool { return step.Automap != nil })
}
