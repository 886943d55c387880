package formats_test

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// withTrailer puts a conformer's fields between a header and a trailer with totals.
func withTrailer(fields, tag, width string) string {
	return fmt.Sprintf(`
records:
  header: {starts_with: H, occurs: 1}
  detail: {starts_with: D, fields: {%[1]s, %[2]s}
  trailer: {starts_with: T, occurs: 1, fields: {%[1]s, count: {value: count(detail)%[3]s}, total: {type: decimal, scale: 3, value: sum(detail.d)%[3]s}}}
`, tag, strings.TrimPrefix(fields, "\nfields: {"), width)
}

const remittance = `format: csv
records:
  header: {starts_with: H, occurs: 1, fields: {tag: {skip: true}, sender: {required: true}}}
  note: {starts_with: "#", skip: true}
  payment: {starts_with: P, emit: true, fields: {tag: {skip: true}, id: int, amount: decimal}}
  trailer:
    starts_with: T
    occurs: 1
    fields: {tag: {skip: true}, count: int, total: decimal}
    checks: [count == count(payment), total == sum(payment.amount)]
`

const orders = `format: fixed
records:
  shop: {starts_with: S, fields: {name: {start: 2, width: 1}}}
  order:
    starts_with: O
    parent: shop
    emit: true
    fields: {id: {type: int, start: 2, width: 1}, items: {type: int, width: 1}}
    checks: items == count(item)
  item: {starts_with: I, parent: order, occurs: 0..2, fields: {price: {type: int, start: 2, width: 1}}}
  tax: {starts_with: X, parent: item, fields: {rate: {type: int, start: 2, width: 1}}}
  shop_end: {starts_with: E, parent: shop, occurs: 1, fields: {total: {type: int, start: 2, width: 2}}, checks: total == sum(item.price)}
`

// edited is a schema with pairs of old and new text replaced.
func edited(yaml string, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(yaml, pairs[i]) {
			panic("the schema has no " + pairs[i])
		}
		yaml = strings.Replace(yaml, pairs[i], pairs[i+1], 1)
	}
	return yaml
}

func lines(text string) string { return strings.ReplaceAll(text, " ", "\n") + "\n" }

