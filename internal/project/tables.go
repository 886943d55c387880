package project

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/sqldb"
)

func (p *Project) resolveTable(d *Destination) (err error) {
	d.place, err = sqldb.ParsePlace(string(d.To), p.Dir)
	errs := []error{definition.At(err, "to"), d.Only("table")}
	if d.Name != "" || d.IfTaken != "" {
		errs = append(errs, errors.New("`name` and `if_taken` go only with a folder; remove them"))
	}
	return errors.Join(errs...)
}

// resolveErrors reads `errors` as a destination's name or, for a table, as a table
// beside it. One in the same database shares the delivery's transaction.
func (p *Project) resolveErrors(d *Destination) (err error) {
	other := p.Destinations[d.Errors]
	switch {
	case d.Errors == "":
		return nil
	case other == nil && d.IsFolder():
		return definition.Unknown("destination", d.Errors, slices.Sorted(maps.Keys(p.Destinations)))
	case other == nil:
		d.errorTable, err = sqldb.ParseName(d.Errors)
	case !d.IsFolder() && !other.IsFolder() && d.place.Address.Same(other.place.Address):
		d.errorTable = other.place.Name
	default:
		d.errorsTo = d.Errors
	}
	if other == d || !d.IsFolder() && d.errorTable == d.place.Name {
		return errors.New("would put the errors among the good records; name another place")
	}
	return err
}

// OpenTable contacts nobody. It fills in the options that chute.yaml decides.
func (d *Destination) OpenTable(options table.Options) (*table.Destination, error) {
	options.Key, options.Errors = d.Key, d.errorTable
	return table.Open(d.place, options)
}

// Describe reads a table's structure, as flow.Tables gives it.
func (d *Destination) Describe(ctx context.Context) (string, error) {
	opened, err := d.OpenTable(table.Options{})
	if err != nil {
		return "", err
	}
	defer opened.Close()
	schema, err := opened.Schema(ctx)
	return flow.PinTable(schema), err
}

// MayBe reports whether a structure that Describe once gave has this table's name and key.
func (d *Destination) MayBe(pin string) bool {
	var was table.Schema
	return json.Unmarshal([]byte(pin), &was) == nil && was.Table.Dialect == d.place.Address.Dialect &&
		strings.EqualFold(was.Table.Name.Table, d.place.Name.Table) && slices.Equal(was.Key, d.Key)
}

// Tables asks each table for its structure, once. One goroutine uses it at a time.
func (p *Project) Tables(ctx context.Context) flow.Tables {
	known := map[string]string{}
	return func(name string) (string, error) {
		if known[name] == "" {
			pin, err := p.Destinations[name].Describe(ctx)
			if err != nil {
				return "", &flow.OutageError{Err: fmt.Errorf("destination %s: %w", name, err)}
			}
			known[name] = pin
		}
		return known[name], nil
	}
}
