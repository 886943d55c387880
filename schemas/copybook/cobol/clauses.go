package cobol

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var usages = map[string]Usage{
	"DISPLAY": Display, "PACKED-DECIMAL": Packed, "COMP-3": Packed, "BINARY": Binary, "COMP": Binary, "COMP-0": Binary,
	"COMP-4": Binary, "COMP-5": Native, "COMP-1": Float, "COMP-2": Double,
}

func abbreviated(word string) string { return strings.Replace(word, "COMPUTATIONAL", "COMP", 1) }

// refusals has what to do about each word that would move bytes in a way that is not supported.
var refusals = func() map[string]string {
	all := map[string]string{}
	for words, remedy := range map[string]string{
		"COPY":              "put the text of that copybook in its place",
		"REPLACE REPLACING": "make the replacements in the copybook itself",
		"FD SD $SET IDENTIFICATION DATA WORKING-STORAGE LINKAGE": "keep only the entries of the record",
		"TYPEDEF TYPE SAME LIKE DYNAMIC UNBOUNDED":               "write out the item's own picture and size",
		"NATIONAL DISPLAY-1 UTF-8 GROUP-USAGE":                   remedyWideText,
		"INDEX POINTER POINTER-32 PROCEDURE-POINTER FUNCTION-POINTER PROGRAM-POINTER OBJECT": "an address means nothing in a file, " +
			"so make it FILLER PIC X(4) or X(8), as its compiler has it",
		"COMP-6 COMP-X COMP-N BINARY-CHAR BINARY-SHORT BINARY-LONG BINARY-DOUBLE FLOAT-SHORT FLOAT-LONG BIT": "its size depends on " +
			"the compiler, so write the COMP, COMP-1, COMP-2, COMP-3 or COMP-5 item that has the same bytes, or FILLER",
	} {
		for word := range strings.FieldsSeq(words) {
			all[word] = remedy
		}
	}
	return all
}()

const remedyWideText = "text of more than one byte a character can't be read, so make it FILLER PIC X of the same bytes"

var clauseWords = strings.Fields("PIC PICTURE USAGE REDEFINES OCCURS DEPENDING ASCENDING DESCENDING INDEXED VALUE VALUES " +
	"SIGN LEADING TRAILING SEPARATE SYNC SYNCHRONIZED SYNCHRONISED JUST JUSTIFIED BLANK RENAMES")

// isKeyword reports whether a word begins a clause, and so is no name. Other reserved words, such as COUNT, can be.
func isKeyword(word string) bool {
	word = abbreviated(word)
	return usages[word] != 0 || slices.Contains(clauseWords, word) || strings.HasPrefix(word, "COMP-") && refusals[word] != ""
}