func TestReadingKinds(t *testing.T) {
	const one, two = "1|1.50|[A]", "1|1.50|[A] / 2|2|[A]"
	runReadCases(t, []readCase{
		{"whole", remittance, lines("H,A P,1,1.50 P,2,2 T,2,3.5"), two, ""},
		{"no records", remittance, lines("H,A T,0,0"), "", ""},
		{"as a spreadsheet saves it", remittance, "\uFEFF\"H\";A;\r\n;;\r\n\"P\";1;1,50\r\nT;1;1,5", one, ""},
		{"a space after each separator", remittance, "H, \"A\"\nP, 1, 1.50\nT, 1, 1.5\n", one, ""},
		{"or after only some", remittance, "H, A\nP,1,1.50\nT,1,1.5\n", "1|1.50|[ A]", ""},
		{"skipped anywhere", remittance, lines("# H,A #x P,1,1.50 #,,,,y T,1,1.5 #"), one, ""},
		{"the separator shows late", edited(remittance, ", sender: {required: true}", ""), lines("H P|1|1,50 T|1|1,5"), "1|1.50", ""},
		{"a prefix with a separator", edited(remittance, "starts_with: P", `starts_with: "P,"`), lines("H;A P;1;1,50 PP;1;1"), "", "line 3: the record is of no known kind"},
		{"children", orders, lines("SA O12 I3 X1 X2 I4 O20 E07 SB O31 I5 E05"), "1|2|[[3, [[1], [2]]], [4, []]]|[A] / 2|0|[]|[A] / 3|1|[[5, []]]|[B]", ""},
		{"no line ends", orders + "width: 3", "SA O11I3 E03", "1|1|[[3, []]]|[A]", ""},
		{"other than ASCII", orders + "width: 3", "Sü O10E00", "1|0|[]|[ü]", ""},

		{"a wrong count", remittance, lines("H,A P,1,1.50 T,2,1.5"), "", "fatal: line 3: the trailer fails the check `count == count(payment)`: `count` is 2 and `count(payment)` is 1;"},
		{"a wrong total", remittance, lines("H,A P,1,1.50 T,1,1.51"), "", "fatal: line 3…`total` is 1.51 and `sum(payment.amount)` is 1.50"},
		{"a blank total", remittance, lines("H,A T,0,"), "", "fatal: line 2…`total` is empty and `sum(payment.amount)` is 0"},
		{"a group's total", orders, lines("SA O11 I3 E03 SB O21 I4 E07"), "", "fatal: line 8…`total` is 7 and `sum(item.price)` is 4"},
		{"a count of its own children", orders, lines("SA O12 I3 E03"), "", "fatal: line 2…`items` is 2 and `count(item)` is 1"},
		{"parts of a longer check", edited(remittance, "count == count(payment),", `"let n = count(payment); count > 0 && !(n != count)",`), lines("H,A P,1,1 T,2,1"), "", "`count(payment)` is 1 and `count` is 2;"},
		{"a sensitive total", edited(remittance, "amount: decimal", "amount: {type: decimal, sensitive: true}"), lines("H,A P,1,77 T,1,78"), "", "`total` is ** and `sum(payment.amount)` is **;"},
		{"totals in a header", edited(remittance, "required: true}}", "type: int}}, checks: sender == count(payment)"), lines("H,1 P,1,1 T,1,1"), "", "make header the `parent` of payment"},

		{"no trailer", remittance, lines("H,A P,1,1.50"), "", "fatal: line 2: the file ends without its trailer"},
		{"no trailer, and no occurs", edited(remittance, "    occurs: 1\n", ""), lines("H,A P,1,1.50"), "", "fatal: line 2: the file ends without its trailer"},
		{"subtotals", edited(remittance, "    occurs: 1\n", ""), lines("H,A P,1,1.50 T,1,1.5 P,2,2 T,2,3.5"), two, ""},
		{"records after the last subtotal", edited(remittance, "    occurs: 1\n", ""), lines("H,A T,0,0 P,1,1"), "", "the file ends without its trailer"},
		{"no end of a group", orders, lines("SA O10 SB E00"), "", "fatal: line 3: the shop (line 1) ends without its shop_end"},
		{"nothing at all", remittance, "", "", "fatal: the file ends without its header"},
		{"no header", remittance, lines("P,1,1 T,1,1"), "", "fatal: line 1: the file has no header before this payment"},
		{"an optional header", edited(remittance, "occurs: 1,", "occurs: 0..1,"), lines("P,1,1 T,1,1"), "1|1|null", ""},
		{"a late header", edited(remittance, "occurs: 1,", "occurs: 0..1,"), lines("P,1,1 H,A T,1,1"), "", "line 2: this header comes after the payment (line 1)"},
		{"two files in one", remittance, lines("H,A T,0,0 H,A T,0,0"), "", "fatal: line 3: this header is one too many, as the file may have 1"},
		{"after the trailer", remittance, lines("H,A T,0,0 P,1,1"), "", "fatal: line 3: this payment comes after the trailer (line 2)"},
		{"after a group's end", orders, lines("SA E00 O10"), "", "line 3: this order comes after the shop_end (line 2)"},
		{"an orphan", orders, lines("SA O10 X1"), "", "fatal: line 3: this tax has no item to belong to"},
		{"an orphan of a closed parent", orders, lines("SA O10 E00 I1"), "", "line 4: this item has no order"},
		{"too many", orders, lines("SA O13 I1 I1 I1"), "", "line 5: this item is one too many, as the order (line 2) may have 2"},
		{"too few", edited(orders, "0..2", "2.."), lines("SA O11 I1 E01"), "", "line 4: the order (line 2) ends with 1 of the kind item, and needs 2"},
		{"no kind", remittance, lines("H,A Q,1"), "", `fatal: line 2: the record is of no known kind (header starts with "H", note`},
		{"shifted without line ends", orders + "width: 3", "SA  O10E00 ", "", "no known kind…at record 2 of the file"},
		{"too many children", edited(orders, "0..2", "0..") + "max_record: 40", lines("SA O10" + strings.Repeat(" I0", 30)), "", "the order (line 2) is larger than 40 B, with its children…`max_record`"},

		{"a bad field rejects its record", remittance, lines("H,A P,x,1.50 P,2,2 T,2,3.5"), "null|1.50|[A] / 2|2|[A]", `line 2, field id: "x" is not a number`},
		{"and a child's, its holder", orders, lines("SA O11 I3 X? O20 E03"), "1|1|[[3, [[]]]]|[A] / 2|0|[]|[A]", `line 4, field tax.rate: "?"`},
		{"a rejected record still counts", remittance, lines("H,A P,x,1.50 T,0,0"), "null|1.50|[A]", "field id…fatal: line 3…`count(payment)` is 1"},
		{"a bad field in a total", remittance, lines("H,A P,1,x P,y,2 T,2,2"), "1|null|[A] / null|2|[A]", "line 2, field amount…line 3, field id…fatal: line 2, field payment.amount: has no value, so the file's totals can't be checked"},
		{"a total of what it spoils", edited(remittance, "amount: decimal", "given: decimal, amount: {value: given * 1}"), lines("H,A P,1,x T,1,0"), "1|null|null|[A]", "fatal: line 2, field payment.amount: has no value"},
		{"a shifted row in a total", remittance, lines("H,A P,1,1,50 T,1,0"), "null|null|[A]", "the row has 4 values…fatal: line 2, field payment.amount"},
		{"a bad header", remittance, lines("H, P,1,1 T,1,1"), "", "fatal: line 1, field header.sender: is empty"},
		{"a bad trailer", remittance, lines("H,A T,0,x"), "", `fatal: line 2, field trailer.total: "x" is not a number`},
		{"a short trailer", remittance, lines("H,A T,0"), "", "fatal: line 2: in this trailer, the row has 2 values"},
	})
}

