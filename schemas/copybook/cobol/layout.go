package cobol

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// layout gives items what they inherit, their sizes, and the items that they name.
type layout struct {
	maxSize   int
	seen      []*Item // the elementary items so far
	depending int
	slides    bool // a table of varying size has gone before, so offsets are not known
}

func layOut(root *Item, maxSize int) *Mistake { return (&layout{maxSize: maxSize}).group(root, 0) }

// group lays out the children of an item that begins at the given offset.
func (l *layout) group(group *Item, offset int) *Mistake {
	start := 0 // of the latest item that redefines none
	for i, it := range group.Children {
		if m := it.findRedefined(group.Children[:i]); m != nil {
			return m
		}
		if it.Redefines == nil {
			start = group.Size
		}
		if m := l.item(it, offset+start); m != nil {
			return m
		}
		start += it.Slack
		if it.Size > l.maxSize/max(it.Occurs, 1) || start+it.Extent() > l.maxSize {
			return it.Mistake("makes a record longer than %d bytes; if that is right, raise the schema's `max_record`", l.maxSize)
		}
		group.Size = max(group.Size, start+it.Extent())
	}
	return nil
}

func (it *Item) findRedefined(before []*Item) *Mistake {
	if it.level == 1 && len(before) > 0 {
		it.Redefines = before[0]
		return nil
	}
	if it.redefined == "" {
		return nil
	}
	for _, other := range slices.Backward(before) {
		if strings.EqualFold(other.String(), it.redefined) {
			it.Redefines = cmp.Or(other.Redefines, other)
			return nil
		} else if other.Redefines == nil {
			break
		}
	}
	if it.Parent.Parent == nil && len(before) == 0 {
		return nil // it redefines something in the program that copies it
	}
	return it.Mistake("redefines %s, which is not the item before it on its level", it.redefined)
}

func (l *layout) item(it *Item, offset int) (m *Mistake) {
	it.Usage, it.synchronized = cmp.Or(it.Usage, it.Parent.Usage), it.synchronized || it.Parent.synchronized
	if it.depending != nil {
		if m = l.findCount(it); m != nil {
			return m
		}
	}
	switch {
	case !it.IsGroup():
		l.seen = append(l.seen, it)
		if m = it.setSize(); m == nil && it.synchronized {
			m = l.align(it, offset)
		}
	case it.Picture.Class != 0:
		m = it.Mistake("has both a picture and items below it; correct the level number of %s", it.Children[0])
	default:
		if !it.hasSign {
			it.Sign = it.Parent.Sign
		}
		if m = l.group(it, offset); m == nil && it.Occurs > 0 && it.Size%it.alignment() != 0 {
			m = it.Mistake(needsSlack)
		}
	}
	l.slides = l.slides || it.Count != nil
	return m
}

func (it *Item) setSize() *Mistake {
	p := &it.Picture
	switch floats := it.Usage == Float || it.Usage == Double; {
	case floats && p.Class != 0:
		return it.Mistake("is COMP-1 or COMP-2, which has no picture on a mainframe; remove it")
	case floats:
		p.Class, p.Signed = Number, true
	case p.Class == 0:
		return it.Mistake("has neither a picture nor items below it")
	case it.Usage != Display && (p.Class != Number || it.hasSign || it.BlankWhenZero):
		return it.Mistake("is computational, so its picture can have only 9, S, V and P, and it takes no SIGN or BLANK WHEN ZERO")
	case it.hasSign && p.Class != Number:
		return it.Mistake("has a SIGN clause, so its picture can have only 9, S, V and P")
	case it.hasSign:
		p.Signed = true
	case p.Signed && p.Class == Number && it.Usage == Display:
		it.Sign = it.Parent.Sign
	}
	switch it.Usage {
	case Float:
		it.Size = 4
	case Double:
		it.Size = 8
	case Packed:
		it.Size = p.Digits/2 + 1
	case Binary, Native:
		it.Size = binarySize(p.Digits)
	default:
		if it.Size = p.Size; it.Sign.Separate {
			it.Size++
		}
	}
	return nil
}

// binarySize is IBM's up to its limit of 18 digits, and then the fewest bytes that hold the digits and a sign.
func binarySize(digits int) int {
	switch {
	case digits <= 4:
		return 2
	case digits <= 9:
		return 4
	case digits <= 18:
		return 8
	}
	return int(math.Ceil((float64(digits)*math.Log2(10) + 1) / 8))
}

const needsSlack = "needs slack bytes for SYNCHRONIZED where compilers differ on them; " +
	"write them as FILLER, as your compiler's listing shows them, and remove that clause"

// alignment is the largest boundary that the item, or one in it, must begin on.
func (it *Item) alignment() int {
	boundary := 1
	if !it.IsGroup() && it.synchronized && it.Usage != Display && it.Usage != Packed {
		boundary = it.Size
	}
	for _, child := range it.Children {
		boundary = max(boundary, child.alignment())
	}
	return boundary
}

// align adds the slack bytes on which compilers agree. They don't in tables
// and redefinitions, nor on whether eight binary bytes begin at a multiple of four or of eight.
func (l *layout) align(it *Item, offset int) *Mistake {
	boundary := it.alignment()
	it.Slack = (boundary - offset%boundary) % boundary
	doubtful := boundary > 1 && l.slides || boundary > 8 || it.Slack >= 4 && it.Usage != Double
	for holder := it; holder != nil && it.Slack > 0; holder = holder.Parent {
		doubtful = doubtful || holder.level > 1 && (holder.Redefines != nil || holder.Occurs > 0 && holder != it)
	}
	if doubtful {
		return it.Mistake(needsSlack)
	}
	return nil
}

// findCount takes, of the earlier items that have the name, the one nearest in the tree.
func (l *layout) findCount(table *Item) *Mistake {
	if l.depending++; l.depending > MaxDepending {
		return table.Mistake("is one table too many, as at most %d can have DEPENDING ON", MaxDepending)
	}
	named := slices.DeleteFunc(slices.Clone(l.seen), func(it *Item) bool { return !it.isNamed(table.depending) })
	for holder := table.Parent; holder != nil; holder = holder.Parent {
		near := slices.DeleteFunc(slices.Clone(named), func(it *Item) bool { return !it.isIn(holder) })
		switch {
		case len(near) == 0:
			continue
		case len(near) > 1:
			return table.Mistake("depends on %s, which is the name of several items; add OF and the name of its group", table.depending[0])
		case near[0].Picture.Class == Text || near[0].Picture.Scale != 0 || near[0].Picture.Digits == 0:
			return table.Mistake("depends on %s, which is not a whole number", near[0])
		}
		table.Count = near[0]
		return nil
	}
	return table.Mistake("depends on %s, which is not an item before it; if the table is always full, remove DEPENDING ON", table.depending[0])
}

func (it *Item) isNamed(names []string) bool {
	if !strings.EqualFold(it.Name, names[0]) {
		return false
	}
	for names = names[1:]; len(names) > 0 && it.Parent != nil; {
		if it = it.Parent; strings.EqualFold(it.Name, names[0]) {
			names = names[1:]
		}
	}
	return len(names) == 0
}

func (it *Item) isIn(group *Item) bool {
	for it != nil && it != group {
		it = it.Parent
	}
	return it != nil
}
