package formula

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/chute/chute/record"
)

// Summary compiles the formulas of an aggregate, in which count, sum, avg, min,
// max, first and last run over a group of records, leaving nulls out.
//
// Give each record's Arguments to Add. A formula's row is then the group's keys,
// followed by what AppendResults adds.
type Summary struct {
	Of Scope // the records'

	keys      int
	functions []string
	texts     []string
	arguments []*Formula
}

// everyRow stands for count with no argument, which the parser refuses. It is as long, so that carets stay in place.
const everyRow = "_rows"

var summaryFunctions = []string{everyRow, "count", "sum", "avg", "min", "max", "first", "last"}

// CheckSummarySyntax is CheckSyntax for a formula of a Summary.
func CheckSummarySyntax(source string) (err error) {
	defer catchMistake(&err)
	newCompiler(source, Scope{}).parseSummary()
	return nil
}

// Compile compiles a formula that sees the group's keys, and records only through the functions.
func (s *Summary) Compile(source string, keys record.Layout) (f *Formula, err error) {
	defer catchMistake(&err)
	c := newCompiler(source, Scope{Fields: keys, Context: s.Of.Context})
	c.summary, s.keys = s, len(keys)
	return c.formulaOf(c.compile(c.parseSummary())), nil
}

func (c *compiler) parseSummary() ast.Node {
	tokens, _ := lexer.Lex(file.NewSource(c.source)) // parsing reports its error
	characters := slices.Clone(c.characters)
	for i := 0; i+2 < len(tokens); i++ {
		star := tokens[i+2].Is(lexer.Operator, "*") && i+3 < len(tokens) && tokens[i+3].Is(lexer.Bracket, ")")
		if tokens[i].Is(lexer.Identifier, "count") && tokens[i+1].Is(lexer.Bracket, "(") && (star || tokens[i+2].Is(lexer.Bracket, ")")) {
			if copy(characters[tokens[i].From:], []rune(everyRow)); star {
				characters[tokens[i+2].From] = ' '
			}
		}
	}
	return newCompiler(string(characters), Scope{}).parse()
}

// summarised compiles a function over the group. With more arguments, as in max(a, b), it is the ordinary one.
func (c *compiler) summarised(function string, args []ast.Node) (term, bool) {
	s := c.summary
	if s == nil || !slices.Contains(summaryFunctions, function) || len(args) != 1 && function != everyRow {
		return term{}, false
	}
	own := c.within(s.Of)
	own.contextRead = map[string]bool{}
	argument, typ := constant(record.NewBool(true)), record.Type{Kind: record.Int}
	if argument.at = c.here; function != everyRow {
		wants := map[string]want{"sum": wantNumber, "avg": wantNumber, "min": wantOrdered, "max": wantOrdered}
		argument = own.narrow(own.compile(args[0]), cmp.Or(wants[function], wantAny), function)
	}
	switch function {
	case everyRow, "count":
		function = "count"
	case "sum", "avg":
		if typ.Sensitive = argument.typ.Sensitive; function == "avg" || argument.typ.Kind != record.Int {
			typ.Kind = record.Decimal
		}
	default:
		typ = argument.typ
	}
	at := s.keys + len(s.arguments)
	s.functions, s.arguments = append(s.functions, function), append(s.arguments, own.formulaOf(argument))
	s.texts = append(s.texts, fmt.Sprintf("%s(%s)", function, strings.Trim(argument.at.text(), "`")))
	c.dependsOn = theRecord
	return term{typ: typ, run: func(e *Env) record.Value { return e.Row[at] }}, true
}

// refuseUnsummarised explains a field that is named outside the functions.
func (c *compiler) refuseUnsummarised(name string) {
	if c.summary != nil && c.summary.Of.Fields.Index(name) >= 0 {
		c.here.refuse("%s differs among the records of a group; add it to `by`, or put it in sum(), min(), max(), first() or last()", name)
	}
}

// Arguments are the formulas to compute for each record.
func (s *Summary) Arguments() []*Formula { return s.arguments }
