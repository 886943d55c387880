package table

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

const queryTimeout = 5 * time.Minute

// Query is a lookup step's query, which can only read. It is a mapping.Query.
type Query struct {
	db      *sqldb.DB
	text    string
	columns []sqldb.Column
	used    []int    // the parameters in the order of their numbers, as positions in a set
	casts   []string // in PostgreSQL, their types
}

// NewQuery has the database check a query whose :parameters are the given ones.
// What is wrong with the query is a *record.Error, and any other error an outage.
func NewQuery(ctx context.Context, db *sqldb.DB, text string, parameters []string) (*Query, error) {
	q := &Query{db: db}
	var unknown error
	// The line end closes a comment.
	text = "SELECT * FROM (" + strings.TrimRight(text, "; \t\r\n") + "\n) t"
	bind := func(place func(n int) string) string {
		return sqldb.ReplaceParameters(text, func(name string) string {
			at := slices.Index(parameters, name)
			if at < 0 {
				unknown = fmt.Errorf("`with` does not give :%s; %s", name, definition.Hint(name, parameters))
			}
			if !slices.Contains(q.used, at) {
				q.used = append(q.used, at)
			}
			return place(slices.Index(q.used, at))
		})
	}
	numbered := bind(func(n int) string { return fmt.Sprint("$", n+1) }) // SQLite takes these too
	for at, name := range parameters {
		if unknown == nil && !slices.Contains(q.used, at) {
			unknown = fmt.Errorf("it does not use :%s, outside quotes, though `with` gives it", name)
		}
	}
	if unknown != nil {
		return nil, record.AsError(unknown)
	}
	if isMissing(db.Address) {
		return nil, &record.Error{Problem: fmt.Sprintf("there is no database %s", db.Address)}
	}
	if err := q.reading(ctx, func(ctx context.Context, tx *sqlx.Tx) error { return q.describe(ctx, tx, numbered) }); err != nil {
		return nil, q.explain(err, nil)
	}
	var columns []string
	for _, c := range q.columns {
		columns = append(columns, selected(db.Address.Dialect, c))
	}
	if db.Address.Dialect == sqldb.SQLite {
		q.text = fmt.Sprintf("SELECT 1, %s FROM (%s) t LIMIT 2", strings.Join(columns, ", "), numbered)
		return q, nil
	}
	arrays, names := "$1::int[]", "chute_n"
	for n := range q.used {
		arrays, names = fmt.Sprintf("%s, $%d::text[]", arrays, n+2), fmt.Sprintf("%s, chute_%d", names, n)
	}
	lateral := bind(func(n int) string { return fmt.Sprintf("(chute_given.chute_%d::%s)", n, q.casts[n]) })
	q.text = fmt.Sprintf("SELECT chute_n, t.* FROM unnest(%s) chute_given(%s), LATERAL (%s LIMIT 2) t", arrays, names, lateral)
	return q, nil
}

func (q *Query) reading(ctx context.Context, do func(context.Context, *sqlx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	tx, err := q.db.Pool().BeginTxx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // nothing was changed
	return do(ctx, tx)
}

// describe learns the columns, and the types that PostgreSQL takes the parameters for.
func (q *Query) describe(ctx context.Context, tx *sqlx.Tx, numbered string) error {
	probe := numbered + " LIMIT 0"
	statement, err := tx.PrepareContext(ctx, probe)
	if err != nil {
		return err
	}
	defer statement.Close()
	if q.db.Address.Dialect == sqldb.Postgres {
		err := tx.SelectContext(ctx, &q.casts, `SELECT format_type(type, -1) FROM
			unnest((SELECT parameter_types FROM pg_prepared_statements WHERE statement = $1 LIMIT 1)) WITH ORDINALITY p(type, n) ORDER BY n`, probe)
		if err != nil {
			return err
		}
		if len(q.casts) != len(q.used) {
			return &record.Error{Problem: "its parameters can't be told; write each as :name, and connect without a pooler that renames statements"}
		}
	}
	rows, err := statement.QueryContext(ctx, make([]any, len(q.used))...)
	if err != nil {
		return err
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	for _, column := range types {
		q.columns = append(q.columns, sqldb.NewColumn(q.db.Address.Dialect, column.Name(), column.DatabaseTypeName()))
	}
	return errors.Join(err, rows.Err())
}

// Columns implements mapping.Query.
func (q *Query) Columns() []string { return layoutOf(q.columns).Names() }

// Fetch implements mapping.Query, with one statement for all the sets in PostgreSQL.
func (q *Query) Fetch(ctx context.Context, sets [][]record.Value) ([][][]record.Value, error) {
	found := make([][][]record.Value, len(sets))
	err := q.reading(ctx, func(ctx context.Context, tx *sqlx.Tx) error {
		statement, err := tx.PrepareContext(ctx, q.text)
		if err != nil {
			return err
		}
		defer statement.Close()
		if q.db.Address.Dialect == sqldb.Postgres {
			return q.collect(ctx, statement, q.arrays(sets), found)
		}
		for i := 0; i < len(sets) && err == nil; i++ {
			arguments := make([]any, len(q.used))
			for n, at := range q.used {
				arguments[n] = sqliteValue(&sqldb.Column{Kind: record.Any}, sets[i][at])
			}
			err = q.collect(ctx, statement, arguments, found[i:])
		}
		return err
	})
	return found, q.explain(err, sets)
}

func (q *Query) arrays(sets [][]record.Value) []any {
	arrays := []any{textArray(len(sets), func(i int) record.Value { return record.NewInt(int64(i + 1)) })}
	for n, at := range q.used {
		isText := sqldb.NewColumn(sqldb.Postgres, "", q.casts[n])
		arrays = append(arrays, textArray(len(sets), func(i int) (v record.Value) {
			// As everywhere, empty text is null for any other type.
			if v = sets[i][at]; v.Kind() == record.String && v.Text() == "" && (isText.Kind != record.String || isText.Storage != sqldb.Plain) {
				return record.Value{}
			}
			return v
		}))
	}
	return arrays
}

// collect adds each row to the set whose number, from 1, it begins with.
func (q *Query) collect(ctx context.Context, statement *sql.Stmt, arguments []any, found [][][]record.Value) error {
	rows, err := statement.QueryContext(ctx, arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var set int
	scanned := newCells(1 + len(q.columns))
	for scanned.pointers[0] = &set; rows.Next(); {
		if err := rows.Scan(scanned.pointers...); err != nil {
			return err
		}
		row := make([]record.Value, len(q.columns))
		for i := range row {
			var fault *record.Error
			if row[i], fault = scanned.read(1+i, &q.columns[i]); fault != nil {
				return fault
			}
		}
		found[set-1] = append(found[set-1], row)
	}
	return rows.Err()
}

// explain tells a refusal from an outage. Any parameter may be sensitive, so none is shown.
func (q *Query) explain(err error, sets [][]record.Value) error {
	if _, isFault := errors.AsType[*record.Error](err); isFault || err == nil {
		return err
	}
	reason, _, refused := sqldb.Objection(err)
	if !refused {
		return fmt.Errorf("database %s: %w", q.db.Address, err)
	}
	for _, v := range slices.Concat(sets...) {
		reason = strings.ReplaceAll(reason, `"`+v.String()+`"`, `"`+record.Hide(v.String())+`"`)
	}
	return &record.Error{Problem: record.Safe(fmt.Sprintf("database %s refuses the lookup's query: %s", q.db.Address, record.SafeData(reason)))}
}
