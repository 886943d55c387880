package formula

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/chute/chute/record"
)

// In each formula here, ‸ stands before the character that the caret must be under.
const mistakeCases = `
	‸amont * 2 → unknown name "amont"; did you mean "amount"?
	currency == ‸approved → put it in quotes
	‸approved → (alone in YAML,
	‸2026-10-15 → would be arithmetic
	1 + ‸12/31/2026 → would be arithmetic
	‸00042 → would lose its zeros
	‸OrderID → did you mean "Order ID"? It is written $env["Order ID"]
	Order ‸ID → the field Order ID is written $env["Order ID"]
	$env[‸"Order Id"] → did you mean "Order ID"?
	$env[‸currency] → needs a name in quotes
	‸$env → cannot be used whole
	file.‸nane → has no field "nane"; did you mean "name"?
	vars.‸limit → declare it, with its type, under the mapping
	vars.‸fee_rat → did you mean "fee_rate"?
	lines.‸sku → map(list, .name)
	anyList.‸sku → only a group whose fields are declared
	‸uper(name) → unknown function "uper"; did you mean "upper"?
	‸now() → run.started
	‸float(amount) → use decimal()
	‸groupBy(lines, .sku) → must be known when it is loaded
	date.‸Year() → year(x)
	‸round() → too few arguments; it is round(n number, places? int) decimal
	‸upper(name, 1) → too many arguments
	upper(‸mcc) → upper needs a string, but 'mcc' is an int; convert it with string()
	"Müller" + upper((mcc + 1) ‸* 2) → but '(mcc + 1) * 2' is an int
	"ü" ‸+ mcc → use string() to join them
	‸currency * 2 → * needs a number
	mcc ‸== "5812" → cannot compare 'mcc', which is an int, with '"5812"', which is a string
	mcc ‸in ["5812"] → cannot look for
	"a" ‸in name → text contains part
	‸lines contains "a" → item in list
	‸yes < true → needs a number, string, date or time
	{a: 1} ‸== {b: 1} → cannot compare
	‸[payer, 1] → cannot be in one list
	yes ? 1 : ‸"a" → give both one type
	mcc ?? ‸"" → give both one type
	‸name ?: "x" → for a default, write ??
	‸mcc ? 1 : 2 → a condition needs true or false
	yes and ‸name → and needs true or false
	date ‸+ 1 → addDays
	date > ‸"2026-02-30" → "2026-02-30" is not a day of the calendar
	date > ‸"03/14/2026" → write it as in 2026-03-14
	date ‸> name → cannot compare
	date(name, ‸"2006-01-02") → write it as strftime does
	date(name, ‸"%H") → is not a format that can be used here
	inZone(zoned, ‸"Local") → unknown zone
	inZone(zoned, ‸name) → name in quotes
	name matches ‸"(" → is not a regular expression (missing closing ))
	let p = "("; name matches ‸p → is not a regular expression
	replaceRegex(name, "(a)", ‸"$1x") → names a group that the pattern does not have
	sort([1], ‸"down") → write "asc" or "desc"
	sum(‸lines) → needs each item to be a number
	filter(lines, .‸sku) → filter needs true or false
	map(lines, ‸#acc) → that of reduce also #acc
	reduce(lines, .‸sku, 0) → give reduce a start
	reduce(1..3, ‸[#acc], []) → give reduce a start
	{a: 1, ‸a: 2} → given twice
	{(‸name): 1} → must be known when it is loaded
	amount + 1 ‸/ 0 → division by zero, in '1 / 0'
	‸int(3.7) → "3.7" is not a whole number
	round(amount, ‸1.5) → "1.5" is not a whole number
	mcc ‸= 1 → compare with ==
	not ‸mcc == 1 → not (x == 1)
	mcc in (1‸, 2) → a list is written [a, b]
	name matches ‸repeat("e{999}", 21) → is too large a regular expression
	yes ‸AND yes → write and
	name == ‸null → write nil
	‸contains(name, "a") → it goes between two values
	(mcc + 1‸ → ends too soon
	mcc + ‸99999999999999999999 + 1 → end it with .0
	‸0.000000000000000000000000000000000000001 → more than 38 digits
	‸1; 2 → semicolon
	‸b"x" → no bytes
	1 ‸.. 9999999 → too much work or memory
`

