package lookup

import (
	"context"
	"errors"
	"time"

	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

const queryTimeout = time.Minute

// Statement is the users' query, with :key made a bound parameter.
type Statement struct{ text string }

// ParseStatement reads the users' query.
func ParseStatement(query string) (Statement, error) {
	// SQLite takes PostgreSQL's numbered parameters as well.
	text := sqldb.ReplaceParameters(query, func(name string) string {
		if name == "key" {
			return "$1"
		}
		return ":" + name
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
	routes, err := scanRoutes(rows, q.DB.Address.Dialect, base)
	arrange(routes)
	return routes, err
}
