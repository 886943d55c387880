package formula

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/expr-lang/expr/ast"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

// function is an entry of the table from which calls are checked and compiled,
// and from which the manual's list is made.
type function struct {
	// signature reads like "padLeft(text string, width int, pad? string) string".
	// Its types are the keys of parameterTypes, and ... marks one that repeats.
	// Where the result is not a kind's name, build works it out.
	signature       string
	about           string
	example, result string
	build           builder

	// shallow says that the function does not look inside items or fields. It is
	// not charged for their size, and a sensitive one does not taint its result.
	shallow bool
	// conceals says that the result is fit to show though the argument is not.
	conceals bool
}

// section is the functions under one heading of the manual.
type section struct {
	title     string
	functions []function
}

func sections() []section {
	return []section{
		{"Text", textFunctions},
		{"Patterns", patternFunctions},
		{"Numbers", numberFunctions},
		{"Bits", bitFunctions},
		{"Dates and times", dateFunctions},
		{"Lists", listFunctions},
		{"Lists, with predicates", predicateFunctions},
		{"Groups", groupFunctions},
		{"Conversions", conversionFunctions},
	}
}

var parameterTypes = map[string]want{
	"string": wantString, "number": wantNumber, "int": wantInt, "list": wantList, "group": wantGroup,
	"date": wantDay, "time": wantClock, "timestamp": wantInstant, "date/time": wantMoment,
	"scalar": wantScalar, "string/list": wantSequence, "string/list/group": wantLength, "any": wantAny,
	"predicate": {},
}

// callable is a function with its signature taken apart.
type callable struct {
	function
	parameters []want
	required   int
	repeats    bool
	returns    record.Kind
}

var callables = sync.OnceValue(func() map[string]*callable {
	all := map[string]*callable{}
	for _, section := range sections() {
		for _, f := range section.functions {
			name, rest, _ := strings.Cut(f.signature, "(")
			parameters, result, _ := strings.Cut(rest, ") ")
			entry := &callable{function: f, repeats: strings.Contains(parameters, "...")}
			entry.returns, _ = record.KindNamed(result)
			for parameter := range strings.SplitSeq(parameters, ", ") {
				words := strings.Fields(parameter)
				entry.parameters = append(entry.parameters, parameterTypes[strings.Trim(words[len(words)-1], ".?")])
				if !strings.Contains(parameter, "?") {
					entry.required++
				}
			}
			all[name] = entry
		}
	}
	return all
})

// alternatives says what to use for the functions of expr that formulas lack,
// and for those that people bring from elsewhere.
var alternatives = map[string]string{
	"now":       "a file must give the same result whenever it is run, so use run.started or file.modified",
	"today":     "a file must give the same result whenever it is run, so use date(run.started)",
	"float":     "numbers are exact, so use decimal()",
	"log2":      "its result would not be exact",
	"duration":  "use addDays, addHours, addMinutes or addSeconds, and daysBetween or secondsBetween",
	"timezone":  `use inZone(timestamp, "Europe/Zurich")`,
	"fromJSON":  "a formula's types must be known when it is loaded, so read JSON with a schema",
	"fromPairs": "a group's fields must be known when it is loaded, so write {a: 1}, or search the pairs with find",
	"groupBy":   "a group's fields must be known when it is loaded, so map over uniq(keys) and filter for each",
	"substring": "slice the text, as in name[0:4]",
	"substr":    "slice the text, as in name[0:4]",
	"left":      "slice the text, as in name[:4]",
	"right":     "slice the text, as in name[-4:]",
	"length":    "use len",
	"avg":       "use mean",
	"pow":       "write a ** b",
	"coalesce":  "write a ?? b",
	"parseDate": `use date(text, "%d/%m/%Y")`,
}

// callee is the name of the function that a node calls.
func (c *compiler) callee(node *ast.CallNode) string {
	if name, ok := node.Callee.(*ast.IdentifierNode); ok {
		return name.Value
	}
	method := strings.ToLower(string(c.characters[c.here.from:c.here.to]))
	if c.functions[method] == nil {
		method = "upper"
	}
	panic(&mistake{"values have no methods; call a function, as in " + method + "(x) or x | " + method + "()", c.here})
}

func (c *compiler) function(name string, args []ast.Node) term {
	if total, ok := c.summarised(name, args); ok {
		return total
	}
	f := c.functions[name]
	switch {
	case f == nil && alternatives[name] != "":
		c.here.refuse("formulas have no %s(); %s", name, alternatives[name])
	case f == nil:
		c.here.refuse("%v", definition.Unknown("function", name, slices.Sorted(maps.Keys(c.functions))))
	case len(args) < f.required:
		c.here.refuse("too few arguments; it is %s, as in %s", f.signature, f.example)
	case len(args) > len(f.parameters) && !f.repeats:
		c.here.refuse("too many arguments; it is %s, as in %s", f.signature, f.example)
	}
	if total, ok := c.runningTotal(name, args); ok {
		return total
	}
	call := &call{compiler: c, name: name, result: record.Type{Kind: f.returns}}
	for i, node := range args {
		if predicate, ok := node.(*ast.PredicateNode); ok {
			call.predicate = predicate.Node
			continue
		}
		arg := c.narrow(c.compile(node), f.parameters[min(i, len(f.parameters)-1)], name)
		if !f.conceals && (arg.typ.Sensitive || !f.shallow && arg.typ.HoldsSensitive()) {
			call.result.Sensitive = true
		}
		call.args = append(call.args, arg)
	}
	if f.returns == record.String {
		call.result.Mark = markAfter(call.args)
	}
	if !f.shallow {
		call.reading()
	}
	return f.build(call)
}