// quoted lets the tables, which are between backticks themselves, write ' for one.
var quoted = strings.NewReplacer("'", "`")

func TestMistakesAreFoundAtLoad(t *testing.T) {
	scope, _ := fixture()
	eachCase(mistakeCases, func(marked, want string) {
		before, after, _ := strings.Cut(marked, "‸")
		_, err := Compile(before+after, scope)
		picture := "\n    " + before + after + "\n    " + strings.Repeat(" ", len([]rune(before))) + "^"
		if err == nil || !strings.Contains(err.Error(), quoted.Replace(want)) || !strings.HasSuffix(err.Error(), picture) {
			t.Errorf("%s: got %v\nwant %s", marked, err, want)
		}
	})
}

func TestCaretOnSeveralLinesAndWideCharacters(t *testing.T) {
	scope, _ := fixture()
	_, err := Compile("let a = \"é\";\r\n\t\"日本\" + nme +\n  a\n", scope)
	want := `unknown name "nme"; did you mean "name"?
    let a = "é";
     "日本" + nme +
              ^
      a`
	if err == nil || err.Error() != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestWholeFormulasAreRefused(t *testing.T) {
	scope, _ := fixture()
	doubled := "let g = {a: mcc};" + strings.Repeat("let g = {a: g, b: g};", 60) + "g"
	chained := strings.Repeat("(1 < (", 40) + "mcc" + strings.Repeat(") < 2 ? 1 : 0)", 40)
	for source, want := range map[string]string{
		" \n":                            "is empty",
		"\"\xff\"":                       "not UTF-8",
		`name matches "\d"`:              "backticks",
		`name + "a`:                      "no closing quote",
		strings.Repeat("1+", 40000):      "longer than 64 KiB",
		strings.Repeat("1+", 9000) + "1": "too large",
		doubled:                          "more than 5000 fields",
		chained:                          "too large",
		`amont == "` + testCard + `"`:    "************1111",
	} {
		if _, err := Compile(source, scope); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %.200v, want %q", source, err, want)
		}
	}
}

