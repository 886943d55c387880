package sqldb

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/chute/chute/record"
	"github.com/chute/chute/record/strftime"
)

// Storage is how a column keeps values, where their kind does not say it all.
type Storage uint8

// The storages.
const (
	Plain   Storage = iota
	Float32         // PostgreSQL's real
	Float64
	Numeric // SQLite's affinity, which makes an integer or a float of whatever it can
	Bytes   // as text, \x and hex digits
	Parsed  // text that PostgreSQL reads exactly or refuses, such as a uuid
	Zoned   // PostgreSQL's timestamptz
	Foreign // read as text, and not written, as PostgreSQL may round or cut it
)

// Column is what chute needs to know of a column.
type Column struct {
	Name     string
	Declared string // its type, as the database has it
	Cast     string `json:",omitempty"` // in PostgreSQL, that type without limits, to which a cast cuts nothing
	Kind     record.Kind
	Storage  Storage
	Size     int // characters, digits or bits; 0 is any
	Scale    int // places of a decimal or of a second; -1 is any

	Generated bool `json:",omitempty"` // computed from other columns
	Identity  bool `json:",omitempty"` // GENERATED ALWAYS
	Collated  bool `json:",omitempty"` // different text may be equal
}

var typeLimits = regexp.MustCompile(`\s*\(\s*(\d+)\s*(?:,\s*(-?\d+)\s*)?\)`)

// NewColumn describes a column by the name of its type.
func NewColumn(dialect Dialect, name, declared string) Column {
	c, scale := Column{Name: name, Declared: declared, Scale: -1}, 0
	limits := typeLimits.FindStringSubmatch(declared)
	if limits != nil {
		c.Size, _ = strconv.Atoi(limits[1])
		scale, _ = strconv.Atoi(limits[2])
	}
	bare := strings.ToLower(typeLimits.ReplaceAllString(declared, ""))
	if dialect == SQLite {
		c.Kind, c.Storage = sqliteType(bare)
	} else {
		c.Kind, c.Storage = postgresType(bare)
	}
	switch {
	case c.Kind == record.Int:
		c.Size = map[string]int{"smallint": 16, "integer": 32}[bare]
		if dialect == SQLite {
			c.Size = 0
		}
	case c.Kind == record.Decimal && c.Storage != Float64 && limits != nil:
		if c.Scale = scale; scale < 0 {
			c.Scale, c.Storage = -1, Foreign
		}
	case dialect == Postgres && (c.Kind == record.Time || c.Kind == record.Timestamp):
		if c.Scale = 6; limits != nil {
			c.Scale = c.Size
		}
	}
	return c
}

// postgresType takes the names of both the catalog and the driver.
func postgresType(name string) (record.Kind, Storage) {
	switch name {
	case "text", "character varying", "character", "varchar", "bpchar":
		return record.String, Plain
	case "smallint", "integer", "bigint", "int2", "int4", "int8":
		return record.Int, Plain
	case "numeric":
		return record.Decimal, Plain
	case "real", "float4":
		return record.Decimal, Float32
	case "double precision", "float8":
		return record.Decimal, Float64
	case "boolean", "bool":
		return record.Bool, Plain
	case "date":
		return record.Date, Plain
	case "time", "time without time zone":
		return record.Time, Plain
	case "timestamp", "timestamp without time zone":
		return record.Timestamp, Plain
	case "timestamptz", "timestamp with time zone":
		return record.Timestamp, Zoned
	case "bytea":
		return record.String, Bytes
	case "uuid", "json", "jsonb", "xml", "inet", "cidr", "macaddr", "citext":
		return record.String, Parsed
	}
	return record.String, Foreign
}

