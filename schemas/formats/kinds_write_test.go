package formats_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

var (
	ordersOut     = edited(orders, "total: {type: int,", "total: {value: sum(item.price),")
	remittanceOut = edited(remittance, "count: int, total: decimal", "count: {value: count(payment)}, total: {value: sum(payment.amount)}")
)

// givenRows makes rows of a formula for a list of groups.
func givenRows(t tester, source string) (record.Layout, [][]record.Value) {
	layout, row := given(t, "{rows: "+source+"}")
	var rows [][]record.Value
	for _, item := range row[0].Items() {
		rows = append(rows, item.Items())
	}
	return layout[0].Type.Item.Fields, rows
}

func TestWritingKinds(t *testing.T) {
	const payments = `[{sender: "A", id: 1, amount: 1.50}, {sender: "A", id: 2, amount: 2}]`
	const untagged = `format: fixed
records:
  header: {fields: {name: {width: 6, value: file.name}}}
  row: {fields: {id: {width: 2}, n: {width: 1, value: count(row)}}}
  trailer: {fields: {n: {width: 2, value: count(row)}}}
`
	tagged := edited(untagged, "header: {", "header: {starts_with: in, ", "trailer: {", "trailer: {starts_with: '0', ")
	for _, c := range []struct{ name, schema, rows, want string }{
		{"a header from the rows", remittanceOut, payments, lines("H,A P,1,1.50 P,2,2 T,2,3.50")},
		{"a header from a group", remittanceOut, `[{header: {sender: "B"}, sender: "A", id: 1, amount: 1}]`, lines("H,B P,1,1 T,1,1")},
		{"a row of titles", edited(remittanceOut, `"#", skip: true`, `"#,id,amount", skip: true, occurs: 1`), payments, lines("H,A #,id,amount P,1,1.50 P,2,2 T,2,3.50")},
		{"blocks", edited(remittanceOut, `"#", skip: true`, `"#", skip: true, block: 3`), payments, lines("H,A P,1,1.50 P,2,2 T,2,3.50 # #")},
		{"a whole block", edited(remittanceOut, `"#", skip: true`, `"#", skip: true, block: 2`), payments, lines("H,A P,1,1.50 P,2,2 T,2,3.50")},
		{"groups and children", ordersOut,
			`[{name: "A", id: 1, items: 2, item: [{price: 3, tax: [{rate: 1}]}, {price: 4, tax: []}]}, {name: "A", id: 2, items: 0, item: nil}, {name: "B", id: 3, items: 0, item: []}]`,
			lines("SA O12 I3 X1 I4 O20 E07 SB O30 E00")},
		{"without tests", untagged, `[{id: "ab"}, {id: "cd"}]`, lines("in.txt ab1 cd2 02")},
		{"no rows", untagged, `filter([{id: ""}], false)`, lines("in.txt 00")},
		{"no rows, so no groups", ordersOut, `filter([{name: "", id: 1, items: 0}], false)`, ""},

		{"no rows for a header", remittanceOut, "filter(" + payments + ", false)", "error: the header has none to take its fields from"},
		{"two headers", remittanceOut, strings.Replace(payments, "A", "B", 1), "error: different values for the file's header"},
		{"a total without a value", remittance, payments, "error: kind trailer: field count: the input has no such field…give its field a `value`, like count(payment)"},
		{"a total that does not fit", ordersOut, `map(1..12, ({name: "A", id: 1, items: 1, item: [{price: 9}]}))`, "error: field shop_end.total: \"108\" needs 3 characters"},
		{"its own check", ordersOut, `[{name: "A", id: 1, items: 2, item: [{price: 9}]}]`, "error: in what would be written, the order fails…`items` is 2 and `count(item)` is 1"},
		{"too many children", ordersOut, `[{name: "A", id: 1, items: 3, item: map(1..3, ({price: 1}))}]`, "error: field item: has 3 records…`occurs`"},
		{"a null parent", ordersOut, `[{shop: true ? nil : {name: "A"}, id: 1, items: 0}]`, "error: field shop: has 0 records"},
		{"too many records", edited(remittanceOut, "emit: true", "emit: true, occurs: 1"), payments, "error: this payment is one too many"},
		{"like a trailer", tagged, `[{id: "01"}]`, "error: would not be read back as the kind row, but as trailer"},
		{"unlike its kind", edited(remittanceOut, "tag: {skip: true}, id", "id"), payments, "error: would not be read back as the kind payment"},
		{"totals before their records", edited(ordersOut, "items: {type: int,", "items: {value: count(item),"), `[{name: "A", id: 1}]`, "error: field items totals the records that come after it"},
		{"two emitted kinds", edited(remittanceOut, `"#", skip: true`, `"#", emit: true, fields: {id: int}`), payments, "error: note and payment are both emitted"},
		{"several of a header", edited(remittanceOut, "occurs: 1,", "occurs: 2,"), payments, "error: kind header: `occurs` asks for 2"},
	} {
		t.Run(c.name, func(t *testing.T) {
			schema := compile(t, c.schema)
			layout, rows := givenRows(t, c.rows)
			got, err := write(schema, layout, rows)
			if problem, fails := strings.CutPrefix(c.want, "error: "); fails {
				if err == nil || !matches(err.Error(), problem) {
					t.Fatalf("got %q, %v\nwant %s", got, err, problem)
				}
			} else if err != nil || got != c.want {
				t.Fatalf("got %q, %v\nwant %q", got, err, c.want)
			} else if back := read(schema, got); schema.Readable() == nil && (back.problems() != "" || len(back.rows) != len(rows)) {
				t.Errorf("it reads back as %v", back)
			}
		})
	}
	if err := compile(t, untagged).Readable(); err == nil || !matches(err.Error(), "nothing tells header from row") {
		t.Errorf("a schema without tests: %v", err)
	}
}

