package formula

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/chute/chute/record"
)

func TestTypes(t *testing.T) {
	scope, _ := fixture()
	eachCase(`
		mcc * 2 → int
		mcc / 2 → decimal
		mcc * 1.0 → decimal
		yes ? 1 : amount → decimal
		yes ? nil : name → string
		nil → any
		[] → list of any
		anyInt * 2 → decimal
		sum(1..mcc) → int
		addDays(local, 1) → timestamp
		map(lines, .price) → list of decimal

		card_number → sensitive string
		upper(card_number[:6]) + "x" → sensitive string
		let c = card_number; len(c) → sensitive int
		salary * 2 > 1 → sensitive bool
		salary > 1 ? "high" : "low" → sensitive string
		name ?? card_number → sensitive string
		split(card_number, "1")[0] → sensitive string
		{a: card_number}.a → sensitive string
		{a: card_number, b: name}.b → string
		{a: 1}[card_number] → sensitive int
		[card_number, 1][1] → sensitive any
		name[int(card_number)] → sensitive string
		toJSON(payer) → sensitive string
		first(values(payer)) → sensitive string
		join(map(lines, .pin)) → sensitive string
		max(map(lines, .pin)) → sensitive string
		flatten([[card_number]])[0] → sensitive string
		reduce(lines, #acc + .pin, "") → sensitive string
		find(lines, .pin == "1").sku → sensitive string
		sum([1], salary) → sensitive decimal
		merge(payer, {}).ssn → sensitive string
		merge(payer, {}).name → string
		sum(lines, .price) + len(lines) → decimal
		first(reverse(lines)).sku → string
		mask(card_number) → string
		sha256(card_number + name) → string
		join(map(lines, mask(.pin))) → string
	`, func(source, want string) {
		typ := must(Compile(source, scope)).Type()
		got := typ.String()
		if typ.Sensitive {
			got = "sensitive " + got
		}
		if got != want {
			t.Errorf("%s is %s, want %s", source, got, want)
		}
	})
}

func TestConditions(t *testing.T) {
	scope, env := fixture()
	for source, want := range map[string]bool{"yes": true, "noBool": false, "nil": false, "anyNull": false, "amount >= 19.99": true, "hasPrefix(noText, empty)": false} {
		f := must(CompileCondition(source, scope))
		if v, err := f.Eval(env); err != nil || v != record.NewBool(want) || f.Type().Kind != record.Bool {
			t.Errorf("%s = %v, %v; want %v", source, v, err, want)
		}
	}
	if _, err := CompileCondition("amount", scope); err == nil || !strings.HasPrefix(err.Error(), "a condition needs true or false, but `amount` is a decimal") {
		t.Errorf("a decimal as a condition: %v", err)
	}
	if _, err := must(CompileCondition("anyInt", scope)).Eval(env); err == nil || !strings.Contains(err.Error(), "not true or false, in `anyInt`") {
		t.Errorf("an int as a condition: %v", err)
	}
}

func TestReadsAndField(t *testing.T) {
	scope, _ := fixture()
	for _, c := range []struct {
		source string
		reads  Reads
		field  int
	}{
		{`1 + 2`, Reads{}, -1},
		{`card_number`, Reads{Fields: []int{0}}, 0},
		{` ($env["Order ID"]) `, Reads{Fields: []int{5}}, 5},
		{`mcc * amount + mcc`, Reads{Fields: []int{1, 8}}, -1},
		{`let amount = 1; amount`, Reads{}, -1},
		{`vars?.fee_rate * len(file["name"])`, Reads{Context: []string{"file.name", "vars.fee_rate"}}, -1},
		{`let f = file; f.name`, Reads{Context: []string{"file"}}, -1},
		{`let file = {name: 1}; file.name`, Reads{}, -1},
	} {
		f := must(Compile(c.source, scope))
		field, ok := f.Field()
		if !ok {
			field = -1
		}
		if !reflect.DeepEqual(f.Reads(), c.reads) || field != c.field || f.String() != c.source {
			t.Errorf("%s reads %v and is field %d; want %v and %d", f, f.Reads(), field, c.reads, c.field)
		}
	}
}

func TestFieldBeatsContext(t *testing.T) {
	scope, env := fixture()
	scope.Fields[2].Name = "file"
	f := must(Compile("upper(file)", scope))
	if v, err := f.Eval(env); err != nil || v.Text() != "USD" || f.Reads().Context != nil {
		t.Errorf("got %v, %v, reading %v", v, err, f.Reads())
	}
}

