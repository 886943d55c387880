package table

import (
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
	"github.com/chute/chute/sqldb"
)

// createdTypes are the types of a new table's columns, where they are not text.
// SQLite would make floats of a DECIMAL's values, but keeps those of any type with TEXT in its name.
var createdTypes = map[sqldb.Dialect]map[record.Kind]string{
	sqldb.SQLite: {
		record.Int: "INTEGER", record.Decimal: "DECIMAL_TEXT", record.Bool: "BOOLEAN",
		record.Date: "DATE", record.Time: "TIME", record.Timestamp: "TIMESTAMP",
	},
	sqldb.Postgres: {
		record.Int: "bigint", record.Decimal: "numeric", record.Bool: "boolean",
		record.Date: "date", record.Time: "time without time zone", record.Timestamp: "timestamp without time zone",
	},
}

func newColumn(dialect sqldb.Dialect, field record.Field) (sqldb.Column, error) {
	if dialect == sqldb.Postgres && len(field.Name) > sqldb.MaxNameBytes {
		return sqldb.Column{}, fmt.Errorf("the name %s is longer than PostgreSQL's %d bytes; rename the field in a mapping", record.Safe(field.Name), sqldb.MaxNameBytes)
	}
	declared, ok := createdTypes[dialect][field.Type.Kind]
	if !ok {
		declared = "text"
	}
	return sqldb.NewColumn(dialect, field.Name, declared), nil
}

// declare is the field that a column's values are first converted to.
func declare(c sqldb.Column, given record.Type) schemas.Field {
	kind := c.Kind
	if kind == record.Any {
		if kind = given.Kind; kind == record.Null || kind >= record.Group {
			kind = record.String
		}
	}
	field := schemas.Field{Type: kind.String()}
	if c.Kind == record.Decimal && c.Scale >= 0 && c.Scale <= record.MaxDigits {
		field.Scale = &c.Scale
	}
	return field
}

// fit returns a converted value as the column is to get it, or says what the column would change.
func (t *Target) fit(c *sqldb.Column, v record.Value) (_ record.Value, problem string) {
	switch v.Kind() {
	case record.String:
		if v.Text() == "" && c.Storage == sqldb.Parsed {
			return record.Value{}, ""
		}
		return v, t.textProblem(c, v.Text())
	case record.Int:
		if c.Kind == record.Int && c.Size > 0 && v.Int()>>(c.Size-1) != v.Int()>>63 {
			problem = "is too large"
		}
	case record.Decimal:
		return v, decimalProblem(c, v)
	case record.Time, record.Timestamp:
		_, zoned := v.Offset()
		switch {
		case c.Scale >= 0 && v.Wall().Nanosecond()%int(math.Pow10(9-c.Scale)) != 0:
			problem = "has too fine a fraction of a second"
		case t.table.Dialect == sqldb.Postgres && !t.Create:
			problem = zoneProblem(c, zoned)
		}
	}
	return v, problem
}

func zoneProblem(c *sqldb.Column, zoned bool) string {
	switch {
	case zoned && c.Storage != sqldb.Zoned:
		return "would lose its zone"
	case !zoned && c.Storage == sqldb.Zoned:
		return "needs a zone"
	}
	return ""
}

// sqliteNumber is the text that SQLite's affinity makes a number of.
var sqliteNumber = regexp.MustCompile(`^[\s\v]*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?[\s\v]*$`)

func (t *Target) textProblem(c *sqldb.Column, text string) string {
	switch {
	case c.Storage == sqldb.Bytes:
		if _, ok := decodeBytes(text); !ok {
			return `must be \x and hex digits`
		}
	case c.Storage == sqldb.Numeric:
		if n, _ := strconv.ParseInt(text, 10, 64); sqliteNumber.MatchString(text) && strconv.FormatInt(n, 10) != text {
			return "would become a number"
		}
	case c.Size > 0 && len(text) > c.Size && utf8.RuneCountInString(text) > c.Size:
		return "is too long"
	case t.table.Dialect == sqldb.Postgres && strings.IndexByte(text, 0) >= 0:
		return "has a NUL character, which can't be"
	}
	return ""
}

func decodeBytes(text string) ([]byte, bool) {
	digits, ok := strings.CutPrefix(text, `\x`)
	data, err := hex.AppendDecode([]byte{}, []byte(digits))
	return data, (ok || text == "") && err == nil
}

func decimalProblem(c *sqldb.Column, v record.Value) string {
	if c.Scale >= 0 {
		var buffer [48]byte
		digits := 0
		for _, b := range v.Append(buffer[:0]) {
			if b > '0' || b == '0' && digits > 0 {
				digits++
			}
		}
		if digits > c.Size {
			return "is too large"
		}
	}
	exact := true
	switch _, whole := v.Whole(); {
	case c.Storage == sqldb.Float32:
		_, exact = asFloat(v, 32)
	case c.Storage == sqldb.Float64, c.Storage == sqldb.Numeric && !whole:
		_, exact = asFloat(v, 64)
	}
	if !exact {
		return "would be rounded to a float"
	}
	return ""
}

// asFloat reports whether a float of that many bits reads back as the same number.
func asFloat(v record.Value, bits int) (f float64, exact bool) {
	f, _ = strconv.ParseFloat(v.String(), bits)
	back, err := record.ParseDecimal(strconv.FormatFloat(f, 'f', -1, bits))
	return f, err == nil && record.Equal(back, v)
}

const remedyOfMisfit = "correct it, change it in a mapping, or change the column's type"

func (h *header) misfit(i int, v record.Value, problem string) *record.Error {
	return &record.Error{
		Field: h.Fields[i].Name, Value: record.Show(v.String(), h.Fields[i].Type.HoldsSensitive()),
		Problem: fmt.Sprintf("%s in a column of the type %s", problem, h.Columns[i].Declared), Remedy: remedyOfMisfit,
	}
}

// forColumn rewords a conversion's error, whose remedy is for a schema's field.
func forColumn(err *record.Error) *record.Error {
	if strings.Contains(err.Remedy, "`") {
		err.Remedy = "correct it, read the file with a schema that says what it means, or change it in a mapping"
	}
	err.Problem = strings.ReplaceAll(err.Problem, "the field's", "the column's")
	return err
}
