package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

const queryTimeout = time.Minute

// Literals, quoted names, comments and casts are matched too, so as to be passed over.
var keyParameter = regexp.MustCompile(`'[^']*'|"[^"]*"|--.*|/\*(?s:.*?)\*/|::|:key\b`)

// Statement is the users' query, with :key made a bound parameter.
type Statement struct{ text string }

// ParseStatement reads the users' query.
func ParseStatement(query string) (Statement, error) {
	// SQLite takes PostgreSQL's numbered parameters as well.
	text := keyParameter.ReplaceAllStringFunc(query, func(match string) string {
		if match == ":key" {
			return "$1"
		}
		return match
	})
	if text == query {
		return Statement{}, errors.New("the query must use :key, outside quotes, as in: WHERE code = :key")
	}
	return Statement{text}, nil
}

// Query is a Finder over the users' own table.
type Query struct {
	DB        *sqldb.DB
	Flow      string
	Statement Statement
}

// Find implements Finder. A query that the database turns down gives a route
// with a fault, so that the partner is held until the query works.
func (q Query) Find(ctx context.Context, key string) ([]Route, error) {
	routes, err := q.rows(ctx, key)
	if sqldb.Refused(err) {
		route := NewRoute(q.Flow, key)
		route.Fault = "the lookup query failed: " + record.Safe(err.Error())
		return []Route{route}, nil
	}
	if len(routes) == 0 && err == nil {
		// A numeric key column refuses *, and so has no such row.
		if routes, err = q.rows(ctx, Anyone); sqldb.Refused(err) {
			return nil, nil
		}
	}
	return routes, err
}

// Try runs the query with a key that matches nothing, to see if the database takes it.
func (q Query) Try(ctx context.Context) error {
	rows, err := q.DB.Pool().QueryContext(ctx, q.Statement.text, nil)
	if err != nil {
		return err
	}
	return errors.Join(rows.Err(), rows.Close())
}

func (q Query) rows(ctx context.Context, key string) ([]Route, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	base := NewRoute(q.Flow, key)
	rows, err := q.DB.Pool().QueryxContext(ctx, q.Statement.text, base.Partner)
	if err != nil {
		return nil, err
	}
	routes, err := scanRoutes(rows, base)
	arrange(routes)
	return routes, err
}

// scanRoutes reads and closes rows. Columns that are not a route's become vars.
func scanRoutes(rows *sqlx.Rows, base Route) ([]Route, error) {
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	var routes []Route
	for rows.Next() {
		values, err := rows.SliceScan()
		if err != nil {
			return nil, err
		}
		route, extra := base, map[string]any{}
		for i, column := range columns {
			value := plainValue(values[i], column.DatabaseTypeName())
			if name := strings.ToLower(column.Name()); !slices.Contains(Columns, name) {
				extra[column.Name()] = value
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
func plainValue(value any, columnType string) any {
	switch value := value.(type) {
	case []byte:
		switch columnType {
		case "NUMERIC":
			return json.Number(value)
		case "JSON", "JSONB":
			return jsonText(value)
		}
		return string(value)
	case float64:
		return json.Number(strconv.FormatFloat(value, 'f', -1, 64))
	case time.Time:
		switch columnType {
		case "DATE":
			return value.Format(time.DateOnly)
		case "TIME":
			return value.Format("15:04:05.999999999")
		case "TIMESTAMP", "DATETIME":
			if _, offset := value.Zone(); offset == 0 {
				return value.Format("2006-01-02T15:04:05.999999999")
			}
		}
		return value.Format(time.RFC3339Nano)
	default:
		return value
	}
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