const failureCases = `
	1 + amount / (zero * 2) → division by zero, in 'amount / (zero * 2)'; test the divisor
	(mcc + 1) % zero → division by zero, in '(mcc + 1) % zero'
	most + 1 → too large for an int, in 'most + 1'
	-most - 2 → too large for an int
	most * 2 → too large for an int
	-1 * (-most - 1) → too large for an int
	-(-most - 1) → too large for an int
	abs(-most - 1) → too large for an int
	sum([most, 1]) → too large for an int
	bitshl(most, 1) → too large for an int
	heldAsInt ** 3 → more than 38 digits
	2 ** amount → "19.99" is not a whole number from -1000
	zero ** -1 → division by zero
	int(amount) → "19.99" is not a whole number, in 'int(amount)'; say how to drop the fraction
	int(heldAsInt + 1) → is too large for an int
	1 + (name | int()) → "Bäckerei Müller" is not a number, in 'name | int()'
	decimal("1,234" + empty) → "1,234" is not a number
	int("4.11111E+15" + empty) → is not a number
	date(string(local)) → date(timestamp(x))
	bool(mcc) → "5812" is neither true nor false
	round(amount, mcc) → is not a count of places
	lines[3].sku → "3" is an index beyond the end, in 'lines[3]'
	name[-16] → beyond the end
	take(lines, zero - 1) → "-1" is below zero
	name matches repeat(name, 300) → is longer than 4096 bytes
	replaceRegex(name, pattern, "$2") → names a group
	repeat(name, zero - 1) → is below zero
	padLeft(name, 20, empty) → empty text is not one character
	fromBase64(name) → is not text in Base64
	name matches ("(" + name) → is not a regular expression (missing closing ))
	(int(name) ?? 0) + int(currency) → "Bäckerei Müller"
	anyText * 2 → "12" is a string, not a number, in 'anyText * 2'
	anyText + anyInt → "12" is an int, not a string
	anyText == 12 → "12" is a string, and cannot be compared with an int
	anyInt < "3" → cannot be compared
	anyText in [12] → cannot be compared
	anyInt in ["12"] → is an int, not a string
	anyInt ? 1 : 2 → is an int, not true or false
	sort(anyList) → cannot be compared
	max(anyList) → cannot be compared
	mean(anyList) → "a" is a string, not a number
	zoned > local → has a zone, and is compared with a value that has none
	date == zoned → "2026-03-14T23:30:00-05:00" has a zone
	date(currency) → "usd" is not a date
	date("02/30/2026" + empty, "%m/%d/%Y") → is not a day of the calendar
	makeDate(2026, 2, 30 + zero) → is not a day of the calendar
	addDays(date, most) → not in the years 1 to 9999
	addYears(date, 8000) → not in the years 1 to 9999
	addMonths(date, -200000) → not in the years 1 to 9999
	formatDate(clock, "%Y") → is a time of day
	inZone(local, "UTC") → has no zone
	withZone(makeTimestamp(addDays(date, -6), "02:30"), "America/New_York") → never happens
	withZone(makeTimestamp(addDays(date, 232), "01:30"), "America/New_York") → happens twice
	int(password) → "********" is not a number
	int(salary) → "********" is not a whole number
	name matches password → "********" is not a regular expression, in
	sortBy(lines, #index == 0 ? .pin : anyInt) → "**
	int(name[:0] + "4111111111111111x") → "************1111x" is not a number, in 'int(name[:0] + "************1111x")'
`

func TestFailuresOfARecord(t *testing.T) {
	scope, env := fixture()
	sound := must(Compile("mcc + 1", scope))
	eachCase(failureCases, func(source, want string) {
		f, err := Compile(source, scope)
		if err != nil {
			t.Errorf("%s does not compile: %v", source, err)
			return
		}
		_, err = f.Eval(env)
		failure, ok := errors.AsType[*record.Error](err)
		if !ok || failure.Remedy == "" || !strings.Contains(err.Error(), quoted.Replace(want)) || strings.Contains(fmt.Sprintf("%#v", failure), testCard) {
			t.Errorf("%s: got %v\nwant %s", source, err, want)
		}
		if v, err := sound.Eval(env); err != nil || v.Int() != 5813 {
			t.Errorf("after %s failed, the next formula gave %v, %v", source, v, err)
		}
	})
}

func TestWorkAndMemoryAreBounded(t *testing.T) {
	scope, env := fixture()
	for _, source := range []string{
		`zero..most`,
		`(-most - 1)..most`,
		`repeat(name, most)`,
		`padLeft(name, most)`,
		`let s = repeat(name, 1000); replace(s, "", s + s)`,
		`let s = repeat(name, 1000); join(1..9000, s)`,
		`let s = repeat(name, 1000); replaceRegex(s, "", s)`,
		`let s = repeat(name, 100000); map(1..1000, s)`,
		`let s = repeat(name, 100000); count(1..1000, s contains "x")`,
		`let s = repeat(name, 100000); count(1..1000, s[#] == "x")`,
		`repeat(name, 100000) matches "x{1000}"`,
		`let l = zero..1000; count(l, any(l, any(l, # < 0)))`,
		`let l = zero..100000; count(l, l == l)`,
		`count(zero..100000, name matches ("a{999}" + string(#)))`,
		`reduce(1..99, #acc + #acc, name)`,
		`let l = [mcc];` + strings.Repeat(`let l = [l, l];`, 60) + `l`,
	} {
		env.Arena.Reset()
		if _, err := must(Compile(source, scope)).Eval(env); err == nil || !strings.Contains(err.Error(), overBudget.problem) {
			t.Errorf("%.60s: got %v", source, err)
		}
	}
}
