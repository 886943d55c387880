package formula

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/builtin"

	"github.com/chute/chute/record"
)

// grammar has the ways to write each sort of formula, where <sort> stands for
// another. Those of a sort that has "leaf " before its name end the recursion.
type grammar map[string][]string

var hole = regexp.MustCompile(`<[a-z]+>`)

func (g grammar) write(random *rand.Rand, sort string, depth int) string {
	ways := g[sort]
	if ways == nil || depth <= 0 || random.IntN(6) == 0 {
		ways = g["leaf "+sort]
	}
	return hole.ReplaceAllStringFunc(ways[random.IntN(len(ways))], func(name string) string {
		return g.write(random, strings.Trim(name, "<>"), depth-1)
	})
}

// shared is where expr and chute mean the same: small ints, ASCII, and no nil.
var shared = grammar{
	"leaf int":   {"0", "1", "2", "3", "7", "i", "j", "(-2)"},
	"leaf count": {"0", "1", "2", "5"},
	"leaf text":  {`""`, `"a"`, `","`, `"ab"`, `" A,b "`, "s", "u"},
	"leaf bool":  {"true", "false", "b"},
	"leaf ints":  {"l", "[3, 1, 2]", "(1..4)"},
	"leaf texts": {`["a", "b"]`, `split(s, ",")`},
	"leaf test":  {"# > <int>", "# % 2 == 0", "# in <ints>", "<bool>"},
	"leaf order": {`"asc"`, `"desc"`},
	"int": {
		"(<int> + <int>)", "(<int> - <int> * <int>)", "(<int> % 3)", "(-<int>)", "abs(<int>)", "(<bool> ? <int> : <int>)",
		"(if <bool> { <int> } else { <int> })", "len(<text>)", "len(<ints>)", "indexOf(<text>, <text>)", "lastIndexOf(<text>, <text>)",
		"max(<int>, <int>)", "min(<int>, <ints>, 9)", "sum(<ints>)", "sum(<ints>, # * <int>)", "count(<ints>, <test>)",
		"(find(<ints>, <test>) ?? 99)", "(findLast(<ints>, <test>) ?? 99)", "(findIndex(<ints>, <test>) ?? 99)", "(findLastIndex(<ints>, <test>) ?? 99)",
		"(first(<ints>) ?? 99)", "(last(<ints>) ?? 99)", "(get(<ints>, <int>) ?? 99)", "reduce(<ints>, #acc - # * #index, <int>)",
		"int(string(<int>))", "bitxor(<int>, bitand(<int>, bitnot(<int>)))", "bitshl(<int>, <count>)", "{a: <int>, b: <text>}.a",
	},
	"text": {
		"(<text> + <text>)", "upper(<text>)", "lower(<text>)", "trim(<text>)", "trim(<text>, <text>)", "trimPrefix(<text>, <text>)",
		"trimSuffix(<text>, <text>)", "replace(<text>, <text>, <text>)", "replace(<text>, <text>, <text>, <int>)", "repeat(<text>, <count>)",
		"(<text>)[<int>:<int>]", "(<text>)[:<int>]", "join(<texts>, <text>)", "string(<int>)", "string(<bool>)", "toBase64(<text>)",
		"fromBase64(toBase64(<text>))", "(<text> | upper())",
	},
	"bool": {
		"(<int> < <int>)", "(<int> <= <int> < <int>)", "(<int> == <int>)", "(<text> >= <text>)", "(<text> != <text>)", "(not <bool>)",
		"(<bool> and <bool> or <bool>)", "(<bool> ?: <bool>)", "(<int> in <ints>)", "(<text> not in <texts>)", "(<text> contains <text>)",
		"(<text> startsWith <text>)", "(<text> not endsWith <text>)", `(<text> matches "^a|b.$")`, "hasPrefix(<text>, <text>)",
		"all(<ints>, <test>)", "any(<ints>, <test>)", "one(<ints>, <test>)", "none(<ints>, <test>)", "(<int> / 4 > <int> * 0.5)",
	},
	"ints": {
		"[<int>, <int>]", "(<int> % 5..<int> % 7)", "filter(<ints>, <test>)", "map(<ints>, # * <int> + #index)", "(<ints>)[<int>:]",
		"concat(<ints>, <ints>)", "reverse(<ints>)", "sort(<ints>, <order>)", "sortBy(<ints>, -#, <order>)", "uniq(<ints>)",
		"take(<ints>, <count>)", "flatten([<ints>, [<ints>]])", "map(<texts>, len(#))",
	},
	"texts": {"split(<text>, <text>)", "splitAfter(<text>, <text>)", "split(<text>, <text>, <int>)", "splitAfter(<text>, <text>, <int>)", "sort(<texts>)", "[<text>]"},
}

