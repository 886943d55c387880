package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/file"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/sqldb"
)

// Destination is a folder or a table of chute.yaml.
type Destination struct {
	To     folder.Secret `yaml:"to"` // a URL can hold a password
	Key    []string      `yaml:"key"`
	Errors string        `yaml:"errors"`
	file.Settings

	place      sqldb.Place
	errorTable sqldb.Name // in place's database
	errorsTo   string     // or else the destination that gets the errors
}

// SetShort lets an address alone stand for its destination.
func (d *Destination) SetShort(text string) error {
	d.To = folder.Secret(text)
	return nil
}

// IsFolder tells a folder from a table.
func (d *Destination) IsFolder() bool { return !sqldb.IsPlace(string(d.To)) }

// Table is the name of a destination that is no folder.
func (d *Destination) Table() sqldb.Name { return d.place.Name }

// String is the destination's address, without secrets.
func (d *Destination) String() string {
	if d.IsFolder() {
		return d.Dir()
	}
	return d.place.String()
}

func (p *Project) addDestinations(given definition.Ordered[Destination]) error {
	p.Destinations = map[string]*Destination{}
	for _, entry := range given {
		p.Destinations[entry.Name] = &entry.Value
	}
	var errs []error
	for _, entry := range given {
		err := p.resolveDestination(p.Destinations[entry.Name])
		if !flowName.MatchString(entry.Name) {
			err = errors.New("a destination's name is made of letters, digits, _ and -")
		}
		errs = append(errs, definition.At(err, entry.Name))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, entry := range given {
		errs = append(errs, definition.At(p.resolveErrors(p.Destinations[entry.Name]), entry.Name, "errors"))
	}
	return errors.Join(errs...)
}

func (p *Project) resolveDestination(d *Destination) error {
	switch {
	case strings.TrimSpace(string(d.To)) == "":
		return errors.New(`needs ` + "`to`" + `: a folder such as outbox or sftp://user@host/in, or a table such as "sqlite:FILE#TABLE"`)
	case !d.IsFolder():
		return p.resolveTable(d)
	case d.Key != nil:
		return definition.At(errors.New("goes only with a table; remove it"), "key")
	}
	if err := d.Resolve(p.Dir, string(d.To)); err != nil {
		return err
	}
	for _, own := range []string{p.DataDir, p.ArchiveDir} {
		if isWithin(d.Dir(), own) {
			return definition.At(fmt.Errorf("is among chute's own files, in %s; choose another folder", own), "to")
		}
	}
	return nil
}

// forFlows is what flows may know of the destinations.
func (p *Project) forFlows() map[string]flow.Destination {
	known := map[string]flow.Destination{}
	for name, d := range p.Destinations {
		known[name] = flow.Destination{Folder: d.IsFolder(), Name: d.Name, Errors: d.errorsTo}
	}
	return known
}

// UsesQueues reports whether any flow, or any route that it may get, can send to a queue.
func (p *Project) UsesQueues() bool {
	return slices.ContainsFunc(p.Flows, func(f *Flow) bool { return f.Lookup != nil || f.Queue != "" })
}