func TestAComputedTotalIsCheckedWhenItIsRead(t *testing.T) {
	unchecked := edited(remittanceOut, "    checks: [count == count(payment), total == sum(payment.amount)]\n", "")
	runReadCases(t, []readCase{
		{"csv", unchecked, lines("H,A P,1,1 T,1,2"), "", "fatal: line 3…`total` is 2 and…sum(payment.amount)…is 1"},
		{"fixed", edited(ordersOut, ", checks: total == sum(item.price)", ""), lines("SA O11 I3 E04"), "", "fatal: line 4…`total` is 4"},
		{"as text", edited(unchecked, "count: {", "a count: {type: string, "), lines("H,A P,1,1 T,2,1"), "", `fatal: line 3…is "2"`},
		{"a header is read, not made up", edited(unchecked, "{required: true}", `{value: '"US"'}`), lines("H,THEM P,1,1 T,1,1"), "1|1|[THEM]", ""},
	})
}

func TestASensitiveInputIsMaskedInTheTotalsThatAreWritten(t *testing.T) {
	layout, rows := givenRows(t, `[{sender: "A", id: 1, amount: 4321}]`)
	layout[2].Type.Sensitive = true
	_, err := write(compile(t, edited(remittanceOut, "total == sum(payment.amount)", "total < 100")), layout, rows)
	if err == nil || !strings.Contains(err.Error(), "`total` is ****") {
		t.Error(err)
	}
}

// payroll binds the example's NACHA target, and returns a row for each of n payments in batches of three.
func payroll(t tester, n int) (schemas.Target, [][]record.Value, *formula.Env) {
	layout, rows := givenRows(t, fmt.Sprintf(`map(0..%d, ({company: "Shop " + string(floor(# / 3)), company_id: "1", effective: date("2026-03-16"),
		code: # %% 2 == 0 ? 22 : 27, bank: 98765432, check_digit: "0", account: string(#), name: "Employee", amount: # * 1.01}))`, n-1))
	target, err := example(t, "ach/schemas/nacha_out").Bind(layout)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if _, missing := schemas.WithVars(target, runctx.Vars{}); missing != "destination" {
		t.Fatalf("without vars, %q is missed", missing)
	}
	vars, _ := runctx.ParseVars(`{"origin": "123456780", "destination": "011000015"}`)
	target, _ = schemas.WithVars(target, vars)
	context := (&runctx.Context{Run: runctx.Run{Started: time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)}}).Frame(nil)
	return target, rows, &formula.Env{Context: context.Values(), Arena: new(record.Arena)}
}

func encodeAll(t tester, target schemas.Target, rows [][]record.Value, env *formula.Env, into *schemas.Records) {
	into.Data, into.Ends = into.Data[:0], into.Ends[:0]
	for _, row := range rows {
		var err error
		env.Arena.Reset()
		if into.Data, err = target.Encode(into.Data, row, env); err != nil {
			t.Fatalf("%v", err)
		}
		into.Ends = append(into.Ends, len(into.Data))
	}
}

