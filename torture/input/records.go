package input

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strconv"
)

// memos are as a file has them, and as JSON must after the mapping, which makes them upper case.
var memos = [...]struct{ csv, json string }{
	{`rent`, `"RENT"`},
	{``, `""`},
	{`"a, b"`, `"A, B"`},
	{`"the ""fee"""`, `"THE \"FEE\""`},
	{`café`, `"CAFÉ"`},
	{"\"two\nlines\"", `"TWO\nLINES"`},
	{`c:\pay`, `"C:\\PAY"`},
	{` 007 `, `" 007 "`},
}

// BadAmount is in one amount of a file that must fail.
const BadAmount = "oops"

// Record is one row of a file.
type Record struct {
	File, Row int
	Partner   *Partner
	Cents     int64
	memo      int
}

// Record returns a row, counting from 0.
func (f *File) Record(row int) Record {
	x := (f.salt + uint64(row)) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	x ^= x >> 29
	return Record{
		File: f.original, Row: row, Partner: f.Partners[(x>>48)%uint64(len(f.Partners))],
		Cents: int64(x%10_000_000) - 500_000, memo: int(x>>40) % len(memos),
	}
}

// WriteCSV writes the file as its partner sends it.
func (f *File) WriteCSV(to io.Writer) error {
	out := bufio.NewWriterSize(to, 64<<10) // which remembers an error until Flush
	_, _ = out.WriteString("id,partner,amount,memo\n")
	for row := range f.Rows {
		r := f.Record(row)
		line := append(r.appendID(out.AvailableBuffer()), ',')
		line = AppendAmount(append(append(line, r.Partner.Name...), ','), r.Cents)
		if f.Fate == Failed && row == f.badRow {
			line = append(line, BadAmount...)
		}
		_, _ = out.Write(append(append(append(line, ','), memos[r.memo].csv...), '\n'))
	}
	return out.Flush()
}

// SHA256 is the file's hash, in hex.
func (f *File) SHA256() string {
	hash := sha256.New()
	_ = f.WriteCSV(hash) // a hash takes anything
	return hex.EncodeToString(hash.Sum(nil))
}

const jsonStart = `{"id":"`

// AppendJSON adds the record as it must arrive.
func (r Record) AppendJSON(text []byte) []byte {
	text = append(r.appendID(append(text, jsonStart...)), `","partner":"`...)
	text = AppendAmount(append(append(text, r.Partner.Name...), `","amount":`...), r.Cents)
	return append(append(append(text, `,"memo":`...), memos[r.memo].json...), '}')
}

func (r Record) appendID(text []byte) []byte {
	return strconv.AppendInt(append(strconv.AppendInt(text, int64(r.File), 10), '/'), int64(r.Row), 10)
}

// Identify reads the file and row from a record's JSON.
func Identify(text []byte) (file, row int, ok bool) {
	text, ok = bytes.CutPrefix(text, []byte(jsonStart))
	id, _, _ := bytes.Cut(text, []byte(`"`))
	fileText, rowText, _ := bytes.Cut(id, []byte("/"))
	file, fileErr := strconv.Atoi(string(fileText))
	row, rowErr := strconv.Atoi(string(rowText))
	return file, row, ok && fileErr == nil && rowErr == nil && file >= 0 && row >= 0
}

// AppendAmount adds cents as a decimal with two places.
func AppendAmount(text []byte, cents int64) []byte {
	if cents < 0 {
		text, cents = append(text, '-'), -cents
	}
	return append(strconv.AppendInt(text, cents/100, 10), '.', byte('0'+cents/10%10), byte('0'+cents%10))
}