func TestConstantsAreComputedOnce(t *testing.T) {
	scope, _ := fixture()
	f := must(Compile(`let n = 3; join(map(1..n, upper("a") + string(#)))`, scope))
	if v, err := f.Eval(new(Env)); err != nil || v.Text() != "A1A2A3" {
		t.Errorf("without an arena: %v, %v", v, err)
	}
}

func TestGoroutinesShareAFormula(t *testing.T) {
	scope, _ := fixture()
	f := must(Compile(`let n = string(mcc); count([n, n + "x", "y"], # matches ("^" + n))`, scope))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			_, env := fixture()
			for n := range 3 * maxPrepared {
				env.Row[scope.Fields.Index("mcc")] = record.NewInt(int64(n))
				if v, err := f.Eval(env); err != nil || v.Int() != 2 {
					t.Errorf("for %d: %v, %v", n, v, err)
				}
			}
		})
	}
	group.Wait()
}

// standard is the formulas of examples/cards/mappings/standard.yaml that are more than a field.
var standard = []string{"mask(card_number)", "amount * 100", "upper(currency)", "trim(merchant)", "amount >= 1000"}

var everyday = []string{
	`round(amount * vars.fee_rate, 2)`,
	`amount / 3`,
	`currency == "usd" and mcc in [5812, 5813]`,
	`currency in ["eur", "usd"] ? file.name[0:4] + "-" + string(mcc) : nil`,
	`{usd: 840, eur: 978}[currency]`,
	`padLeft(replace(upper(name), " ", "_"), 30)`,
	`let parts = split(name, " "); join(reverse(uniq(sort(parts))), ", ")`,
	`sum(filter(lines, .price > 1), .price * 2) + max(amount, 1)`,
	`formatDate(addMonths(date, 1), "%Y%m%d")`,
	`year(date) * 100 + daysBetween("2026-01-01", date)`,
	`int($env["Order ID"])`,
	`sha256(card_number)`,
}

func TestEverydayFormulasDoNotAllocate(t *testing.T) {
	scope, env := fixture()
	for _, source := range append(everyday, standard...) {
		f := must(Compile(source, scope))
		if count := testing.AllocsPerRun(100, func() { env.Arena.Reset(); must(f.Eval(env)) }); count > 0 {
			t.Errorf("%s allocates %v times", source, count)
		}
	}
}

func benchmark(b *testing.B, sources ...string) {
	scope, env := fixture()
	var formulas []*Formula
	for _, source := range sources {
		formulas = append(formulas, must(Compile(source, scope)))
	}
	b.ReportAllocs()
	for b.Loop() {
		env.Arena.Reset()
		for _, f := range formulas {
			if _, err := f.Eval(env); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkStandardMapping(b *testing.B) { benchmark(b, standard...) }

func BenchmarkFormula(b *testing.B) {
	for _, source := range append(everyday, standard...) {
		b.Run(fmt.Sprintf("%.24s", source), func(b *testing.B) { benchmark(b, source) })
	}
}

// FuzzFormula holds any text to this: it is refused or computed, without a
// panic, and a value is of the formula's type.
func FuzzFormula(f *testing.F) {
	for _, table := range []string{numberCases, textCases, nullCases, listCases, anyCases, dateCases, mistakeCases, failureCases} {
		eachCase(table, func(source, _ string) { f.Add(strings.ReplaceAll(source, "‸", "")) })
	}
	for _, entry := range callables() {
		f.Add(entry.example)
	}
	f.Fuzz(func(t *testing.T, source string) { holdsUp(t, source) })
}

func holdsUp(t *testing.T, source string) (compiled bool) {
	scope, env := fixture()
	f, err := Compile(source, scope)
	if err != nil {
		if err.Error() == "" {
			t.Errorf("%s is refused without a reason", source)
		}
		return false
	}
	v, err := f.Eval(env)
	if err == nil {
		if err := misfit(v, f.Type()); err != nil {
			t.Errorf("%s: %v", source, err)
		}
		return true
	}
	if strings.Contains(err.Error(), "hunter") && !strings.Contains(source, "hunter") && !strings.Contains(source, "mask") {
		t.Errorf("%s shows a sensitive value: %v", source, err)
	}
	return true
}