func (p *parser) clause(it *Item) (m *Mistake) {
	if p.accept("USAGE") {
		p.accept("IS")
	}
	word := abbreviated(p.peek())
	switch taken := p.take(); word {
	case "PIC", "PICTURE":
		if it.Picture.Size > 0 {
			return it.Mistake("has two pictures; remove one")
		}
		p.accept("IS")
		var problem string
		text := p.take().text
		if it.Picture, problem = parsePicture(strings.ToUpper(text), p.options); problem != "" {
			return mistake(p.line, "the picture %s of %s %s", text, it, problem)
		}
	case "REDEFINES":
		if !p.atName() {
			return it.Mistake("needs a name after REDEFINES")
		}
		it.redefined = p.take().text
	case "OCCURS":
		return p.occurs(it)
	case "DEPENDING":
		p.accept("ON")
		if it.depending = p.qualifiedName(); it.depending == nil || it.Occurs == 0 {
			return it.Mistake("needs OCCURS before DEPENDING ON, and a name after it")
		}
	case "ASCENDING", "DESCENDING", "INDEXED":
		p.accept("KEY", "BY")
		for p.accept("IS"); p.qualifiedName() != nil; {
			continue
		}
	case "RENAMES":
		if p.qualifiedName(); p.accept("THRU", "THROUGH") {
			p.qualifiedName()
		}
	case "VALUE", "VALUES":
		p.values()
	case "SIGN", "LEADING", "TRAILING":
		return p.sign(it, word)
	case "SYNC", "SYNCHRONIZED", "SYNCHRONISED":
		p.accept("LEFT", "RIGHT")
		it.synchronized = true
	case "JUST", "JUSTIFIED":
		p.accept("RIGHT")
		it.Justified = true
	case "BLANK":
		p.accept("WHEN")
		if it.BlankWhenZero = p.accept("ZERO", "ZEROS", "ZEROES"); !it.BlankWhenZero {
			return it.Mistake("needs WHEN ZERO after BLANK")
		}
	case "DATE": // DATE FORMAT only says which century a compiler should assume
		if !p.accept("FORMAT") {
			return unknownClause(it, taken)
		}
		p.accept("IS")
		p.take()
	case "IS", "EXTERNAL", "GLOBAL", "VOLATILE":
	default:
		if usages[word] == 0 {
			return unknownClause(it, taken)
		} else if it.Usage != 0 {
			return it.Mistake("has two usages; remove one")
		}
		it.Usage = usages[word]
	}
	return nil
}

func unknownClause(it *Item, t token) *Mistake {
	word := abbreviated(strings.ToUpper(t.text))
	if remedy := refusals[word]; remedy != "" {
		return mistake(t.line, "%s in the entry of %s is not supported; %s", word, it, remedy)
	}
	return mistake(t.line, "found %s in the entry of %s, where a clause or a period should be; "+
		"look for a missing period, or a line outside columns 8 to 72", t.text, it)
}

func (p *parser) occurs(it *Item) *Mistake {
	least, err := strconv.Atoi(p.take().text)
	most, ranged := least, p.accept("TO")
	if ranged && err == nil {
		most, err = strconv.Atoi(p.take().text)
	}
	if err != nil || least < 0 || most < max(least, 1) || most > p.options.MaxSize || it.Occurs > 0 {
		return it.Mistake("needs one OCCURS, with a number from 1 to %d", p.options.MaxSize)
	}
	p.accept("TIMES")
	if it.Occurs = most; ranged && p.peek() != "DEPENDING" {
		return it.Mistake("needs DEPENDING ON after OCCURS %d TO %d", least, most)
	}
	return nil
}

var constant = regexp.MustCompile(`^([-+]?[\d.,]+(E[-+]?\d+)?|IS|ARE|ALL|THRU|THROUGH|WHEN|SET|TO|FALSE|` +
	`ZERO|ZEROE?S|(SPACE|HIGH-VALUE|LOW-VALUE|QUOTE|NULL)S?)$`)

// values passes over a VALUE clause, which moves no bytes.
func (p *parser) values() {
	for p.peek() != "." && (p.tokens[0].literal || constant.MatchString(p.peek())) {
		if p.startsEntry() {
			return
		}
		p.take()
	}
}

// startsEntry tells a level number from a value, so that a missing period can't swallow an item.
func (p *parser) startsEntry() bool {
	_, err := strconv.Atoi(p.peek())
	if err != nil || len(p.peek()) > 2 || p.tokens[0].line == p.line || len(p.tokens) < 2 {
		return false
	}
	next := strings.ToUpper(p.tokens[1].text)
	return dataName.MatchString(next) && !constant.MatchString(next)
}

func (p *parser) sign(it *Item, word string) *Mistake {
	if word == "SIGN" {
		p.accept("IS")
		if word = p.peek(); !p.accept("LEADING", "TRAILING") {
			return it.Mistake("needs LEADING or TRAILING after SIGN")
		}
	}
	if it.hasSign, it.Sign = true, (Sign{Leading: word == "LEADING", Separate: p.accept("SEPARATE")}); it.Sign.Separate {
		p.accept("CHARACTER")
	}
	return nil
}
