// Package cobol reads a copybook, which is the COBOL source that describes a
// record, into a tree of items with their sizes.
package cobol

import (
	"cmp"
	"fmt"
	"iter"

	"github.com/chute/chute/record"
)

// Limits of a copybook. COBOL's level numbers bound its nesting, at 49.
const (
	maxItems     = 20_000
	MaxDepending = 100 // tables with DEPENDING ON
)

// Usage is how a number is stored.
type Usage uint8

// The usages. Only Display applies to text too.
const (
	Display Usage = iota + 1
	Packed        // COMP-3
	Binary        // COMP, COMP-0, COMP-4
	Native        // COMP-5
	Float         // COMP-1
	Double        // COMP-2
)

// Sign is where a Display number has its sign. The zero Sign is on its last digit.
type Sign struct{ Leading, Separate bool }

// Item is a group or an elementary item.
type Item struct {
	Name     string // as written; empty for FILLER
	Line     int
	Parent   *Item
	Children []*Item

	Redefines *Item // the first of the items that share its bytes
	Occurs    int   // the most items of a table; 0 if it is none
	Count     *Item // what a table depends on

	Picture       Picture
	Usage         Usage
	Sign          Sign
	Justified     bool
	BlankWhenZero bool

	Slack int // bytes that SYNCHRONIZED puts before it
	Size  int // bytes of one occurrence, with its tables full

	level        int
	hasSign      bool
	synchronized bool
	redefined    string
	depending    []string // a name, and then those of groups that hold it
}

// IsGroup reports whether the item is made of others.
func (it *Item) IsGroup() bool { return len(it.Children) > 0 }

// IsRecord reports whether the item is a group of level 01.
func (it *Item) IsRecord() bool { return it.level == 1 && it.IsGroup() && it.Occurs == 0 }

// All lists the item and those below it, in the copybook's order.
func (it *Item) All() iter.Seq[*Item] {
	return func(yield func(*Item) bool) { it.Find(func(found *Item) bool { return !yield(found) }) }
}

// Find returns the first of All that is wanted, or nil.
func (it *Item) Find(wanted func(*Item) bool) *Item {
	if wanted(it) {
		return it
	}
	for _, child := range it.Children {
		if found := child.Find(wanted); found != nil {
			return found
		}
	}
	return nil
}

// Extent is the bytes of all its occurrences.
func (it *Item) Extent() int { return it.Size * max(it.Occurs, 1) }

func (it *Item) String() string { return cmp.Or(it.Name, "FILLER") }

// Options is what a program would settle outside the copybook.
type Options struct {
	DecimalMark byte // ',' for DECIMAL-POINT IS COMMA; 0 if nobody has said
	MaxSize     int  // of a record
}

// Mistake is something wrong in a copybook.
type Mistake struct {
	Line    int // 0 if it is the whole file
	Problem string
}

func (m *Mistake) Error() string { return m.Problem }

// In is the mistake with its file and line.
func (m *Mistake) In(file string) error {
	if m.Line > 0 {
		file = fmt.Sprint(file, ":", m.Line)
	}
	return fmt.Errorf("%s: %s", file, record.Safe(m.Problem))
}

func mistake(line int, format string, args ...any) *Mistake {
	return &Mistake{line, fmt.Sprintf(format, args...)}
}

// Mistake is one about the item, whose name begins the message.
func (it *Item) Mistake(format string, args ...any) *Mistake {
	return mistake(it.Line, "%s %s", it, fmt.Sprintf(format, args...))
}

// Parse returns a group that holds the copybook's outermost items. Several 01
// levels redefine the first, as those of one file do.
func Parse(source string, options Options) (*Item, *Mistake) {
	tokens, m := tokenize(source)
	if m != nil {
		return nil, m
	}
	p := parser{tokens: tokens, options: options}
	root, m := p.entries()
	if m != nil {
		return nil, m
	}
	return root, layOut(root, options.MaxSize)
}
