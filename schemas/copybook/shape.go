package copybook

import (
	"cmp"
	"errors"
	"slices"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/schemas/copybook/cobol"
	"github.com/chute/chute/schemas/copybook/number"
)

// shape says where in a record each field is. It never changes once compiled.
type shape struct {
	definition *schemas.Definition // with the fields that the copybook gives
	nodes      []*node
	end        place
	shortest   int     // no whole record has fewer bytes
	texts      []*node // the characters that are in the same place in every record
	areas      []*node
	placed     int // how many of the fields are in the record; computed ones follow
}

// place is a position in a region, which is a stretch of a record whose parts
// don't move against each other. One begins with the record, with each item of
// a table, and after each table whose size varies.
type place struct {
	depth, region int // the region's place among those that are open, and its own number
	offset        int
}

// maxDepth is how many regions can be open: one for each level, and one after each table that varies.
const maxDepth = 50 + cobol.MaxDepending

type nodeKind uint8

const (
	leaf nodeKind = iota
	group
	table
	area // items that redefine each other
)

// node is an item that must be visited. Its index is its field's among those of its group, or -1.
type node struct {
	kind  nodeKind
	index int
	at    place
	size  int
	item  *cobol.Item
	moves bool // the record's length or its later fields depend on what is in it

	codec    *number.Codec // of a leaf that is a number
	asItIs   bool          // its field takes whatever the leaf holds, unchanged and unchecked
	required bool          // its field is
	secret   bool          // a sensitive item may have the same bytes
	counter  int           // from 1, if the leaf is one

	members []*node // of a group

	element    *node // of a table
	elementEnd place
	count      *node
	after      int // the depth of the region that follows, if the table's size varies

	branches []*branch // of an area
	open     []int     // the regions that are open at its start
	isLast   bool      // it ends the record
}

// branch is one of an area's items. Its nodes' fields belong to the group around the area.
type branch struct {
	nodes  []*node
	end    place
	varies bool
	source definition.Entry[string] // its key and formula under redefines, if any
	when   *selector
}

// planner makes a shape.
type planner struct {
	*schema
	*shape
	names       names
	refinements refinements
	kind        layout
	leaves      map[*cobol.Item]*node
	at          place
	open        []int
	regions     int
	inArea      int
	overSecret  bool // the item being planned redefines a sensitive one, or the reverse
	errs        []error
}

// members is the fields of a group so far. Nil stands for items that are no fields.
type members = *definition.Ordered[schemas.Field]

func (s *schema) newShape(kind layout, fields definition.Ordered[schemas.Field]) (*shape, error) {
	def := *s.Def
	def.Fields, def.Records = definition.Ordered[schemas.Field]{}, nil
	p := &planner{
		schema: s, shape: &shape{definition: &def, shortest: 1}, kind: kind, names: namesBelow(s.root, kind), open: []int{0}, leaves: map[*cobol.Item]*node{},
		refinements: refinements{map[*cobol.Item]schemas.Field{}, map[*cobol.Item]definition.Ordered[schemas.Field]{}},
	}
	if err := p.refinements.read(p.names, s.root, fields); err != nil {
		return nil, err
	}
	p.nodes = p.sequence(s.root.Children, &def.Fields, true)
	p.end, p.placed = p.at, len(def.Fields)
	def.Fields = append(def.Fields, p.refinements.added[s.root]...)
	return p.shape, errors.Join(p.errs...)
}

func (p *planner) sequence(items []*cobol.Item, into members, isLast bool) (nodes []*node) {
	for len(items) > 0 {
		n := 1
		for n < len(items) && items[n].Redefines != nil {
			n++
		}
		if p.at.offset += items[0].Slack; n == 1 {
			nodes = append(nodes, p.item(items[0], into, isLast && len(items) == 1)...)
		} else {
			nodes = append(nodes, p.area(items[:n], into, isLast && len(items) == n)...)
		}
		items = items[n:]
	}
	return nodes
}

func (p *planner) area(items []*cobol.Item, into members, isLast bool) []*node {
	a := &node{kind: area, index: -1, at: p.at, open: slices.Clone(p.open), isLast: isLast}
	settled := slices.ContainsFunc(items, func(it *cobol.Item) bool { return p.kind[it] })
	outer := p.overSecret
	secrets := slices.DeleteFunc(slices.Clone(items), func(it *cobol.Item) bool {
		return settled || it.Find(func(part *cobol.Item) bool { return p.refinements.of[part].Sensitive }) == nil
	})
	p.inArea++
	for _, it := range items {
		p.overSecret = outer || len(secrets) > 1 || len(secrets) == 1 && secrets[0] != it
		before := 0
		if into != nil {
			before = len(*into)
		}
		b := &branch{nodes: p.item(it, into, isLast)}
		if !settled {
			b.source = p.formulas[it]
		}
		b.end, b.varies = p.at, p.at.region != a.at.region
		if into != nil && (len(*into) > before || b.source.Name != "") {
			a.branches, a.moves = append(a.branches, b), a.moves || isLast && (b.varies || anyMoves(b.nodes))
			for i := before; i < len(*into) && !settled; i++ {
				(*into)[i].Value.Optional = (*into)[i].Value.Value == ""
			}
		}
		a.size, p.at, p.open = max(a.size, it.Extent()), a.at, p.open[:len(a.open)]
	}
	p.inArea, p.overSecret = p.inArea-1, outer
	if p.at.offset += a.size; a.branches == nil {
		return nil
	}
	p.areas = append(p.areas, a)
	return []*node{a}
}

