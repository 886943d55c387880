package flow

import (
	"encoding/json"
	"slices"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/schemas"
)

// Tables gives the structure of a table destination, as PinTable writes it. A
// database that is out of reach gives an *OutageError.
type Tables func(destination string) (pin string, err error)

// unknownTable stands for a table while no database may be asked.
const unknownTable = "unknown"

// PinTable returns a table's structure as text, to bind by and for the ledger.
func PinTable(schema table.Schema) string {
	text, _ := json.Marshal(schema) // plain values can't fail
	return string(text)
}

// TablePin is the structure of the table that the delivery is for, or empty if it is for none.
func (d *Delivery) TablePin() string { return d.tablePin }

// toward returns the input with the table that it is to be written to, if the destination is one.
func (f *Flow) toward(in input, destination string) (_ input, err error) {
	switch found, ok := f.Destinations[destination]; {
	case !ok || found.Folder:
	case in.tables == nil:
		in.table = unknownTable
	default:
		in.table, err = in.tables(destination)
	}
	return in, err
}

// automaps reports whether a mapping can't be checked without its target's fields.
func (c *Catalog) automaps(name string) bool {
	return slices.ContainsFunc(c.mappings[name].Steps, func(step mapping.Step) bool { return step.Automap != nil })
}

// targetSchema is the named schema, unless the input is bound for a table.
func (f *Flow) targetSchema(in input, name string) (schemas.Schema, error) {
	if in.table == "" {
		return f.Catalog.Schema(name)
	}
	var schema table.Schema
	if in.table == unknownTable {
		return schema, nil
	}
	err := json.Unmarshal([]byte(in.table), &schema)
	return schema, err
}
