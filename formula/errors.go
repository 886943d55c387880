package formula

import (
	"fmt"
	"strings"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
	"github.com/rivo/uniseg"

	"github.com/chute/chute/record"
)

// site is a part of a formula. Its positions count characters, as expr's do.
type site struct {
	source   string
	from, to int // may leave out brackets at either end
	caret    int // its operator or name
}

// text is the part as it was written, on one line and fit for a message.
func (s *site) text() string {
	from, to := s.from, s.to
	tokens, _ := lexer.Lex(file.NewSource(s.source)) // it has been parsed
	var open []int
	for i, token := range tokens {
		if token.To == s.to && token.Is(lexer.Identifier) && tokens[i+1].Is(lexer.Bracket, "(") {
			to = tokens[i+1].To // a call with nothing in its brackets
		}
		switch {
		case token.Is(lexer.Operator, "let") && tokens[i+1].From == from:
			from = token.From
		case token.Is(lexer.Bracket, "(", "[", "{"):
			open = append(open, token.From)
		case token.Is(lexer.Bracket):
			start := open[len(open)-1]
			open = open[:len(open)-1]
			if inside := func(at int) bool { return from <= at && at < to }; inside(start) || inside(token.From) {
				from, to = min(from, start), max(to, token.To)
			}
		}
	}
	part := strings.Split(string([]rune(s.source)[from:to]), "\n")
	for i, line := range part {
		part[i] = strings.TrimSpace(line)
	}
	return "`" + record.Show(strings.Join(part, " "), false) + "`"
}

// mistake is something wrong with a formula itself. The compiler panics with
// it, and compile recovers.
type mistake struct {
	message string
	at      *site
}

// refuse ends the compilation with a message that points at s.
func (s *site) refuse(format string, args ...any) {
	panic(&mistake{fmt.Sprintf(format, args...), s})
}

func (m *mistake) Error() string {
	source := []rune(record.MaskCards(strings.TrimRight(m.at.source, " \t\r\n")))
	if len(source) == 0 {
		return m.message
	}
	before := string(source[:min(m.at.caret, len(source))])
	caretLine := strings.Count(before, "\n")
	show := func(line string) string {
		return record.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\r"), "\t", " "))
	}
	lines := []string{record.Safe(m.message)}
	for i, line := range strings.Split(string(source), "\n") {
		lines = append(lines, "    "+show(line))
		if i == caretLine {
			column := uniseg.StringWidth(show(before[strings.LastIndexByte(before, '\n')+1:]))
			lines = append(lines, "    "+strings.Repeat(" ", column)+"^")
		}
	}
	return strings.Join(lines, "\n")
}

// fault is why an operation has no result for the values that it was given.
type fault struct {
	value   record.Value // the one at fault, if any
	problem string       // reads on from the value
	detail  string       // may quote the value, so is left out if that is sensitive
	remedy  string
}

var overBudget = &fault{
	problem: "too much work or memory for one record",
	remedy:  "use shorter ranges, lists and text, or fewer predicates inside one another",
}

// failure is a fault and the part of the formula that had it.
type failure struct {
	*fault
	at        *site
	sensitive bool
}

// fail ends the evaluation, and returns the null with which it runs out.
func (e *Env) fail(f *fault, at *site, sensitive bool) record.Value {
	if e.spent <= budget {
		e.failure, e.spent = &failure{f, at, sensitive}, budget+1
	}
	return null
}

// takeFailure says why the evaluation of the given part ended early.
func (e *Env) takeFailure(whole *site) *failure {
	f := e.failure
	if e.failure = nil; f == nil {
		return &failure{fault: overBudget, at: whole}
	}
	return f
}

func (f *failure) report() *record.Error {
	problem := f.problem
	if f.detail != "" && !f.sensitive {
		problem += " (" + record.SafeData(f.detail) + ")"
	}
	text := f.value.String()
	if text == "" && !f.value.IsNull() {
		problem = "empty text " + problem
	}
	return &record.Error{Value: record.Show(text, f.sensitive), Problem: problem + ", in " + f.at.text(), Remedy: f.remedy}
}

// refuseIf ends the compilation if a constant argument has a fault.
func (c *compiler) refuseIf(f *fault, arg term) {
	if f != nil {
		arg.at.refuse("%v", (&failure{fault: f, at: c.here}).report())
	}
}
