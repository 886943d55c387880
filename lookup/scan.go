package lookup

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"

	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// scanRoutes reads and closes rows. Columns that are not a route's become vars.
func scanRoutes(rows *sqlx.Rows, dialect sqldb.Dialect, base Route) ([]Route, error) {
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	columns := make([]sqldb.Column, len(types))
	for i, t := range types {
		columns[i] = sqldb.NewColumn(dialect, t.Name(), t.DatabaseTypeName())
	}
	var routes []Route
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return nil, err
		}
		route, extra := base, map[string]any{}
		for i, column := range columns {
			value := plainValue(values[i], column)
			if name := strings.ToLower(column.Name); !slices.Contains(Columns, name) {
				extra[column.Name] = value
			} else if value != nil {
				err = errors.Join(err, route.Set(name, fmt.Sprint(value)))
			}
		}
		if err = errors.Join(err, route.addVars(extra)); err != nil {
			route.Enabled, route.Fault = true, err.Error()
		}
		routes = append(routes, route)
	}
	return routes, rows.Err()
}

// plainValue turns a driver's value into one that JSON keeps exactly.
func plainValue(given any, column sqldb.Column) any {
	value, err := column.Read(given)
	if err != nil { // SQLite holds anything anywhere, and a var can be text
		if text, ok := given.([]byte); ok {
			return string(text)
		}
		return given
	}
	switch kind := value.Kind(); {
	case kind == record.Null:
		return nil
	case kind == record.Bool:
		return value.Bool()
	case kind.IsNumber():
		return json.Number(value.String())
	case column.Storage == sqldb.Parsed && strings.HasPrefix(column.Declared, "JSON"):
		return jsonText(value.Text())
	}
	return value.String()
}

// jsonText is a JSON column: text as a route's column, and itself as a var.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) { return []byte(t), nil }

func (r *Route) addVars(extra map[string]any) error {
	if len(extra) == 0 {
		return nil
	}
	var own map[string]json.RawMessage
	if r.Vars != "" {
		if err := json.Unmarshal([]byte(r.Vars), &own); err != nil {
			return fmt.Errorf("vars must be a JSON object: %w", err)
		}
	}
	for name, value := range own {
		if _, twice := extra[name]; twice {
			return fmt.Errorf("%s is both a column and in vars; keep one", record.Safe(name))
		}
		extra[name] = value
	}
	text, err := json.Marshal(extra)
	r.Vars = string(text)
	return err
}
