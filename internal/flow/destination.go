package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/file"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/formats"
)

// Destination is what a flow's output depends on in one of the project's
// destinations. It is pinned, so it has no address and no secret.
type Destination struct {
	Folder bool   `json:"folder,omitempty"`
	Name   string `json:"name,omitempty"` // the template of a folder's files
	// Errors is the destination that gets a second delivery, of the stamped errors.
	Errors string `json:"errors,omitempty"`
	// Barred says why this flow may not deliver there, or is empty.
	Barred string `json:"barred,omitempty"`
}

var errQueueAndDestination = errors.New("it names both a queue and a destination; keep one, and add a route for the other")

func (f *Flow) destination(name string) (Destination, error) {
	found, ok := f.Destinations[name]
	switch {
	case len(f.Destinations) == 0:
		return found, fmt.Errorf("the project has no destination %q; add it under `destinations` in chute.yaml", name)
	case !ok:
		return found, definition.Unknown("destination", name, slices.Sorted(maps.Keys(f.Destinations)))
	case found.Barred != "":
		return found, errors.New(found.Barred)
	}
	return found, nil
}

// checkDestination is checkQueue for a flow that names a destination.
func (f *Flow) checkDestination(partnerGiven bool) error {
	if f.Destination == "" {
		return nil
	}
	if f.Queue != "" {
		return errQueueAndDestination
	}
	found, err := f.destination(f.Destination)
	if err == nil && f.Lookup == nil && !partnerGiven && strings.Contains(found.Name, "{partner}") {
		return errors.New("its `name` has {partner}, which needs a lookup, or `partner` on every trigger")
	}
	if err == nil && f.Lookup == nil {
		err = f.checkRoute(input{}, lookup.NewRoute(f.Name, lookup.Anyone))
	}
	return err
}

// readDestination binds the destination that a route's placeholders name, if any.
func (f *Flow) readDestination(b *boundRoute, route lookup.Route) (err error) {
	if b.placeholders.Destination == "" {
		return nil
	}
	if b.placeholders.Queue != "" {
		return errQueueAndDestination
	}
	if b.destination, err = f.destination(b.placeholders.Destination); err != nil {
		return err
	}
	if !b.destination.Folder {
		if b.placeholders.TargetSchema = ""; route.TargetSchema != "" || f.Lookup == nil && !f.ByExtension {
			return errors.New("a table's columns are its schema; remove the target_schema")
		}
		return nil
	}
	if f.ByExtension && route.TargetSchema == "" {
		if _, ok := formats.ByExtension(b.destination.Name); ok {
			b.placeholders.TargetSchema = path.Ext(b.destination.Name)
		} else if strings.HasSuffix(b.destination.Name, "{name}") {
			return fmt.Errorf(`the files of destination %s would keep their extension, whatever is in them; `+
				`name a target_schema, or end its name like "{stem}.csv"`, b.placeholders.Destination)
		}
	}
	schema, err := f.Catalog.Schema(b.placeholders.TargetSchema)
	if err == nil {
		b.fileName, err = runctx.ParseTemplate(cmp.Or(b.destination.Name, f.defaultFileName(schema)))
	}
	return err
}

func (f *Flow) defaultFileName(schema schemas.Schema) string {
	extension := cmp.Or(map[string]string{"fixed": "txt", "copybook": "dat"}[schema.Format()], schema.Format())
	if f.Lookup != nil {
		return "{stem}-{partner}-{run}." + extension
	}
	return "{stem}-{run}." + extension
}

// address fills in where a delivery goes: its queue, or its file's name.
func (b *boundRoute) address(d *Delivery) (err error) {
	switch {
	case b.placeholders.Destination == "":
		d.Queue, err = b.queueName(&d.Context)
	case b.destination.Folder:
		if d.FileName, err = d.Context.FileName(b.fileName); err == nil {
			err = file.CheckName(d.FileName)
		}
		if err != nil {
			err = fmt.Errorf("the name of its file in %s: %w", b.placeholders.Destination, err)
		}
	}
	return err
}
