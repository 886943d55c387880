package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/lookup"
)

var errSourceSchemaTooLate = errors.New("source_schema needs the partner to be known before the file is read; " +
	"set `partner` on the trigger, or use a lookup key like file.folder")

// sampleRun stands for any run when names are checked.
var sampleRun = runctx.Run{ID: "run", Flow: "flow", File: runctx.File{Name: "name.csv", Folder: "folder"}}

// Check type-checks the flow against its definitions. partnerGiven says that
// every trigger names the partner. Mistakes are placed under the flow's keys.
func (f *Flow) Check(partnerGiven bool) error {
	errs := []error{definition.At(f.Catalog.checkMapping(f.Mapping), "mapping"), definition.At(f.checkQueue(partnerGiven), "queue")}
	_, err := f.Catalog.Schema(f.TargetSchema)
	errs = append(errs, definition.At(err, "target_schema"), definition.At(f.checkLookup(partnerGiven), "lookup"))
	if errors.Join(errs...) == nil {
		errs = append(errs, definition.At(f.checkDestination(partnerGiven), "destination"))
	}
	if f.Schema == "" {
		if f.Lookup == nil || !f.knowsPartnerEarly(partnerGiven) {
			errs = append(errs, errors.New("needs a schema to read its files with"))
		}
		return errors.Join(errs...)
	}
	schema, err := f.Catalog.Source(f.Schema)
	if err = errors.Join(append(errs, definition.At(err, "schema"))...); err != nil || schema.Layout() == nil {
		return err
	}
	in := newInput(schema.Layout())
	if _, err := f.keyFor(in); err != nil {
		return definition.At(err, "lookup", "key")
	}
	if err := f.checkTotals(in.layout); err != nil {
		return definition.At(err, "totals")
	}
	switch {
	case f.Lookup == nil:
		_, err = f.newDelivery(in, lookup.NewRoute(f.Name, lookup.Anyone), sampleRun, "partner")
	case f.Mapping != "":
		in, _ = f.toward(in, f.Destination) // it asks no database
		_, err = f.planFor(in, f.Placeholders)
	}
	return unlessUnknowable(err)
}

// unlessUnknowable passes a mapping that is right up to a step that needs a database or a file.
func unlessUnknowable(err error) error {
	if errors.Is(err, mapping.ErrNeedsOutside) {
		return nil
	}
	return err
}

func (f *Flow) knowsPartnerEarly(partnerGiven bool) bool {
	return partnerGiven || f.keyWithoutRecord() != nil
}

func (f *Flow) checkLookup(partnerGiven bool) error {
	switch {
	case f.Lookup == nil:
		return nil
	case f.Lookup.Key == "" && !partnerGiven:
		return errors.New("needs a key, such as a field's name, unless every trigger has `partner`")
	case f.Lookup.Database != "" && f.Lookup.Query == "":
		return definition.At(errors.New("goes with a query of your own; the partner table is in the project's database"), "database")
	}
	var errs []error
	if f.Lookup.Key != "" {
		errs = append(errs, definition.At(formula.CheckSyntax(f.Lookup.Key), "key"))
	}
	if f.Lookup.Query != "" {
		_, err := lookup.ParseStatement(f.Lookup.Query)
		errs = append(errs, definition.At(err, "query"))
	}
	return errors.Join(errs...)
}

func (f *Flow) checkQueue(partnerGiven bool) error {
	template, err := runctx.ParseTemplate(f.Queue)
	switch {
	case err != nil || f.Queue == "" && (f.Lookup != nil || f.Destination != ""):
		return err
	case f.Queue == "":
		return errors.New("a flow without a lookup needs a queue or a destination")
	case f.Lookup == nil && !partnerGiven && slices.Contains(template.Names(), "partner"):
		return errors.New("{partner} needs a lookup, or `partner` on every trigger")
	}
	return queue.CheckSubject(template.Fill(func(string) string { return "x" }))
}

// CheckRoutes returns what would hold a partner that has these routes.
func (f *Flow) CheckRoutes(routes []lookup.Route, partnerGiven bool) error {
	routes = slices.DeleteFunc(slices.Clone(routes), func(r lookup.Route) bool { return !r.Enabled })
	if len(routes) == 0 {
		return nil
	}
	name, err := f.sourceSchema(routes)
	if err == nil && name != f.Schema && !f.knowsPartnerEarly(partnerGiven) {
		err = errSourceSchemaTooLate
	}
	if err != nil {
		return fmt.Errorf("flow %s, routes for %s: %w", f.Name, quoted(routes[0].Partner), err)
	}
	schema, _ := f.Catalog.Source(name) // sourceSchema has found it
	var errs []error
	for _, route := range routes {
		if err := f.checkRoute(newInput(schema.Layout()), route); err != nil {
			errs = append(errs, fmt.Errorf("flow %s, route %s: %w", f.Name, route.Label(), err))
		}
	}
	return errors.Join(errs...)
}

// CheckTables fits the flow's deliveries to its tables as they are now. routes may be of any flow.
func (f *Flow) CheckTables(routes []lookup.Route, tables Tables) error {
	if f.Lookup == nil {
		routes = []lookup.Route{lookup.NewRoute(f.Name, lookup.Anyone)}
	}
	var errs []error
	for _, route := range routes {
		schema, err := f.Catalog.Source(cmp.Or(route.SourceSchema, f.Schema))
		if err != nil || route.Flow != f.Name || !route.Enabled || f.Overwrite(route.Placeholders).Destination == "" {
			continue
		}
		in := newInput(schema.Layout())
		in.tables = tables
		if err := f.checkRoute(in, route); err != nil {
			errs = append(errs, fmt.Errorf("route %s: %w", route.Label(), err))
		}
	}
	return errors.Join(errs...)
}

func (f *Flow) checkRoute(in input, route lookup.Route) error {
	if in.layout != nil {
		if _, err := f.keyFor(in); err != nil {
			return fmt.Errorf("the lookup key does not fit its source_schema: %w", err)
		}
		_, err := f.newDelivery(in, route, sampleRun, "partner")
		return unlessUnknowable(err)
	}
	// The fields are known only once there is a file.
	bound, err := f.readRoute(route)
	if err == nil && route.Condition != "" {
		err = formula.CheckSyntax(route.Condition)
	}
	if err == nil {
		err = bound.address(&Delivery{Context: runctx.Context{Run: sampleRun, Partner: "partner", Vars: bound.vars}})
	}
	return err
}

// Unchecked says what Check and CheckRoutes pass over while no database may be asked. routes may be of any flow.
func (f *Flow) Unchecked(routes []lookup.Route) (gaps []string) {
	for _, route := range append([]lookup.Route{lookup.NewRoute(f.Name, lookup.Anyone)}, routes...) {
		schemaName, placeholders := cmp.Or(route.SourceSchema, f.Schema), f.Overwrite(route.Placeholders)
		schema, err := f.Catalog.Source(schemaName)
		if err != nil || route.Flow != f.Name || !route.Enabled {
			continue
		}
		gap := fmt.Sprintf("the fields that its formulas name, as schema %s takes them from each file", schemaName)
		if schema.Layout() != nil {
			if _, err := f.planFor(newInput(schema.Layout()), placeholders); !errors.Is(err, mapping.ErrNeedsOutside) {
				continue
			}
			gap = fmt.Sprintf("mapping %s from its first lookup step on, as only the database knows its columns", placeholders.Mapping)
		}
		if !slices.Contains(gaps, gap) {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}
