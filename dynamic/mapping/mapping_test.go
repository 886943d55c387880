package mapping

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
)

var (
	inputLayout = record.Layout{
		{Name: "k", Type: record.Type{Kind: record.String}},
		{Name: "n", Type: record.Type{Kind: record.Decimal}},
		{Name: "pan", Type: record.Type{Kind: record.String, Sensitive: true}},
	}
	subflowTexts = map[string]string{
		"double": "{input: {x: decimal}, output: {twice: decimal}, steps: [map: {twice: x * 2}]}",
		"ratio":  "{input: {x: decimal}, output: {y: decimal, x: decimal}, vars: {top: {type: int, default: 6}}, steps: [set: {y: vars.top / x}]}",
		"outer":  "{input: {n: decimal}, output: {y: decimal}, steps: [{call: ratio, with: {x: n}}]}",
		"whole":  "{input: {n: int}, output: {n: int}, steps: [filter: n > 0]}",
		"nosy":   "{input: {n: decimal}, output: {k: string}, steps: [map: {k: k}]}",
		"wraps":  "{input: {n: decimal}, output: {k: string}, steps: [call: nosy]}",
		"short":  "{input: {n: decimal}, output: {n: date}}",
		"other":  "{input: {y: decimal}, output: {y: decimal}, vars: {top: {type: int, default: 7}}}",
		"placed": "{input: {n: decimal, k: string}, output: {first: decimal, second: string}, steps: [automap: position]}",
		"secret": "{input: {x: {type: int, sensitive: true}}, output: {y: {type: int, sensitive: true}}, steps: [map: {y: x}]}",
		"ping":   "{input: {n: decimal}, output: {n: decimal}, steps: [call: pong]}",
		"pong":   "{input: {n: decimal}, output: {n: decimal}, steps: [call: ping]}",
	}
)

// names is an Outside whose one query knows the keys a and dup.
type names struct {
	Outside
	fetches [][][]record.Value
}

func (n *names) Query(string, string, []string) (Query, error) { return n, nil }
func (n *names) Columns() []string                             { return []string{"name"} }

func (n *names) Fetch(_ context.Context, parameters [][]record.Value) (found [][][]record.Value, _ error) {
	n.fetches = append(n.fetches, parameters)
	for _, p := range parameters {
		found = append(found, slices.Repeat([][]record.Value{{record.NewString("Alpha")}}, map[string]int{"a": 1, "dup": 2}[p[0].Text()]))
	}
	return found, nil
}

func bind(t testing.TB, text string, outside Outside) (*Plan, error) {
	around := Surroundings{Subflows: Subflows{}, Outside: outside}
	for name, text := range subflowTexts {
		s := &Subflow{}
		var err error
		if s.Document, err = definition.Read(name+".yaml", []byte(text), s, nil); cmp.Or(err, s.Check()) != nil {
			t.Fatal(err, s.Check())
		}
		around.Subflows[name] = s
	}
	var d Definition
	if _, err := definition.Read("m.yaml", []byte(text), &d, nil); err != nil {
		return nil, err
	}
	if err := d.Check(); err != nil {
		return nil, err
	}
	return d.Bind(inputLayout, around)
}

// run takes rows like "a:1.5" through a plan, a few at a time, and returns its rows and faults as text.
func run(t testing.TB, plan *Plan, rows []string, atOnce int) (out []string, filtered int64, err error) {
	vars, err := plan.VarValues(runctx.Vars{})
	if err != nil {
		t.Fatal(err)
	}
	var w Workspace
	frame, room := new(runctx.Context).Frame(vars), &Room{Ctx: t.Context(), Dir: t.TempDir()}
	w.Use(&frame)
	emit := func(view record.View) error {
		for _, row := range view.Rows {
			text := strings.Trim(record.NewGroup(view.Row(row)[:len(plan.Output)]).String(), "[]")
			if action, message := plan.StampOf(view.Row(row)); plan.Actions != nil {
				text += " " + action.String() + map[bool]string{true: " " + message}[action == Error]
			}
			out = append(out, text)
		}
		return nil
	}
	push, finish := emit, func(view record.View) error { return emit(plan.Finish(&w, view)) }
	var progress *Progress
	if plan.InOrder() {
		progress = plan.Start(room)
		push = func(view record.View) error { return progress.Push(&w, view, finish) }
	}
	number := int64(0)
	for chunk := range slices.Chunk(rows, atOnce) {
		view := record.View{Batch: &record.Batch{Width: 3}}
		for i, row := range chunk {
			k, digits, _ := strings.Cut(row, ":")
			n, _ := record.ParseDecimal(digits)
			number++
			copy(view.Add(record.Origin{Line: number, Record: number}), []record.Value{record.NewString(k), n, record.NewString("pin")})
			view.Rows = append(view.Rows, int32(i))
		}
		if w.Release(); err == nil {
			err = push(plan.Apply(&w, view))
		}
	}
	if progress != nil && err == nil {
		err = progress.Flush(&w, finish)
	}
	for _, fault := range w.Faults {
		out = append(out, fault.Error())
	}
	room.Close()
	if left, _ := os.ReadDir(room.Dir); len(left) > 0 {
		t.Errorf("%v is left on disk", left)
	}
	return out, w.Filtered, err
}

