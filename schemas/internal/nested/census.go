package nested

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// census finds the declared fields that are nowhere in a file, while something
// that no field reads stands in their place: a misspelt path, or a renamed key.
// The decoder that finishes last reports them.
type census struct {
	plan *Plan

	mu      sync.Mutex
	seen    []bool  // by node
	strays  []names // by node
	pending int     // chunks that are not yet decoded
	ended   bool
	settled bool // every field that must be seen has been
}

func newCensus(plan *Plan) *census {
	return &census{plan: plan, seen: make([]bool, len(plan.nodes)), strays: make([]names, len(plan.nodes))}
}

// expect notes one more chunk.
func (c *census) expect(last bool, o *Outline) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending, c.ended = c.pending+1, last; last {
		for i, level := range c.plan.Levels {
			c.merge(level.id, o.passed[i])
		}
	}
}

func (c *census) merge(id int, strays names) {
	for _, name := range strays {
		c.strays[id].add("", name)
	}
}

// count adds what a builder has met, after each chunk.
func (c *census) count(b *Builder) error {
	if c == nil || b.counted {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending, c.settled = c.pending-1, true
	for id, n := range c.plan.nodes {
		c.seen[id] = c.seen[id] || b.states[id].visit > 0
		c.settled = c.settled && (c.seen[id] || n.Field == nil || n.Field.Def.Optional)
		c.merge(id, b.states[id].strays)
	}
	if b.counted = c.settled; c.settled || !c.ended || c.pending > 0 {
		return nil
	}
	return c.verdict()
}

func (c *census) verdict() error {
	var first *record.Error
	var others []string
	for _, parent := range c.plan.nodes {
		for _, n := range slices.Concat(parent.Attributes, parent.Children) {
			// A level's names include those that fields read.
			strays := slices.DeleteFunc(slices.Clone(c.strays[parent.id]), func(name string) bool { return parent.Find(name, false, noSpace) != nil })
			if c.seen[n.id] || len(strays) == 0 {
				continue
			}
			for _, leaf := range n.needed() {
				if first != nil {
					others = append(others, leaf.label())
					continue
				}
				slices.Sort(strays)
				name := n.Name
				if n.Attribute {
					name = "@" + name
				}
				first = &record.Error{
					Field: leaf.label(), Problem: fmt.Sprintf("no record has %s, and no field reads what is there: %s", name, strays),
					Remedy: strays.guess(name) + "correct the field's `path`, or if a whole file can lack it, set `optional: true`",
				}
			}
		}
	}
	if first == nil {
		return nil
	}
	if len(others) > 0 {
		first.Remedy += "; also missing: " + strings.Join(others, ", ")
	}
	return first
}

func noSpace() string { return "" }

// needed is the fields at a node or below it that are not optional.
func (n *Node) needed() (leaves []*Node) {
	if n.Field != nil && !n.Field.Def.Optional {
		leaves = append(leaves, n)
	}
	for _, child := range slices.Concat(n.Attributes, n.Children) {
		leaves = append(leaves, child.needed()...)
	}
	return leaves
}

// names is the first few names that were met in one place.
type names []string

func (n *names) add(prefix, name string) {
	const most = 24
	if len(*n) == most {
		return
	}
	for _, known := range *n {
		if len(known) == len(prefix)+len(name) && known[len(prefix):] == name && strings.HasPrefix(known, prefix) {
			return
		}
	}
	*n = append(*n, strings.Clone(prefix+name))
}

func (n names) shown() []string {
	shown := make([]string, len(n))
	for i, name := range n {
		shown[i] = record.Show(name, false)
	}
	return shown
}

func (n names) String() string { return strings.Join(n.shown(), ", ") }

// guess begins a remedy with the name that was probably meant, if there is one.
func (n names) guess(wanted string) string {
	if nearest, ok := definition.Nearest(wanted, n.shown()); ok {
		return fmt.Sprintf("did you mean %q? If so, ", nearest)
	}
	return ""
}
