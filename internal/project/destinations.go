package project

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/file"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/flow"
)

// Destination is a folder or a table of chute.yaml.
type Destination struct {
	To     folder.Secret `yaml:"to"` // a URL can hold a password
	Key    []string      `yaml:"key"`
	Errors string        `yaml:"errors"`
	file.Settings
}

// SetShort lets an address alone stand for its destination.
func (d *Destination) SetShort(text string) error {
	d.To = folder.Secret(text)
	return nil
}

// IsFolder tells a folder from a table.
func (d *Destination) IsFolder() bool {
	scheme, _, found := strings.Cut(string(d.To), ":")
	return !found || scheme != "sqlite" && scheme != "postgres" && scheme != "postgresql"
}

// String is the destination's address, without secrets.
func (d *Destination) String() string {
	return d.Dir()
}

// Open contacts nobody. The caller calls closeIt when it has finished.
func (d *Destination) Open(pools *folder.Pools, journal file.Journal) (_ dynamic.Destination, closeIt func(), err error) {
	opened, err := d.Settings.Open(pools)
	return &file.Destination{Folder: opened, Journal: journal, IfTaken: d.IfTaken}, func() {}, err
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
		if below, err := filepath.Rel(own, d.Dir()); err == nil && filepath.IsLocal(below) {
			return definition.At(fmt.Errorf("is among chute's own files, in %s; choose another folder", own), "to")
		}
	}
	return nil
}

func (p *Project) resolveTable(d *Destination) error { return nil }

// forFlows is what flows may know of the destinations.
func (p *Project) forFlows() map[string]flow.Destination {
	known := map[string]flow.Destination{}
	for name, d := range p.Destinations {
		known[name] = flow.Destination{Folder: d.IsFolder(), Name: d.Name}
	}
	return known
}

// UsesQueues reports whether any flow, or any route that it may get, can send to a queue.
func (p *Project) UsesQueues() bool {
	return slices.ContainsFunc(p.Flows, func(f *Flow) bool { return f.Lookup != nil || f.Queue != "" })
}