func TestSteps(t *testing.T) {
	const kn = "map: {k: k, n: n}"
	for _, c := range []struct {
		steps, in, want string
		filtered        int64
	}{
		{"distinct: n, " + kn, "a:1.5 b:1.50 c:2 d: e:", "a, 1.5|c, 2|d, ", 2},
		{"distinct: [], " + kn, "a:1 a:2 a:1", "a, 1|a, 2", 1},
		{"distinct: [k, upper(k)], " + kn, "a:1 A:2 a:3", "a, 1|A, 2", 1},
		{"sort: n, " + kn, "a:10 b: c:-2.5 d:9 e:10.0 f:-11", "f, -11|c, -2.5|d, 9|a, 10|e, 10.0|b, ", 0},
		{"sort: [k desc, {by: n, order: asc}], map: {k: k, n: n, at: run.record}", "a:1 ab:3 ab:2 b:0", "b, 0, 4|ab, 2, 3|ab, 3, 2|a, 1, 1", 0},
		{`each: {of: 'filter(split(k, "-"), # != "")', as: part}, map: {part: part, n: n}`, "a-b:1 :2 c:3", "a, 1|b, 1|c, 3", 1},
		{`map: {items: "[{x: n}, {x: n + 1}]", k: k}, each: items, map: {x: items.x, k: k}`, "a:1 b:5", "1, a|2, a|5, b|6, b", 0},
		{`each: 1..3000, each: {of: 1..2, as: j}, aggregate: {fields: {rows: count(), total: sum(item * j * n)}}`, "a:1 b:2", "12000, 40513500", 0},
		{
			`aggregate: {by: k, fields: {rows: count(*), known: count(n), big: count(n > 1), s: sum(n), a: "round(avg(n), 2)", lo: min(n), hi: max(n), f: first(n), l: last(n)}}`,
			"b: a:1.10 b:2 a:2.25 b:1 c: b:", "b, 4, 2, 1, 3, 1.50, 1, 2, 2, 1|a, 2, 2, 2, 3.35, 1.68, 1.10, 2.25, 1.10, 2.25|c, 1, 0, 0, 0, , , , , ", 0,
		},
		{`aggregate: {fields: {rows: count(), top: "max(max(n) ?? 0, 7)"}}`, "", "0, 7", 0},
		{`aggregate: {by: k, fields: {r: 1 / sum(n)}}, sort: r`, "a:1 b:0 c:4", "c, 0.25|a, 1|line 2, field r:", 0},
		{"{lookup: {query: q, with: {id: k}}}, map: {name: name}", "a:1 b:1 dup:1 a:1", `Alpha|Alpha|line 2: the lookup finds no row for id = "b"|line 3: the lookup finds more than one row`, 0},
		{`{lookup: {query: q, with: {id: k}, missing: null}}, map: {name: 'name ?? "?"'}`, "a:1 b:1", "Alpha|?", 0},
		{"{lookup: {query: q, with: {id: pan}}}", "a:1", `line 1: the lookup finds no row for id = "***"`, 0},
		{"{call: double, with: {x: n + 1}}", "a:1", "4", 0},
		{"{call: secret, with: {x: n}}", "a:1.5", `line 1, field x: "***" is not a whole number`, 0},
		{"call: placed", "a:3", "3, a", 0},
		{"aggregate: {by: k, fields: {rows: count(), n: sum(n), total: sum(n), mean: total / rows}}", "a:1 b:5 a:2", "a, 2, 3, 3, 1.5|b, 1, 5, 5, 5", 0},
		{`map: {"": k}`, "a:1", "a", 0},
		{"call: outer", "a:3 b:0", "2|line 2, field y: ", 0},
		{"{call: ratio, with: {x: n}}", "a:3", "2, 3", 0},
		{"call: whole", "a:3.0 b:0 c:1.5", "3|line 3, field n: ", 1},
		{
			"call: whole, write_strategy: {rules: [{when: n > 5, action: delete}, {when: n > 3, action: error, message: big}, {when: n > 2, action: skip}], otherwise: upsert}",
			"a:9 b:4 c:3 d:1", "9 delete|4 error big|3 skip|1 upsert", 0,
		},
	} {
		plan, err := bind(t, "steps: ["+c.steps+"]", &names{})
		if err != nil {
			t.Errorf("%s: %v", c.steps, err)
			continue
		}
		for _, atOnce := range []int{1, 100} {
			got, filtered, err := run(t, plan, strings.Fields(c.in), atOnce)
			matches := slices.EqualFunc(got, strings.Split(c.want, "|"), func(got, want string) bool {
				return got == want || strings.HasPrefix(want, "line ") && strings.HasPrefix(got, want)
			})
			if err != nil || !matches || filtered != c.filtered {
				t.Errorf("%s gave %q, %d filtered, %v; want %s", c.steps, got, filtered, err, c.want)
			}
		}
	}
}