func TestAgreesWithExpr(t *testing.T) {
	theirs := map[string]any{"i": 5, "j": -3, "s": "a,b,,a", "u": "Ab ab", "b": true, "l": []any{4, 4, -1, 0}}
	var scope Scope
	env := &Env{Arena: new(record.Arena)}
	for _, name := range slices.Sorted(maps.Keys(theirs)) {
		v := valueOf(theirs[name])
		typ := of(v.Kind())
		if typ.Kind == record.List {
			typ = record.ListOf(of(record.Int))
		}
		scope.Fields, env.Row = append(scope.Fields, record.Field{Name: name, Type: typ}), append(env.Row, v)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 8000 {
		source := shared.write(random, []string{"int", "text", "bool", "ints", "texts"}[i%5], 3)
		want, err := expr.Eval(source, theirs)
		if err != nil {
			t.Fatalf("expr refuses %s: %v", source, err)
		}
		f, err := Compile(source, scope)
		if err != nil {
			t.Fatal(err)
		}
		env.Arena.Reset()
		if got, err := f.Eval(env); err != nil || !record.Equal(got, valueOf(want)) {
			t.Fatalf("%s = %s, %v; expr has %#v", source, written(got, f.Type()), err, want)
		}
	}
}

func valueOf(x any) record.Value {
	switch x := x.(type) {
	case int:
		return record.NewInt(int64(x))
	case bool:
		return record.NewBool(x)
	case string:
		return text(x)
	}
	var items []record.Value
	for _, item := range reflect.ValueOf(x).Seq2() {
		items = append(items, valueOf(item.Interface()))
	}
	return list(items...)
}

func TestEveryFunctionOfExprIsSupportedOrExplained(t *testing.T) {
	for _, name := range builtin.Names {
		if (callables()[name] == nil) == (alternatives[name] == "") {
			t.Errorf("%s must be in the table of functions or among the alternatives", name)
		}
	}
}

// Random text seldom parses. These formulas all do, and mix every operation with every type.
func TestAnyMixtureHoldsUp(t *testing.T) {
	scope, _ := fixture()
	g := grammar{
		"leaf x": {"nil", "[]", "{}", "[nil]", "0", "1", "-1", "2.5", `"a"`, `"%Y"`, `"UTC"`, `"desc"`, `"2026-01-31"`, "file", "[lines]", "[password, 1]"},
		"leaf p": {"#", "#index", "#acc", ".price", ".pin", "# == <x>", "#acc + #", "[#]", "<x>"},
		"x":      {"(-<x>)", "(not <x>)", "(<x> ? <x> : <x>)", "(<x> ?: <x>)", "(<x>)[<x>]", "(<x>)[<x>:<x>]", "(<x>).name", "[<x>, <x>]", "{name: <x>}", "(let name = <x>; <x>)"},
	}
	for _, name := range scope.Fields.Names() {
		g["leaf x"] = append(g["leaf x"], "$env["+strconv.Quote(name)+"]")
	}
	for operator := range strings.FieldsSeq("+ - * / % ** .. == < in ?? and or matches contains") {
		g["x"] = append(g["x"], "(<x> "+operator+" <x>)")
	}
	for _, name := range slices.Sorted(maps.Keys(callables())) {
		entry := callables()[name]
		for count := entry.required; count <= len(entry.parameters) || entry.repeats && count <= 2; count++ {
			args := slices.Repeat([]string{"<x>"}, count)
			if count > 1 && strings.Contains(entry.signature, "predicate") {
				args[1] = "<p>"
			}
			g["x"] = append(g["x"], fmt.Sprintf("%s(%s)", name, strings.Join(args, ", ")))
		}
	}
	random, compiled := rand.New(rand.NewPCG(3, 4)), 0
	const tries = 60_000
	for i := range tries {
		if holdsUp(t, g.write(random, "x", 1+i%2)) {
			compiled++
		}
	}
	if compiled < tries/10 {
		t.Errorf("only %d of %d formulas compiled, which tests too little", compiled, tries)
	}
}

func TestNumbersAreFoundAsBySearchingTheList(t *testing.T) {
	scope, env := fixture()
	g := grammar{
		"leaf n":     {"0", "1", "-1", "2.0", "2.50", "2.5", "12", "19.990", "5812", "5812.00", "9223372036854775807", "9223372036854775808.0", "0.000", "nil"},
		"leaf x":     {"amount", "mcc", "zero", "most", "heldAsInt", "noInt", "noDecimal", "anyInt", "anyText", "anyNull", "(zero + <n>)", "(heldAsInt + 1)", "<n>"},
		"leaf bound": {"0", "-1", "2.0", "2.5", "12", "5812", "mcc", "amount", "noInt", "anyInt", "nil"},
		"leaf list":  {"[]", "[<n>]", "[<n>, <n>, <n>, <n>]", "[<n>, 'a']", "(<bound>..<bound>)"},
	}
	outcome := func(source string) string {
		f, err := Compile(source, scope)
		if err != nil {
			return "an error"
		}
		env.Arena.Reset()
		v, err := f.Eval(env)
		if err != nil {
			return "an error"
		}
		return v.String()
	}
	random, seen := rand.New(rand.NewPCG(5, 6)), map[string]int{}
	for range 4000 {
		x, list := g.write(random, "x", 0), g.write(random, "list", 0)
		got, want := outcome(x+" in "+list), outcome(x+" in (yes ? "+list+" : nil)")
		if seen[want]++; got != want {
			t.Fatalf("%s in %s is %s, want %s", x, list, got, want)
		}
	}
	if min(seen["true"], seen["false"]) < 200 {
		t.Errorf("the outcomes were %v, which tests too little", seen)
	}
}

func TestPatternsAgreeWithRegexp(t *testing.T) {
	g := grammar{
		"leaf p": {"a", "b", "ab", "é", "A", " & ", "[ab]", "[aA]", ".", "^", "$", `\b`, ""},
		"p":      {"<p><p>", "<p><p><p>", "(<p>)", "(?:<p>|<p>)", "(?:<p>)+", "(?:<p>)*", "(?:<p>)?", "(?:<p>){0,2}", "(?i:<p>)"},
		"leaf t": {"a", "b", "A", "B", "é", "É", " & ", ""},
		"t":      {"<t><t>"},
	}
	scope := Scope{Fields: record.Layout{{Name: "t", Type: of(record.String)}}}
	random := rand.New(rand.NewPCG(7, 8))
	for range 1500 {
		source := g.write(random, "p", 3)
		plain := regexp.MustCompile(source)
		f := must(Compile(fmt.Sprintf(`let p = %q; [t matches p, extract(t, "(" + p + ")") != nil, len(extractAll(t, p)), replaceRegex(t, p, "_")]`, source), scope))
		for range 10 {
			s := g.write(random, "t", 3)
			found := record.NewBool(plain.MatchString(s))
			want := list(found, found, record.NewInt(int64(len(plain.FindAllString(s, -1)))), text(plain.ReplaceAllString(s, "_")))
			if got, err := f.Eval(&Env{Row: []record.Value{text(s)}, Arena: new(record.Arena)}); err != nil || !record.Equal(got, want) {
				t.Fatalf("%s on %q gives %s, %v; want %s", source, s, got, err, want)
			}
		}
	}
}
