package formula

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/expr-lang/expr/parser/utils"

	"github.com/chute/chute/record"
)

const maxSource = 64 << 10

func (c *compiler) parse() ast.Node {
	switch nowhere := new(site); {
	case strings.TrimSpace(c.source) == "":
		nowhere.refuse(`the formula is empty; write a field's name or a value, such as nil for none or "" for empty text%s`, inYAML(""))
	case len(c.source) > maxSource:
		nowhere.refuse("the formula is longer than %d KiB; split it over several steps", maxSource>>10)
	case !utf8.ValidString(c.source):
		nowhere.refuse("the formula is not UTF-8; save its file as UTF-8")
	}
	tree, err := parser.Parse(c.source)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		c.refuseSyntax(syntax)
	}
	c.refuseUnquoted()
	return tree.Node
}

var (
	bareDate = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})\b`)
	bareCode = regexp.MustCompile(`^0\d+\b`)
)

// refuseUnquoted finds a date or a code that would pass for arithmetic or a smaller number.
func (c *compiler) refuseUnquoted() {
	const longest = 40
	tokens, _ := lexer.Lex(file.NewSource(c.source)) // it has been parsed
	for _, token := range tokens {
		if token.Kind != lexer.Number {
			continue
		}
		at, text := &site{source: c.source, caret: token.From}, string(c.characters[token.From:min(token.From+longest, len(c.characters))])
		if date := bareDate.FindString(text); date != "" {
			at.refuse(`%s would be arithmetic; write a date as date("2026-03-14"), or else put spaces around the operators`, date)
		}
		if code := bareCode.FindString(text); code != "" {
			at.refuse(`%s would lose its zeros; leave them out, or if it is text, put it in quotes%s`, code, inYAML(code))
		}
	}
}

// inYAML is for a formula that is only some text, whose quotes YAML takes for its own.
func inYAML(text string) string { return fmt.Sprintf(` (alone in YAML, '"%s"')`, text) }

var unexpectedToken = regexp.MustCompile(`^unexpected token \w+\((".*")\)$`)

// refuseSyntax puts the parser's complaint in the words of a formula's author.
func (c *compiler) refuseSyntax(err *file.Error) {
	at, problem := &site{source: c.source, caret: err.From}, err.Message
	remedy := "look for a missing operator, comma, quote or bracket"
	has := func(part string) bool { return strings.Contains(problem, part) }
	switch token := unexpectedToken.FindStringSubmatch(problem); {
	case token != nil:
		word, _ := strconv.Unquote(token[1])
		problem = "unexpected " + token[1]
		if advice, ok := foreignWords[word]; ok {
			remedy = advice
		}
	case has("token EOF"), has("unexpected end"):
		at.caret, problem = len(c.characters), "the formula ends too soon"
		remedy = "look for a missing value, bracket, `: otherwise` or `else`"
	case has("unrecognized character"):
		remedy = `text goes between straight quotes, as in "a"`
	case has("escape"):
		remedy = "double the backslash, or put the text between backticks"
	case has("literal not terminated"):
		problem, remedy = "the text has no closing quote", "add one"
	case has("integer literal") && has("range"):
		at.caret = c.numberBefore(err.From)
		problem, remedy = "the number is too large for an int", "end it with .0 to make it a decimal"
	case has("exceeds maximum"):
		problem, remedy = "the formula is too large", "split it over several steps"
	case has("expected at least"):
		problem, remedy = "the function needs a list and a predicate", "write them as in filter(list, # > 0)"
	case has("cannot be mixed"):
		problem, remedy = "?? is mixed with another operator", "put brackets around one of them, as in (a ?? 0) + b"
	}
	at.refuse("%s; %s%s", problem, remedy, c.oddNameAdvice())
}

// numberBefore finds the start of a number, of which the parser blames the next token.
func (c *compiler) numberBefore(next int) int {
	before := strings.TrimRight(string(c.characters[:min(next, len(c.characters))]), " \t\r\n")
	return utf8.RuneCountInString(strings.TrimRight(before, "0123456789_"))
}

// foreignWords are from other languages, or operators that look like functions.
var foreignWords = map[string]string{
	"=":          "compare with ==",
	"&":          "join conditions with && and text with +",
	",":          "a list is written [a, b], and a number 1000.50",
	">":          "the comparisons are ==, !=, <, <=, > and >=",
	"AND":        "write and",
	"OR":         "write or",
	"NOT":        "write not",
	"IN":         "write in",
	"is":         "write == nil or != nil",
	"like":       "use contains, startsWith, endsWith or matches",
	"then":       "write test ? a : b, or if test { a } else { b }",
	"null":       "write nil",
	"NULL":       "write nil",
	"None":       "write nil",
	"True":       "write true",
	"TRUE":       "write true",
	"False":      "write false",
	"FALSE":      "write false",
	"#":          "# stands for an item only inside a predicate, as in filter(list, # > 0)",
	"contains":   `it goes between two values, as in name contains "x"`,
	"startsWith": `it goes between two values, as in name startsWith "x"`,
	"endsWith":   `it goes between two values, as in name endsWith "x"`,
	"matches":    `it goes between two values, as in name matches "^x"`,
}

// oddNameAdvice says how to write a field that the formula seems to mention,
// if its name is not an identifier.
func (c *compiler) oddNameAdvice() string {
	for _, name := range c.scope.Fields.Names() {
		if name != "" && !utils.IsValidIdentifier(name) && strings.Contains(c.source, name) && !strings.Contains(c.source, strconv.Quote(name)) {
			return fmt.Sprintf("; the field %s is written $env[%q]", name, name)
		}
	}
	return ""
}

// decimalLiteral reads a number again from the source, as the tree has only a float.
func (c *compiler) decimalLiteral(node *ast.FloatNode) term {
	written := string(c.characters[node.Location().From:node.Location().To])
	v, err := record.ParseScientific(strings.ReplaceAll(written, "_", ""))
	if err != nil {
		c.here.refuse("%v; write a decimal of up to 38 digits", err)
	}
	return constant(v)
}
