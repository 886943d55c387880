package nested

import (
	"errors"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas/internal/field"
)

// Step is a key, an element or an attribute.
type Step struct {
	Name      string // without a prefix
	Written   string // with it; in JSON, with its quotes and colon
	Space     string // the namespace that the prefix stands for; "" matches any
	Attribute bool
	Key       bool // of JSON, and so holds a value or other keys, never both
	Each      bool // in a path to records: the value is an array
}

// Route is the way to a field's value.
type Route struct {
	FromRoot bool
	Up       int // levels to climb first
	Steps    []Step
	Whole    bool // the value is all the text within the element
}

// Syntax reads a field's `path`, or goes by its name.
type Syntax func(*field.Field) (Route, error)

// Node is a place in the tree that the fields' paths make.
type Node struct {
	Step
	Field      *field.Field // whose value is here; nil if paths only pass through
	Index      int          // of the field in its frame
	Place      int          // among its parent's Children
	Whole      bool         // as in its Route
	Members    *Frame       // of a group, or of the groups in a list
	Children   []*Node
	Attributes []*Node

	id    int
	owner *Frame
	named map[string][]*Node // by Name
}

// Frame is the fields of a record or group, or those that are in one level above a record.
type Frame struct {
	Node
	Leaves []*Node // those with a Field

	fields *field.Set
	totals []total // of a level
	holder *Node   // the group or list; nil at the top
	label  string  // what comes before a field's name in an error
}

// Plan is where in a document the fields are. It never changes.
type Plan struct {
	Record *Frame
	Levels []*Frame // from the root to the holder of the records

	nodes     []*Node // by id
	hasTotals bool
}

// planner builds a Plan.
type planner struct {
	*Plan
	path    []Step
	routeOf Syntax
	reading bool
}

// NewPlan places the fields of a target.
func (s *Schema) NewPlan(fields *field.Set, routeOf Syntax) (*Plan, error) {
	return newPlan(fields, s.Path, routeOf, false)
}

func newPlan(fields *field.Set, path []Step, routeOf Syntax, reading bool) (*Plan, error) {
	p := planner{&Plan{}, path, routeOf, reading}
	for _, step := range path[:len(path)-1] {
		level := p.newFrame(fields, nil)
		level.Step, p.Levels = step, append(p.Levels, level)
	}
	p.Record = p.newFrame(fields, nil)
	p.Record.Step = path[len(path)-1]
	if err := p.fill(p.Record); err != nil {
		return nil, err
	}
	return p.Plan, p.findTotals()
}

// hasOuterFields reports whether any field is above the record.
func (p *Plan) hasOuterFields() bool {
	return slices.ContainsFunc(p.Levels, func(level *Frame) bool { return len(level.Leaves) > 0 })
}

func (p *planner) newFrame(fields *field.Set, holder *Node) *Frame {
	frame := &Frame{fields: fields, holder: holder}
	if holder != nil {
		frame.label = holder.label() + "."
	}
	p.enter(&frame.Node, frame)
	return frame
}

func (p *planner) enter(n *Node, owner *Frame) {
	n.id, n.owner, p.nodes = len(p.nodes), owner, append(p.nodes, n)
}

func (n *Node) label() string { return n.owner.label + record.Show(n.Field.Name, false) }

func (p *planner) fill(frame *Frame) error {
	var errs []error
	for i, f := range frame.fields.Fields {
		if p.reading && f.IsComputed() && !IsTotal(f) {
			continue
		}
		if IsTotal(f) && frame.holder != nil {
			errs = append(errs, definition.At(errors.New("is for a field of the record, not of a group or list"), "fields", f.Name, "total"))
		}
		n, err := p.place(frame, f)
		if err != nil {
			errs = append(errs, definition.At(err, "fields", f.Name, "path"))
			continue
		}
		n.Field, n.Index, n.owner.Leaves = f, i, append(n.owner.Leaves, n)
		innermost := f
		for innermost.Item != nil {
			innermost = innermost.Item
		}
		if innermost.Members != nil {
			n.Members = p.newFrame(innermost.Members, n)
			errs = append(errs, definition.At(p.fill(n.Members), "fields", f.Name))
		}
	}
	return errors.Join(errs...)
}

// IsNested reports whether a field is a group or a list.
func IsNested(f *field.Field) bool { return f != nil && (f.Members != nil || f.Item != nil) }

var errTaken = errors.New("another field is there; give one of them a different `path`, or compute it with `value`")

// place returns the free node at the end of a field's route.
func (p *planner) place(frame *Frame, f *field.Field) (*Node, error) {
	route, err := p.routeOf(f)
	if err == nil && (route.FromRoot || route.Up > 0) {
		frame, route.Steps, err = p.climb(frame, route)
	}
	if err != nil {
		return nil, err
	}
	n := &frame.Node
	for _, step := range route.Steps {
		if IsNested(n.Field) || n.Field != nil && (n.Key || n.Whole && !step.Attribute) {
			return nil, errTaken
		}
		n = p.child(n, step)
	}
	switch {
	case n.Field != nil, len(n.Children) > 0 && (route.Whole || n.Key), IsNested(f) && n.named != nil:
		return nil, errTaken
	case len(route.Steps) == 0 && (IsNested(f) || n.Key || slices.Contains(p.Levels, frame)):
		return nil, errors.New("leads to the record or to what holds it; add the name of a value there")
	}
	n.Whole = route.Whole
	return n, nil
}

// climb returns the lowest frame that a route from above passes, and its steps from there.
func (p *planner) climb(frame *Frame, route Route) (*Frame, []Step, error) {
	level, steps := len(p.Levels)-route.Up, route.Steps
	switch {
	case frame != p.Record:
		return nil, nil, errors.New("can't leave a group or list; give the record a field of its own for that value")
	case route.FromRoot:
		level = -1
	case level < 0:
		return nil, nil, errors.New("climbs above the root; check it against the schema's `path`")
	}
	for level < len(p.Levels) && len(steps) > 0 && !steps[0].Attribute && steps[0].Name == p.path[level+1].Name {
		level, steps = level+1, steps[1:]
	}
	switch {
	case level < 0:
		return nil, nil, errors.New("must begin as the schema's `path` does")
	case level < len(p.Levels):
		frame = p.Levels[level]
	}
	return frame, steps, nil
}

func (p *planner) child(n *Node, step Step) *Node {
	for _, child := range n.named[step.Name] {
		if child.Step == step {
			return child
		}
	}
	child := &Node{Step: step, Place: len(n.Children)}
	if p.enter(child, n.owner); n.named == nil {
		n.named = map[string][]*Node{}
	}
	if n.named[step.Name] = append(n.named[step.Name], child); step.Attribute {
		n.Attributes = append(n.Attributes, child)
	} else {
		n.Children = append(n.Children, child)
	}
	return child
}

// Find returns the child or attribute with a name, or nil. One that asks for
// the namespace beats one that takes any. space is called only if one asks.
func (n *Node) Find(name string, attribute bool, space func() string) (found *Node) {
	for _, child := range n.named[name] {
		switch {
		case child.Attribute != attribute:
		case child.Space == "":
			found = child
		case child.Space == space():
			return child
		}
	}
	return found
}

// HasNamesakes reports whether a name alone may fail to tell which child is meant.
func (n *Node) HasNamesakes() bool { return len(n.named) < len(n.Children)+len(n.Attributes) }

func (n *Node) firstLeaf() *Node {
	switch {
	case n.Field != nil:
		return n
	case len(n.Children) > 0:
		return n.Children[0].firstLeaf()
	case len(n.Attributes) > 0:
		return n.Attributes[0]
	}
	return nil
}