// frameAll adds the records to one document, step at a time.
func frameAll(t tester, framer schemas.Framer, records schemas.Records, step int) string {
	var out strings.Builder
	err := framer.Begin(&out)
	for from := 0; from < len(records.Ends) && err == nil; from += step {
		err = framer.Add(records.Slice(from, min(step, len(records.Ends)-from)))
	}
	if err == nil {
		err = framer.End()
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return out.String()
}

func TestAWrittenNACHAFilePassesTheChecksOfAnother(t *testing.T) {
	target, rows, env := payroll(t, 200)
	var records schemas.Records
	encodeAll(t, target, rows, env, &records)
	framer := target.Document().NewFramer(env.Context)
	file := frameAll(t, framer, records, 200)
	for _, step := range []int{1, 7} {
		if frameAll(t, framer, records, step) != file {
			t.Errorf("in steps of %d, the same framer writes another file", step)
		}
	}
	// 200 entries, 67 batches of two more records, a header and a control are 336, in 34 blocks.
	all := strings.Split(strings.TrimSuffix(file, "\n"), "\n")
	if len(all) != 340 || !strings.HasPrefix(all[0], "101 011000015 1234567802603140930A094101") || all[339] != strings.Repeat("9", 94) ||
		strings.TrimSpace(all[335]) != "9"+"000067"+"000034"+"00000200"+"9753086400"+"000001010000"+"000000999900" {
		t.Fatalf("%d lines:\n%s\n%s", len(all), all[0], all[len(all)-5])
	}
	for _, name := range []string{"nacha", "nacha_out"} {
		if got := read(example(t, "ach/schemas/"+name), file); got.problems() != "" || len(got.rows) != 200 {
			t.Errorf("%s reads %d records; %s", name, len(got.rows), got.problems())
		}
	}
}

// The trace number makes the framer finish each entry, but a bad value must not wait for that.
func TestAValueThatDoesNotFitRejectsOnlyItsRow(t *testing.T) {
	target, rows, env := payroll(t, 1)
	rows[0][7] = record.NewString(strings.Repeat("x", 23))
	if _, err := target.Encode(nil, rows[0], env); err == nil || !matches(err.Error(), "field name…needs 23 characters") {
		t.Error(err)
	}
}

func TestNoACHFileThatIsCutOrChangedPasses(t *testing.T) {
	sample, err := os.ReadFile("../../examples/ach/samples/payments.ach")
	if err != nil {
		t.Fatal(err)
	}
	schema, file := example(t, "ach/schemas/nacha"), string(sample)
	for n := range len(file) - 95 + 55 { // up to the end of the last total
		if read(schema, file[:n]).err == nil {
			t.Fatalf("%d bytes pass", n)
		}
	}
	for line := range strings.Lines(file) {
		if read(schema, strings.Replace(file, line, "", 1)).err == nil || read(schema, strings.Replace(file, line, line+line, 1)).err == nil {
			t.Errorf("it passes without, or with two of, %q", line)
		}
	}
}

func TestTextRemembersItsFilesDecimalMark(t *testing.T) {
	for _, c := range []struct{ source, input, target, want string }{
		{bareCSV, "a;b\n1.234;x\n", "a: decimal", "can be read two ways"},
		{bareCSV + "fields: {a: string, b: string}", "a;b\n1.234;x\n", "a: {type: decimal, scale: 3}", "can be read two ways"},
		{bareCSV, "a;b\n1.234;x\n", "a: string, n: {value: 'decimal(trim(a) ?? \"0\")'}", "can be read two ways"},
		{remittance, lines("H;1.234 P;1;1 T;1;1"), "header: {type: group, fields: {sender: decimal}}", "can be read two ways"},
		{bareCSV, "a;b\n1,5;x\n", `a: string, n: {value: 'decimal(replace(a + "00", ",", "."))'}`, `"n":1.500`},
		{bareCSV, "a;b\n1.23;0.234\n", "a: decimal, b: decimal", `{"a":1.23,"b":0.234}`},
		{bareCSV, "a,b\n1.234,x\n", "a: decimal", `{"a":1.234}`},
		{bareCSV + "decimal_mark: '.'", "a;b\n1.234;1,234\n", "a: decimal, b: int", `{"a":1.234,"b":1234}`},
		{bareCSV + "decimal_mark: ','", "a;b\n1.234;1,234\n", "a: decimal, b: decimal", `{"a":1234,"b":1.234}`},
		{"format: fixed\ndecimal_mark: ','\nfields: {a: {width: 5}}", "1.234\n", "a: decimal", `{"a":1234}`},
	} {
		file := read(compile(t, c.source), c.input)
		got, err := write(compile(t, "format: ndjson\nfields: {"+c.target+"}"), file.layout, file.rows)
		if !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("%q as %s: %s %v", c.input, c.target, got, err)
		}
	}
}
