package restore

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
)

// table is one that both databases have, with its columns as PostgreSQL types them.
type table struct {
	name    string
	columns []column
}

type column struct {
	Name, Type string
	Identity   bool
}

func describe(ctx context.Context, source, target *sqlx.Tx, name string) (table, error) {
	t := table{name: name}
	var wanted, found []string
	err := errors.Join(
		source.SelectContext(ctx, &wanted, "SELECT name FROM pragma_table_info(?)", name),
		target.SelectContext(ctx, &t.columns, `SELECT column_name AS name, data_type AS type, is_identity = 'YES' AS identity
			FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1 ORDER BY ordinal_position`, name))
	if err != nil {
		return t, err
	}
	for _, c := range t.columns {
		found = append(found, c.Name)
	}
	for _, one := range wanted {
		if !slices.Contains(found, one) {
			return t, fmt.Errorf("PostgreSQL has no place for %s.%s; add it there, or drop it from the SQLite file", name, one)
		}
	}
	t.columns = slices.DeleteFunc(t.columns, func(c column) bool { return !slices.Contains(wanted, c.Name) })
	return t, nil
}

func (t table) quoted() string { return pq.QuoteIdentifier(t.name) }

func (t table) columnList() string {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = pq.QuoteIdentifier(c.Name)
	}
	return strings.Join(names, ", ")
}

// move copies the table, unless that is done, and compares the two. It returns how many rows there are.
func (t table) move(ctx context.Context, source, target *sqlx.Tx, copied bool) (rows int64, err error) {
	var sent, stored digest
	if copied {
		sent, err = t.read(ctx, source, nil)
	} else {
		sent, err = t.copy(ctx, source, target)
	}
	if err == nil {
		stored, err = t.read(ctx, target, nil)
	}
	if err == nil && stored != sent {
		err = fmt.Errorf("its %d rows in PostgreSQL differ from the %d in SQLite", stored.rows, sent.rows)
	}
	return sent.rows, err
}

func (t table) copy(ctx context.Context, source, target *sqlx.Tx) (sent digest, err error) {
	// Triggers would record every route as new. What is there is a migration's first row, or an idle daemon's notes.
	if _, err := target.ExecContext(ctx, "ALTER TABLE "+t.quoted()+" DISABLE TRIGGER USER; TRUNCATE "+t.quoted()); err != nil {
		return sent, err
	}
	statement, err := target.PrepareContext(ctx, "COPY "+t.quoted()+" ("+t.columnList()+") FROM STDIN")
	if err != nil {
		return sent, err
	}
	defer statement.Close()
	sent, err = t.read(ctx, source, func(row []any) error {
		_, err := statement.Exec(row...) // with a context, each row would cost a goroutine; the transaction has one
		return err
	})
	if err == nil {
		_, err = statement.ExecContext(ctx) // errors of the rows come here
	}
	if err == nil {
		err = t.carryOn(ctx, source, target)
	}
	if err == nil {
		_, err = target.ExecContext(ctx, "ALTER TABLE "+t.quoted()+" ENABLE TRIGGER USER; ANALYZE "+t.quoted())
	}
	return sent, err
}

// carryOn keeps an identity column from giving out again the numbers of rows that have been deleted.
func (t table) carryOn(ctx context.Context, source, target *sqlx.Tx) error {
	for _, c := range t.columns {
		if !c.Identity {
			continue
		}
		name, last := pq.QuoteIdentifier(c.Name), int64(0)
		if err := source.GetContext(ctx, &last, "SELECT max((SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?), "+
			"(SELECT coalesce(max("+name+"), 0) FROM "+t.quoted()+"))", t.name); err != nil {
			return err
		}
		if _, err := target.ExecContext(ctx, fmt.Sprintf("ALTER TABLE %s ALTER %s RESTART WITH %d", t.quoted(), name, last+1)); err != nil {
			return err
		}
	}
	return nil
}

// digest stands for a table's rows, in whatever order they come.
type digest struct {
	rows int64
	sum  uint64
}

// read goes through the table in either database.
func (t table) read(ctx context.Context, from *sqlx.Tx, visit func(row []any) error) (d digest, err error) {
	rows, err := from.QueryContext(ctx, "SELECT "+t.columnList()+" FROM "+t.quoted())
	if err != nil {
		return d, err
	}
	defer rows.Close()
	row, into := make([]any, len(t.columns)), make([]any, len(t.columns))
	for i := range row {
		into[i] = &row[i]
	}
	var encoded []byte
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return d, err
		}
		encoded = encoded[:0]
		for i, c := range t.columns {
			if row[i], err = c.convert(row[i]); err != nil {
				return d, err
			}
			encoded = appendValue(encoded, row[i])
		}
		if d.rows, d.sum = d.rows+1, d.sum+xxhash.Sum64(encoded); visit != nil {
			if err := visit(row); err != nil {
				return d, err
			}
		}
	}
	return d, rows.Err()
}

// convert gives a value the column's type. SQLite stores whatever plain SQL gave it.
func (c column) convert(value any) (any, error) {
	if blob, ok := value.([]byte); ok {
		if c.Type == "bytea" {
			return append([]byte{}, blob...), nil // an empty one may be nil, which is NULL
		}
		value = string(blob)
	}
	switch value := value.(type) {
	case nil, bool:
		return value, nil
	case int64:
		if c.Type == "boolean" && (value == 0 || value == 1) {
			return value == 1, nil
		} else if c.Type == "bigint" || c.Type == "integer" {
			return value, nil
		}
	case string:
		switch c.Type {
		case "text":
			return value, nil
		case "bytea":
			return []byte(value), nil
		case "boolean":
			if truth, err := strconv.ParseBool(value); err == nil {
				return truth, nil
			}
		}
	}
	return nil, fmt.Errorf("a value in the column %s is not of the type %s; correct it in the SQLite file", c.Name, c.Type)
}

func appendValue(to []byte, value any) []byte {
	switch value := value.(type) {
	case bool:
		return strconv.AppendBool(to, value)
	case int64:
		return binary.AppendVarint(append(to, 'i'), value)
	case string:
		return append(binary.AppendUvarint(append(to, 's'), uint64(len(value))), value...)
	case []byte:
		return append(binary.AppendUvarint(append(to, 'b'), uint64(len(value))), value...)
	}
	return append(to, 'n')
}
