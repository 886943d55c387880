package flow

import (
	"errors"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// Secrets names the fields that a schema or subflow calls sensitive, and all
// that such a field is made from. It may name too many. source is a file's fields.
func (c *Catalog) Secrets(source record.Layout) []string {
	s := secrets{lineage: mapping.Lineage{}}
	targets := []record.Layout{nil} // a subflow is its own target
	for name, schema := range c.schemas {
		if s.addLayout(schema.Layout()); record.GroupOf(schema.Layout()).HoldsSensitive() {
			targets = append(targets, fieldsToFill(schema))
		}
		given := c.Definition(name)
		s.addComputed(given.Fields)
		for _, kind := range given.Records {
			s.addComputed(kind.Value.Fields)
		}
	}
	automaps := map[string]bool{}
	for name, subflow := range c.subflows {
		automaps[name] = s.lineage.AddSteps(subflow.Steps)
		for _, field := range slices.Concat(subflow.Input, subflow.Output) {
			if field.Value.Sensitive {
				s.names = append(s.names, field.Name)
			}
		}
	}
	for name, m := range c.mappings {
		called, _ := c.subflows.Reached(m.Steps)
		if !s.lineage.AddSteps(m.Steps) && !slices.ContainsFunc(called, func(name string) bool { return automaps[name] }) {
			continue
		}
		for _, target := range targets {
			_, err := c.BindMapping(name, source, mapping.Surroundings{Target: target, Lineage: s.lineage})
			if errors.Is(err, mapping.ErrNeedsOutside) && len(s.names) > 0 {
				s.names = append(s.names, source.Names()...) // its pairs can't be known
			}
		}
	}
	return slices.Concat(s.names, s.lineage.Behind(slices.Concat(s.names, s.holders)))
}

type secrets struct {
	names   []string
	holders []string // groups and lists that have a secret in them
	lineage mapping.Lineage
}

func (s *secrets) addLayout(layout record.Layout) {
	for _, f := range layout {
		if f.Type.Sensitive {
			s.names = append(s.names, f.Name)
		} else if f.Type.HoldsSensitive() {
			s.holders = append(s.holders, f.Name)
		}
		if s.addLayout(f.Type.Fields); f.Type.Item != nil {
			s.addLayout(f.Type.Item.Fields)
		}
	}
}

func (s *secrets) addComputed(fields definition.Ordered[schemas.Field]) {
	for _, f := range fields {
		s.lineage.AddFormula(f.Name, f.Value.Value)
		s.addComputed(f.Value.Fields)
	}
}