func TestTellingKindsApart(t *testing.T) {
	const byField = `format: fixed
records:
  trailer: {when: id == 9, occurs: 1, fields: {id: {type: int, width: 1}, big: {type: int, width: 1}}, checks: "big == count(row, .n > 4)"}
  row: {fields: {id: {width: 1}, n: {type: int, width: 1}}}
`
	const byPlace = `format: csv
records:
  header: {when: position == 1, occurs: 1, fields: {day: date}}
  row: {fields: {id: int, n: {type: int, optional: true}, at: {value: 'string(header.day) + "#" + string(count(row))'}}}
  end: {when: 'len(cells) == 1 && line matches "^=+$"', occurs: 1}
`
	const twoEmitted = `format: csv
records:
  debit: {starts_with: D, emit: true, fields: {tag: string, amount: int, payer: string}}
  credit: {starts_with: C, emit: true, fields: {tag: string, payee: string, amount: int}}
`
	runReadCases(t, []readCase{
		{"by a field, with the trailer listed first", byField, lines("a5 b4 91"), "a|5 / b|4", ""},
		{"and still a trailer", byField, lines("90 a1"), "", "this row comes after the trailer"},
		{"by position and shape", byPlace, lines("2026-03-14 1,2 3 ==="), "1|2|2026-03-14#1|[2026-03-14] / 3|null|2026-03-14#2|[2026-03-14]", ""},
		{"a computed column", byPlace, lines("2026-03-14 1,2,2026-03-14#1 ="), "1|2|2026-03-14#1|[2026-03-14]", ""},
		{"a value that slipped into it", byPlace, lines("2026-03-14 1,2,5 ="), "1|2|null|[2026-03-14]", `line 2, field at: "5" is in the column of a computed field`},
		{"two emitted kinds", twoEmitted, lines("D,1,Al C,Bo,2"), "D|1|Al|null / C|2|null|Bo", ""},
		{"a list beats a kind", edited(byPlace, `'string(header.day) + "#" + string(count(row))'`, "'let days = [1, 2]; sum(map(days, # * day(header.day)))'"), lines("2026-03-14 1 ="), "1|null|42|[2026-03-14]", ""},
		{"a when that fails", edited(byField, "id == 9", "'int(line) > 89'"), lines("a5"), "", "fatal: line 1: \"**\" is not a number…the `when` of trailer"},
	})
}

