package cobol

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	deepestLevel   = 49
	renamesLevel   = 66
	aloneLevel     = 77
	constantLevel  = 78
	conditionLevel = 88
)

type parser struct {
	tokens  []token
	line    int // of the last token taken
	options Options
}

// peek is the next word in capitals. The end of the source stands for a period.
func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return "."
	}
	return strings.ToUpper(p.tokens[0].text)
}

func (p *parser) take() token {
	if len(p.tokens) == 0 {
		return token{text: ".", line: p.line}
	}
	t := p.tokens[0]
	p.tokens, p.line = p.tokens[1:], t.line
	return t
}

// accept takes the next word if it is one of these.
func (p *parser) accept(words ...string) bool {
	found := slices.Contains(words, p.peek())
	if found {
		p.take()
	}
	return found
}

var dataName = regexp.MustCompile(`^[\pL\d_:#@$-]*\pL[\pL\d_:#@$-]*$`)

func (p *parser) atName() bool { return dataName.MatchString(p.peek()) && !isKeyword(p.peek()) }

// qualifiedName reads A OF B IN C, and is nil if no name comes next.
func (p *parser) qualifiedName() (names []string) {
	for p.atName() {
		if names = append(names, p.take().text); !p.accept("OF", "IN") {
			break
		}
	}
	return names
}

func (p *parser) entries() (*Item, *Mistake) {
	root := &Item{Usage: Display}
	for last, items := root, 0; len(p.tokens) > 0; {
		it, m := p.entry()
		if m != nil {
			return nil, m
		} else if it == nil {
			continue
		}
		if items++; items > maxItems {
			return nil, mistake(it.Line, "the copybook has more than %d items; make FILLER of those that are not needed", maxItems)
		}
		for it.Parent = last; it.Parent.level >= it.level; {
			it.Parent = it.Parent.Parent
		}
		if first := root.Children; it.level == 1 && len(first) > 0 && first[0].level != 1 {
			return nil, it.Mistake("begins a record, but the items above it belong to none; put a 01 level above them too")
		}
		it.Parent.Children, last = append(it.Parent.Children, it), it
	}
	if !root.IsGroup() {
		return nil, mistake(0, "the copybook describes no data; it needs entries like: 05 AMOUNT PIC S9(7)V99 COMP-3.")
	}
	return root, nil
}

// entry reads up to a period. The item is nil for an entry that has no bytes.
func (p *parser) entry() (it *Item, m *Mistake) {
	word := p.peek()
	first := p.take()
	level, err := strconv.Atoi(word)
	switch {
	case word == ".":
		return nil, nil
	case word == "EXEC":
		return nil, p.tableDeclaration()
	case err != nil && refusals[word] != "":
		return nil, mistake(first.line, "%s is not supported; %s", word, refusals[word])
	case err != nil || level < 1 || level > deepestLevel && !slices.Contains([]int{renamesLevel, aloneLevel, constantLevel, conditionLevel}, level):
		return nil, mistake(first.line, "found %s where an entry's level number should be; a comment needs * in column 7", first.text)
	case level == aloneLevel:
		level = 1
	}
	it = &Item{Line: first.line, level: level}
	if !p.accept("FILLER") && p.atName() {
		it.Name = p.take().text
	}
	for !p.accept(".") {
		if m = p.clause(it); m != nil {
			return nil, m
		}
	}
	if level > deepestLevel {
		return nil, nil
	}
	return it, nil
}

// tableDeclaration passes over the SQL that Db2's DCLGEN puts above a record.
func (p *parser) tableDeclaration() *Mistake {
	line := p.line
	if p.accept("SQL") && p.accept("DECLARE") {
		for len(p.tokens) > 0 {
			if strings.HasSuffix(strings.ToUpper(p.take().text), "END-EXEC") {
				return nil
			}
		}
	}
	return mistake(line, "EXEC is not supported, but for SQL DECLARE up to END-EXEC; put what it includes in its place")
}