func anyMoves(nodes []*node) bool {
	return slices.ContainsFunc(nodes, func(n *node) bool { return n.moves })
}

func (p *planner) item(it *cobol.Item, into members, isLast bool) []*node {
	name, def := p.names[it], p.refinements.of[it]
	switch {
	case p.kind.isOpened(it):
		return p.sequence(it.Children, into, isLast)
	case name == "" || def.Skip:
		into = nil
	}
	var n *node
	if it.Occurs > 0 {
		n = p.table(it, &def, into != nil)
	} else {
		n = p.single(it, &def, into != nil, isLast)
	}
	switch {
	case into != nil && def.Type != "":
		n.index, *into = len(*into), append(*into, definition.Entry[schemas.Field]{Name: name, Value: def})
	case !n.moves:
		return nil
	}
	return []*node{n}
}

// single plans one occurrence of an item, and completes its field. The type stays empty if there is none.
func (p *planner) single(it *cobol.Item, def *schemas.Field, wanted, isLast bool) *node {
	n := &node{index: -1, at: p.at, size: it.Size, item: it, secret: p.overSecret}
	if it.IsGroup() && !isWhole(def) {
		var into members
		if def.Type, def.Fields = "", nil; wanted {
			into = &def.Fields
		}
		if n.kind, n.members = group, p.sequence(it.Children, into, isLast); def.Fields != nil {
			def.Type, def.Fields = "group", append(def.Fields, p.refinements.added[it]...)
		}
		n.moves = anyMoves(n.members)
		return n
	}
	if p.leaves[it], n.counter = n, p.counters[it]; n.counter > 0 {
		def.Optional = def.Value == ""
	}
	p.at.offset += it.Size
	natural := "string"
	if class := it.Picture.Class; class == cobol.Number || class == cobol.Edited && slices.Contains([]string{"", "int", "decimal"}, def.Type) {
		n.codec = number.New(it, p.machine)
		natural = n.codec.Kind().String()
	}
	if def.Type = cmp.Or(def.Type, natural); wanted && n.at.depth == 0 && p.inArea == 0 {
		if p.shortest = p.at.offset; it.Usage == cobol.Display {
			p.texts = append(p.texts, n)
		}
	}
	return n
}

func (p *planner) begin() {
	p.regions++
	p.at, p.open = place{depth: len(p.open), region: p.regions}, append(p.open, p.regions)
}

func (p *planner) table(it *cobol.Item, def *schemas.Field, wanted bool) *node {
	t, open := &node{kind: table, index: -1, at: p.at, item: it}, len(p.open)
	if t.count = p.leaves[it.Count]; it.Count != nil && (t.count == nil || t.count.codec == nil || !t.count.at.isIn(p.open)) {
		p.fail(it.Mistake("depends on %s, which is not one number in a known place before it", it.Count))
	}
	list := schemas.Field{Check: def.Check, Optional: def.Optional, Sensitive: def.Sensitive}
	if def.Check, def.Optional = "", false; def.Type == "list" {
		def.Type = ""
	}
	p.begin()
	t.element = p.single(it, def, wanted, false)
	t.elementEnd, p.at, p.open = p.at, t.at, p.open[:open]
	if t.moves = t.element.moves || t.count != nil && p.actual; !t.moves {
		p.at.offset += it.Extent()
	} else if p.begin(); t.element.canVanish() {
		p.fail(it.Mistake("has items that can take no bytes at all; set `occurs: max`, or give each item its own count"))
	}
	switch t.after = p.at.depth; def.Type {
	case "":
	case "group":
		list.Type, list.Fields = "list", def.Fields
	default:
		list.Type, list.Item = "list", new(*def)
	}
	*def = list
	return t
}

func (n *node) canVanish() bool {
	return n.moves && n.item.Find(func(it *cobol.Item) bool {
		for holder := it; holder != n.item; holder = holder.Parent {
			if holder.Count != nil {
				return false
			}
		}
		return !it.IsGroup()
	}) == nil
}

func (p *planner) fail(m *cobol.Mistake) { p.errs = append(p.errs, p.locate(m)) }

func (at place) isIn(open []int) bool { return at.depth < len(open) && open[at.depth] == at.region }