func TestMistakesInKinds(t *testing.T) {
	for want, yaml := range map[string]string{
		`s.yaml:6…unknown kind "shp"; did you mean "shop"`:      edited(orders, "parent: shop", "parent: shp"),
		"would put…within itself":                               edited(orders, "starts_with: S,", "starts_with: S, parent: item,"),
		"occurs…must be a number from 1, or a range":            edited(orders, "0..2", "2..1"),
		"needs `emit: true`":                                    edited(orders, "    emit: true\n", ""),
		"order is emitted too":                                  edited(orders, "starts_with: I,", "starts_with: I, emit: true,"),
		"note is listed first and takes all such records":       edited(remittance, "starts_with: P", `starts_with: "#P"`),
		`payment…has no field "amont"; did you mean "amount"`:   edited(remittance, "payment.amount", "payment.amont"),
		"write it like count(payment)":                          edited(remittance, "sum(payment.amount)", "sum(payment)"),
		"sum needs a number":                                    edited(remittance, "payment.amount", "header.sender"),
		`unknown name "run"`:                                    edited(remittance, "count(payment)", "len(run.id)"),
		`unknown name "trailer"`:                                edited(remittance, "id: int", "id: {value: trailer.count}"),
		"has the name of the kind header":                       edited(remittance, "id: int", "header: int"),
		"can't total its own kind":                              edited(remittance, "amount: decimal", "amount: decimal, so_far: {value: sum(payment.amount)}"),
		"can't total the record's own children":                 edited(orders, "items: {type: int, width: 1}", "items: {value: count(item)}"),
		`"file" can't name a kind`:                              edited(remittance, "note:", "file:"),
		"a skipped kind is not read":                            edited(remittance, `"#", skip: true`, `"#", skip: true, emit: true`),
		"block…`skip: true`":                                    edited(remittance, "emit: true", "block: 10"),
		"group…does not apply to the format csv":                edited(remittance, "emit: true", "group: X"),
		"fields…goes under each of the `records`":               remittance + "fields: {a: int}",
		"header…columns go by their order":                      remittance + "header: true",
		"records…does not apply to the format json":             "format: json\nrecords: {a: {fields: {b: int}}}",
		"takes 3 characters, and the schema's `width` is 2":     orders + "width: 2",
		"tax.fields.rate…needs a `width`":                       edited(orders, "rate: {type: int, start: 2, width: 1}", "rate: int"),
		"is of the type int in another emitted kind":            edited(remittance, `"#", skip: true`, `"#", emit: true, fields: {id: int}`, "id: int, amount", "id: date, amount"),
		"note is skipped, so its fields are not read":           edited(remittance, "sum(payment.amount)", `"count(note, true)"`, "total == ", "", `"count(note, true)"`, `"count(note, true) > 0"`),
		"is emitted, so it needs `fields`, or a child that has": "format: csv\nrecords: {a: {emit: true}}",
	} {
		if _, err := load(yaml); err == nil || !matches(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestTheManualHasEveryKeyOfAKind(t *testing.T) {
	page, err := os.ReadFile("../../docs/record-kinds.md")
	for key := range reflect.TypeFor[schemas.Kind]().Fields() {
		if name := key.Tag.Get("yaml"); !strings.Contains(string(page), "| `"+name+"` |") {
			t.Errorf("no table has the key %s: %v", name, err)
		}
	}
}

// The batches are all kept, as workers read theirs while the source goes on.
func TestRowsKeepTheirAncestorsAndChildrenAcrossBatches(t *testing.T) {
	var file, want strings.Builder
	for shop := range 26 {
		fmt.Fprintf(&file, "S%c\n%sE00\n", 'a'+shop, strings.Repeat(lines("O12 I0 X1 X2 I0"), 700))
		want.WriteString(strings.Repeat(fmt.Sprintf("1|2|[[0, [[1], [2]]], [0, []]]|[%c]", 'a'+shop), 700))
	}
	source, err := compile(t, orders).Open(strings.NewReader(file.String()), runctx.File{})
	var batches []*record.Batch
	for chunk := new(schemas.Chunk); err == nil && !chunk.Last; {
		if err = source.Next(chunk); err == nil {
			batches = append(batches, new(record.Batch))
			err = source.NewDecoder()(chunk, batches[len(batches)-1])
		}
	}
	var got strings.Builder
	for _, batch := range batches {
		for i := range int32(batch.Len()) {
			got.WriteString(table([][]record.Value{batch.Row(i)}))
		}
	}
	if err != nil || len(batches) < 3 || got.String() != want.String() {
		t.Errorf("%d batches, %v: %.200s", len(batches), err, &got)
	}
}

// repeated is a reader of the same text, many times.
type repeated struct {
	text      string
	at, total int
}

func (r *repeated) Read(p []byte) (int, error) {
	if r.at == r.total {
		return 0, io.EOF
	}
	n := copy(p, r.text[r.at%len(r.text):])
	r.at += n
	return n, nil
}

func TestTotalsNeedNoMemoryForEachRecord(t *testing.T) {
	const groups = 200_000
	group := lines("SA O12 I3 X1 I4 E07")
	source, err := compile(t, orders).Open(&repeated{text: strings.Repeat(group, 1000), total: groups * len(group)}, runctx.File{})
	if err != nil {
		t.Fatal(err)
	}
	var s scanner
	var before, after runtime.MemStats
	rows := 0
	runtime.ReadMemStats(&before)
	for err = source.Next(&s.chunk); err == nil; err = source.Next(&s.chunk) {
		rows += s.chunk.Decoded.Len()
	}
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; rows != groups || spent > 16<<20 || after.Mallocs-before.Mallocs > groups/100 {
		t.Errorf("%d rows took %d bytes in %d allocations; %v", rows, spent, after.Mallocs-before.Mallocs, err)
	}
}

var fuzzedKinds = []string{remittance, orders, orders + "width: 3", edited(remittance, "starts_with: P", "when: 'id > 0 || cells[0] == \"P\"'")}

func TestAnyInputOfKindsReadsAlikeInAnyPieces(t *testing.T) {
	pieces := strings.Split("H,A\n|P,1,1\n|T,1,1\n|T,0,0\n|SA\n|O10\n|O11\n|I0\n|X1\n|E00\n|\n|\r|\"|;|,|é|\xff|#|1| ", "|")
	for i, yaml := range fuzzedKinds {
		schema := compile(t, yaml)
		t.Run(fmt.Sprint(i), rapid.MakeCheck(func(t *rapid.T) {
			for range 10 {
				checkReadSizes(t, schema, rapid.SampledFrom([]string{"H,A\n", "SA\n"}).Draw(t, "header")+textOf(pieces, 8).Draw(t, "rest"))
			}
		}))
	}
}

// A file that is accepted is written again with computed totals, and must give the same records.
func FuzzKinds(f *testing.F) {
	var all []schemas.Schema
	for i, yaml := range fuzzedKinds {
		all = append(all, compile(f, yaml))
		f.Add(uint8(i), lines(`H,"A" P,1,1.50 # P,2,2 T,2,3.5`))
		f.Add(uint8(i), lines("SA O12 I3 X1 X2 I4 O20 E07"))
	}
	copier := compile(f, ordersOut)
	f.Fuzz(func(t *testing.T, which uint8, input string) {
		schema := all[int(which)%len(all)]
		checkReadSizes(t, schema, input)
		if got := read(schema, input); got.problems() == "" && schema.Format() == "fixed" {
			document, err := write(copier, got.layout, got.rows)
			if again := read(copier, document); err == nil && (again.problems() != "" || table(again.rows) != table(got.rows)) {
				t.Errorf("%q is written as %q, which gives %v", input, document, again)
			}
		}
	})
}
