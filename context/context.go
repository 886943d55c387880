// Package runctx is activity 5: the context of a run. It holds what formulas
// see beside the record, and the placeholders that a route overwrites.
package runctx

import (
	"cmp"
	"time"

	"github.com/chute/chute/record"
)

// Run is what is known of a run before its file is read.
type Run struct {
	ID      string
	Flow    string
	Started time.Time
	File    File
}

// Placeholders names the activities that a route can choose.
type Placeholders struct {
	Mapping      string `yaml:"mapping" json:"mapping"`
	TargetSchema string `yaml:"target_schema" json:"target_schema"`
	Queue        string `yaml:"queue" json:"queue"`
	Destination  string `yaml:"destination" json:"destination"`
}

// Overwrite returns p with every placeholder that the route fills in replaced.
// A queue and a destination replace each other.
func (p Placeholders) Overwrite(route Placeholders) Placeholders {
	if route.Queue != "" || route.Destination != "" {
		p.Queue, p.Destination = route.Queue, route.Destination
	}
	return Placeholders{
		Mapping:      cmp.Or(route.Mapping, p.Mapping),
		TargetSchema: cmp.Or(route.TargetSchema, p.TargetSchema),
		Queue:        p.Queue,
		Destination:  p.Destination,
	}
}

// Context is a run as one delivery sees it.
type Context struct {
	Run
	Placeholders
	Partner string
	Vars    Vars
}

var runField = record.Field{Name: "run", Type: record.GroupOf(record.Layout{
	{Name: "record", Type: record.Type{Kind: record.Int}},
	{Name: "id", Type: record.Type{Kind: record.String}},
	{Name: "flow", Type: record.Type{Kind: record.String}},
	{Name: "started", Type: record.Type{Kind: record.Timestamp}},
	{Name: "partner", Type: record.Type{Kind: record.String}},
})}

// Layout is the context as a formula's scope, with the given vars.
func Layout(vars record.Layout) record.Layout {
	return record.Layout{FileField, runField, {Name: "vars", Type: record.GroupOf(vars)}}
}

// Frame is the values of Layout. It is a value type, because each goroutine
// counts run.record in a copy of its own.
type Frame struct {
	groups [3]record.Value
	run    [5]record.Value
}

// Frame returns the context's values, with the given values of vars.
func (c *Context) Frame(vars []record.Value) Frame {
	return Frame{
		groups: [...]record.Value{c.File.Value(), {}, record.NewGroup(vars)},
		run:    [...]record.Value{{}, text(c.ID), text(c.Flow), record.NewInstant(c.Started.UTC()), text(c.Partner)},
	}
}

// With returns the frame with other values of vars.
func (f Frame) With(vars []record.Value) Frame {
	f.groups[2] = record.NewGroup(vars)
	return f
}

// Values is what a formula's environment takes. They follow later changes to f.
func (f *Frame) Values() []record.Value {
	f.groups[1] = record.NewGroup(f.run[:])
	return f.groups[:]
}

// SetRecord sets run.record.
func (f *Frame) SetRecord(number int64) { f.run[0] = record.NewInt(number) }
