package flow

import (
	"encoding/json"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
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

// actionTarget is a target that carries out a write strategy's actions, as a table
// does. It gets the stamped errors too, though they don't count as written.
type actionTarget interface {
	// Takes says why not, if it can't carry out one of the actions.
	Takes(actions []mapping.Action) error
	EncodeAction(dst []byte, row []record.Value, action mapping.Action, message string, line int64, env *formula.Env) ([]byte, error)
}