// sqliteType follows SQLite's rules of affinity, in their order.
func sqliteType(name string) (record.Kind, Storage) {
	has := func(pattern ...string) (found bool) {
		for _, part := range pattern {
			found = found || strings.Contains(name, part)
		}
		return found
	}
	switch {
	case has("int"):
		return record.Int, Plain
	case name == "decimal_text":
		return record.Decimal, Plain
	case has("char", "clob", "text"):
		return record.String, Plain
	case has("blob"):
		return record.String, Bytes
	case name == "":
		return record.Any, Plain
	case has("real", "floa", "doub"): //nolint:misspell // SQLite's own rule
		return record.Decimal, Float64
	case has("numeric", "decimal", "number", "money"):
		return record.Decimal, Numeric
	case has("bool"):
		return record.Bool, Plain
	case has("timestamp", "datetime"):
		return record.Timestamp, Plain
	case name == "date":
		return record.Date, Plain
	case name == "time":
		return record.Time, Plain
	}
	return record.Any, Numeric
}

// Read makes a value of what a driver gave for the column. Its error reads on from that value.
func (c *Column) Read(given any) (v record.Value, err error) {
	switch given := given.(type) {
	case nil:
		return v, nil
	case bool:
		v = record.NewBool(given)
	case int64:
		if v = record.NewInt(given); c.Kind == record.Bool && (given == 0 || given == 1) {
			v = record.NewBool(given == 1)
		}
	case float64:
		v, err = parseNumber(strconv.FormatFloat(given, 'f', -1, 64))
	case time.Time:
		v, err = c.readTime(given)
	case string:
		v, err = c.readText(given)
	case []byte:
		if c.Storage == Bytes {
			return record.NewString(`\x` + hex.EncodeToString(given)), nil
		}
		if c.Kind == record.Any {
			return v, errors.New("is bytes, in a column that is not declared BLOB")
		}
		v, err = c.readText(string(given))
	}
	switch {
	case err != nil || v.IsNull() || c.Kind == record.Any:
	case c.Kind == record.Decimal && v.Kind().IsNumber():
		if v = v.Decimal(); v.Scale() < c.Scale {
			return v.Rescale(c.Scale)
		}
	case v.Kind() != c.Kind:
		err = c.misfit()
	}
	return v, err
}

func (c *Column) misfit() error {
	return fmt.Errorf("is not a value of the column's type, %s", c.Declared)
}

func parseNumber(text string) (record.Value, error) {
	v, err := record.ParseDecimal(text)
	if err != nil {
		return v, fmt.Errorf("is not a number of at most %d digits", record.MaxDigits)
	}
	return v, nil
}

func (c *Column) readText(text string) (record.Value, error) {
	switch {
	case !utf8.ValidString(text):
		return record.Value{}, errors.New("is not UTF-8")
	case c.Storage == Bytes:
		return record.NewString(`\x` + hex.EncodeToString([]byte(text))), nil
	case c.Kind == record.String || c.Kind == record.Any:
		return record.NewString(text), nil
	case text == "": // as SQLite's own import leaves an empty cell
		return record.Value{}, nil
	case c.Kind == record.Decimal:
		return parseNumber(text)
	case c.Kind == record.Bool && (text == "true" || text == "false"):
		return record.NewBool(text == "true"), nil
	case c.Kind == record.Int || c.Kind == record.Bool:
		return record.Value{}, c.misfit()
	}
	v, err := strftime.ParseISO(text, c.Kind)
	if errors.Is(err, strftime.ErrMismatch) {
		err = c.misfit()
	}
	return v, err
}

func (c *Column) readTime(t time.Time) (record.Value, error) {
	_, offset := t.Zone()
	switch {
	case c.Kind == record.String: // a time of day with a zone
		return record.NewString(t.Format("15:04:05.999999Z07:00")), nil
	case c.Kind == record.Time && t.YearDay() > 1:
		return record.Value{}, errors.New("is 24:00, which is not a time of day")
	case c.Storage == Zoned:
		t = t.UTC()
	}
	v, ok := record.FromWall(c.Kind, t)
	if !ok {
		return v, errors.New("is outside the years 1 to 9999")
	}
	if c.Storage == Zoned || offset != 0 {
		v = record.NewInstant(t)
	}
	return v, nil
}