func TestMistakes(t *testing.T) {
	for steps, want := range map[string]string{
		"{map: {a: k}, filter: n > 1}":                       "a step is one of",
		"write_strategy: {otherwise: skip}, filter: n > 1":   "must be the last step",
		"write_strategy: {rules: [{when: n > 1}]}":           "needs `when`, a formula, and an `action`",
		"write_strategy: {otherwise: updat}":                 `did you mean "update"`,
		"each: k":                                            "needs a list, but k is of type string",
		"aggregate: {by: upper(k)}":                          "give upper(k) a name",
		"aggregate: {fields: {x: sum(n) + n}}":               "n differs among the records of a group",
		"aggregate: {fields: {x: count() + sum(k)}}":         "count() + sum(k)\n",
		"sort: [{by: n, order: up}]":                         `unknown order "up"`,
		"distinct: true":                                     "true is the same for every record",
		`sort: '"n"'`:                                        "is the same for every record",
		`map: {"": k}, automap: duplicate`:                   "has no name",
		"call: outer, call: other":                           "the var top has one default in subflow other and another elsewhere",
		"call: doubel":                                       `did you mean "double"`,
		"call: double":                                       "the input of subflow double: x: there is no such field; feed it in `with`",
		"{call: double, with: {x: k}}":                       "is declared as decimal, but what it gets is string",
		"{call: double, with: {x: n, y: n}}":                 `unknown input of subflow double "y"`,
		"call: wraps":                                        `in subflow wraps > nosy: nosy.yaml:1: steps.0.map.k: unknown name "k"`,
		"call: short":                                        "short.yaml:1: output.n: is declared as date",
		"call: ping":                                         "in a circle: ping > pong > ping",
		"call: whole, map: {k: k}":                           `unknown name "k"`,
		"{lookup: {query: q}}, {lookup: {query: q}}":         "has a field name already",
		"{lookup: {query: q, with: {id: k}, missing: skip}}": `unknown value "skip"`,
	} {
		if _, err := bind(t, "steps: ["+steps+"]", &names{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", steps, err, want)
		}
	}
}

func TestARunTimeErrorNamesTheChainOfCalls(t *testing.T) {
	plan, _ := bind(t, "steps: [call: outer]", nil)
	if got, _, _ := run(t, plan, []string{"a:0"}, 1); !strings.Contains(got[0], "(in subflow outer > ratio)") {
		t.Fatalf("got %q", got)
	}
}

func TestACallAddsNoStepOfItsOwn(t *testing.T) {
	if plan, err := bind(t, "steps: [{call: double, with: {x: n}}]", nil); err != nil || len(plan.before) != 1 {
		t.Fatalf("got %+v, %v", plan, err)
	}
}

func TestSensitivityGoesThroughEveryStep(t *testing.T) {
	plan, err := bind(t, "steps: [{call: double, with: {x: len(pan)}}, each: {of: '[twice]', as: i}, aggregate: {fields: {m: max(i), rows: count()}}]", nil)
	if err != nil || !plan.Output[0].Type.Sensitive || plan.Output[1].Type.Sensitive {
		t.Fatalf("got %+v, %v", plan, err)
	}
}

func TestALookupAsksOnceForEachKeyAndTogether(t *testing.T) {
	outside := &names{}
	plan, _ := bind(t, "steps: [lookup: {query: q, with: {id: k}, missing: null}]", outside)
	if _, _, err := run(t, plan, strings.Fields("a b a c b a d a"), 4); err != nil || fmt.Sprint(outside.fetches) != "[[[a] [b] [c]] [[d]]]" {
		t.Fatalf("fetched %v, %v", outside.fetches, err)
	}
}

func TestASortOnDiskIsStable(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]string, 30_000)
	for i := range rows {
		rows[i] = fmt.Sprintf("same long prefix %03d:%d", random.IntN(500), i)
	}
	plan, _ := bind(t, `{max_state: 64KiB, steps: [sort: k, sort: k desc, map: {row: "k + ':' + string(n)"}]}`, nil)
	got, _, err := run(t, plan, rows, 700)
	slices.SortStableFunc(rows, func(a, b string) int { return strings.Compare(b[:20], a[:20]) })
	if err != nil || !slices.Equal(got, rows) {
		t.Fatalf("%d rows, beginning %q, and %v", len(got), got[:min(3, len(got))], err)
	}
}

