package main

import (
	"bufio"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

// inputFormat is one way to write the cards. To measure another, add it to inputFormats.
type inputFormat struct {
	name       string
	schema     string            // takes the place of card_transactions
	files      map[string]string // that the schema needs, by their paths in the project
	write      func(out *bufio.Writer, rows int) error
	yardsticks []yardstick
	bounded    bool // its memory is bounded but not flat, so it has no place in that table
}

// yardstick is another program that converts the format, with the same result.
type yardstick struct {
	name, peer string // without a peer, it is a baseline
	prepare    setup
}

func inputFormats() []inputFormat {
	return []inputFormat{
		{name: "CSV", schema: "format: csv\n" + cardFields(nil), write: cardLines(cardsHeader, "", "", card.appendRow)},
		{name: "fixed", schema: "format: fixed\n" + cardFields(cardWidths), write: cardLines("", "", "", card.appendFixed)},
		{
			name: "copybook", schema: "format: copybook\ncopybook: schemas/card.cpy\n" + cardFields(nil),
			files: map[string]string{"schemas/card.cpy": cardCopybook()}, write: cardLines("", "", "", card.appendEBCDIC),
		},
		{
			name: "NDJSON", schema: "format: ndjson\n" + cardFields(nil), write: cardLines("", "\n", "\n", card.appendObject),
			yardsticks: []yardstick{{"DuckDB", "duckdb", duckDBOnJSON("newline_delimited")}},
		},
		{
			name: "JSON", schema: "format: json\n" + cardFields(nil), write: cardLines("[", ",\n", "]\n", card.appendObject),
			yardsticks: []yardstick{{"DuckDB", "duckdb", duckDBOnJSON("array")}},
		},
		{
			name: "XML", schema: "format: xml\npath: /cards/card\n" + cardFields(nil),
			write:      cardLines(`<?xml version="1.0" encoding="UTF-8"?>`+"\n<cards>\n", "\n", "\n</cards>\n", card.appendElement),
			yardsticks: []yardstick{{name: "encoding/xml loop", prepare: xmlLoop}},
		},
		{
			name: "xlsx", schema: "format: xlsx\n" + cardFields(nil), write: cardWorkbook, bounded: true,
			yardsticks: []yardstick{{name: "excelize loop", prepare: xlsxLoop}},
		},
	}
}

// The columns of a card, in the order of card.values.
var (
	cardNames  = strings.Split(strings.TrimSpace(cardsHeader), ",")
	cardWidths = []int{4, 10, 16, 10, 7, 3, 20, 4, 8}
	cardKeys   = []string{
		"required: true", "required: true", "sensitive: true", `type: date, format: "%m/%d/%Y"`,
		"type: decimal, scale: 2, required: true", "type: string", "type: string", "type: int", "type: string",
	}
)

const amountColumn, mccColumn = 4, 7

func cardFields(widths []int) string {
	fields := "fields:\n"
	for i, name := range cardNames {
		if fields += "  " + name + ": {" + cardKeys[i]; widths != nil {
			fields += ", width: " + strconv.Itoa(widths[i])
		}
		fields += "}\n"
	}
	return fields
}

// values are a card's texts, none of which needs escaping.
func (c card) values() [9]string {
	amount := strconv.FormatInt(c.cents/100, 10) + "." + strconv.FormatInt(100+c.cents%100, 10)[1:]
	return [...]string{
		partner, c.id, c.number.in, c.date.in, amount, c.currency.in, strings.Trim(c.merchant.in, `"`), strconv.FormatInt(c.merchant.mcc, 10), c.status,
	}
}

func (c card) appendFixed(row []byte) []byte {
	for i, value := range c.values() {
		if padding := cardWidths[i] - len(value); i == amountColumn {
			row = appendAll(row, "0000000"[:padding], value)
		} else {
			row = appendAll(row, value, "                    "[:padding])
		}
	}
	return append(row, '\n')
}

// cardCopybook has the widths of fixed, but for a packed amount.
func cardCopybook() string {
	copybook := "       01  CARD.\n"
	for i, name := range cardNames {
		picture := fmt.Sprintf("X(%d)", cardWidths[i])
		switch i {
		case amountColumn:
			picture = "S9(9)V99 COMP-3"
		case mccColumn:
			picture = "9(4)"
		}
		copybook += fmt.Sprintf("           05  %s PIC %s.\n", name, picture)
	}
	return copybook
}

func (c card) appendEBCDIC(row []byte) []byte {
	for i, value := range c.values() {
		if i == amountColumn {
			row, _ = hex.AppendDecode(row, fmt.Appendf(nil, "%011dc", c.cents)) // decimal digits and a sign are hex digits
			continue
		}
		for _, r := range value + strings.Repeat(" ", cardWidths[i]-len(value)) {
			b, _ := charmap.CodePage037.EncodeRune(r)
			row = append(row, b)
		}
	}
	return row
}

func (c card) appendObject(row []byte) []byte {
	before := `{"`
	for i, value := range c.values() {
		quote := `"`
		if i == amountColumn || i == mccColumn {
			quote = ""
		}
		row, before = appendAll(row, before, cardNames[i], `":`, quote, value, quote), `,"`
	}
	return append(row, '}')
}

func (c card) appendElement(row []byte) []byte {
	row = append(row, "<card>"...)
	for i, value := range c.values() {
		row = appendAll(row, "<", cardNames[i], ">", value, "</", cardNames[i], ">")
	}
	return append(row, "</card>"...)
}

func cardLines(head, between, tail string, appendCard func(card, []byte) []byte) func(*bufio.Writer, int) error {
	return func(out *bufio.Writer, rows int) error {
		_, err := out.WriteString(head)
		for n, before := 1, ""; n <= rows && err == nil; n, before = n+1, between {
			_, err = out.Write(appendCard(cardAt(n), append(out.AvailableBuffer(), before...)))
		}
		if err == nil {
			_, err = out.WriteString(tail)
		}
		return err
	}
}

// stage writes the trial's one file, synced as writeCards does.
func (f inputFormat) stage(t *trial) (size int64, err error) {
	file, err := os.Create(t.input())
	if err != nil {
		return 0, err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	err = errors.Join(f.write(out, t.rows), out.Flush(), file.Sync())
	info, statErr := file.Stat()
	if err = errors.Join(err, statErr, file.Close()); err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// converting times a program on the cards in this format.
func (f inputFormat) converting(prepare setup) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		size, err := f.stage(t)
		if err != nil {
			return m, err
		}
		c, err := prepare(ctx, t, "")
		if err != nil {
			return m, err
		}
		u, err := t.run(ctx, c)
		if err != nil {
			return m, err
		}
		m, err = t.checkOutput(u)
		m.inputBytes = size
		return m, err
	}
}

func (f inputFormat) chuteConvert(ctx context.Context, t *trial, url string) (command, error) {
	c, err := chuteConvert(ctx, t, url)
	err = errors.Join(err, os.WriteFile(t.path("schemas/card_transactions.yaml"), []byte(f.schema), 0o600))
	for name, content := range f.files {
		err = errors.Join(err, os.WriteFile(t.path(filepath.FromSlash(name)), []byte(content), 0o600))
	}
	return c, err
}

func duckDBOnJSON(layout string) setup {
	return func(_ context.Context, t *trial, _ string) (command, error) {
		return t.peer("duckdb", "", []string{"JSON_FORMAT=" + layout}, "-f", "duckdb-json.sql")
	}
}

func xmlLoop(_ context.Context, t *trial, _ string) (command, error) {
	return command{program: "xmlloop", args: []string{t.input()}, stdout: t.output()}, nil
}

// rowsIn is about how many cards make a file of the given size.
func (f inputFormat) rowsIn(size int) int {
	const sample = 1000
	var written strings.Builder
	out := bufio.NewWriter(&written)
	_ = errors.Join(f.write(out, sample), out.Flush()) // a Builder does not fail
	return min(max(1, size*sample/written.Len()), maxRecords)
}

// formatWorkloads compares the input formats, and their memory at two sizes:
// 20 MB and 2 GB, at the default count of rows.
func formatWorkloads(o options) []workload {
	const smallBytesPerRow, growth = 20, 100
	oneFile := job{files: 1, rows: o.rows, perMessage: 1}
	speed := workload{
		name: "formats", title: fmt.Sprintf("%s rows in each format, converted to an NDJSON file", comma(o.rows)), job: oneFile,
		columns: []column{megabyteRate, inputColumn, rateColumns("Rows/s", job.records)[0], sameFormatRatio, peakColumn, cpuColumn, runsColumn},
	}
	memory := workload{
		name: "format-memory", title: "chute at a hundred times the bytes", job: job{files: 1},
		columns: append([]column{inputColumn}, memoryColumns...),
	}
	for _, f := range inputFormats() {
		chute := contestant{name: f.name, method: f.converting(f.chuteConvert)}
		speed.contestants = append(speed.contestants, chute)
		for _, y := range f.yardsticks {
			speed.contestants = append(speed.contestants, contestant{name: f.name + ", " + y.name, peer: y.peer, baseline: y.peer == "", method: f.converting(y.prepare)})
		}
		for _, times := range []int{1, growth} {
			chute.once, chute.resize = true, func(job) job {
				return job{files: 1, rows: f.rowsIn(times * smallBytesPerRow * o.rows), perMessage: 1}
			}
			if !f.bounded {
				memory.contestants = append(memory.contestants, chute)
			}
		}
	}
	return []workload{speed, memory}
}

var (
	inputColumn  = column{"Input", func(r *row, _ []*row) string { return figure(float64(r.runs[0].inputBytes)/1e6) + " MB" }}
	megabyteRate = column{"MB/s", func(r *row, _ []*row) string { return figure(r.rate(int(r.runs[0].inputBytes), 0.5) / 1e6) }}

	// sameFormatRatio compares a yardstick with chute's row for its format.
	sameFormatRatio = column{"chute / this", func(r *row, table []*row) string {
		format, _, _ := strings.Cut(r.name, ",")
		chute := slices.IndexFunc(table, func(other *row) bool { return other.name == format })
		return speedRatio(func(r *row) float64 { return r.rate(r.job.records(), 0.5) }).cell(r, table[chute:])
	}}
)