func TestStateHasALimit(t *testing.T) {
	rows := make([]string, 1000)
	for i := range rows {
		rows[i] = fmt.Sprint(i, ":1")
	}
	for _, step := range []string{"distinct: k", "aggregate: {by: k}", "aggregate: {fields: {x: 'max(repeat(k, 9000))'}}"} {
		plan, _ := bind(t, "{max_state: 10KiB, steps: ["+step+"]}", nil)
		_, _, err := run(t, plan, rows, 100)
		if fault, ok := errors.AsType[*record.Error](err); !ok || !fault.Limit || !strings.Contains(fault.Remedy, "max_state") {
			t.Errorf("%s gave %v", step, err)
		}
	}
}

func TestAnIdleSortLeavesItsRoomToTheOthers(t *testing.T) {
	plan, _ := bind(t, "{max_state: 1MiB, steps: [sort: k]}", nil)
	room, frame := &Room{Ctx: t.Context(), Dir: t.TempDir()}, new(runctx.Context).Frame(nil)
	defer room.Close()
	var w Workspace
	w.Use(&frame)
	origin := record.Origin{Line: 1, Record: 2, Byte: 3}
	view := record.View{Batch: &record.Batch{Width: 3}, Rows: []int32{0}}
	copy(view.Add(origin), []record.Value{{}, {}, record.NewString(strings.Repeat("x", 1000))})
	idle, busy := plan.Start(room), plan.Start(room)
	for _, progress := range slices.Concat(slices.Repeat([]*Progress{idle}, 1000), slices.Repeat([]*Progress{busy}, 5000)) {
		if err := progress.Push(&w, plan.Apply(&w, view), nil); err != nil {
			t.Fatal(err)
		}
	}
	// Each run needs a buffer when they are merged.
	if runs := len(busy.states[0].(*sorter).runs); runs > 6 {
		t.Errorf("5 MB made %d runs", runs)
	}
	given := 0
	err := idle.Flush(&w, func(out record.View) error {
		if given += len(out.Rows); out.Origins[0] != origin {
			t.Errorf("the origin became %#v", out.Origins[0])
		}
		return nil
	})
	if err != nil || given != 1000 {
		t.Errorf("got %d rows, %v", given, err)
	}
}

func TestAMisspeltVarDoesNotPassForItsDefault(t *testing.T) {
	plan, _ := bind(t, "{vars: {rate: {type: int, default: 1}}, steps: [map: {r: vars.rate}]}", nil)
	for given, misspelt := range map[string]bool{`{"rat": 5}`: true, `{"RATE": 5}`: true, `{"region": 5}`: false, `{"rat": 5, "rate": 6}`: false} {
		vars, _ := runctx.ParseVars(given)
		if _, err := plan.VarValues(vars); (err != nil) != misspelt {
			t.Errorf("%s gave %v", given, err)
		}
	}
}

func TestDistinctAgreesWithAMap(t *testing.T) {
	random, seen := rand.New(rand.NewPCG(3, 4)), map[string]bool{}
	var rows, want []string
	for range 50_000 {
		k, n := strings.Repeat("k", random.IntN(200)), random.IntN(100)-50
		row := fmt.Sprint(k, ":", n, []string{"", ".0", ".000"}[random.IntN(3)])
		if rows = append(rows, row); !seen[fmt.Sprint(k, n)] {
			seen[fmt.Sprint(k, n)], want = true, append(want, row)
		}
	}
	plan, _ := bind(t, `steps: [distinct: [k, n], map: {row: "k + ':' + string(n)"}]`, nil)
	if got, filtered, err := run(t, plan, rows, 777); err != nil || !slices.Equal(got, want) || int(filtered) != len(rows)-len(want) {
		t.Fatalf("kept %d and filtered %d, %v; want %d kept", len(got), filtered, err, len(want))
	}
}
