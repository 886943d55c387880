package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jmoiron/sqlx"
)

// Table is a table's structure. It holds no secret, and keeps as JSON.
type Table struct {
	Dialect Dialect
	Name    Name
	Columns []Column // none if the table is not there
	Key     []string // its primary key
}

// Exists reports whether the table is there.
func (t Table) Exists() bool { return len(t.Columns) > 0 }

// Column finds a column by its name or, failing that, the only one with that name in another letter case.
func (t Table) Column(name string) (Column, bool) {
	var alike []Column
	for _, c := range t.Columns {
		if c.Name == name {
			return c, true
		}
		if strings.EqualFold(c.Name, name) {
			alike = append(alike, c)
		}
	}
	if len(alike) != 1 {
		return Column{}, false
	}
	return alike[0], true
}

type catalogRow struct {
	Name, Declared, Bare                      string
	Place                                     int // in the primary key, from 1
	Generated, Identity, Collated, Enumerated bool
}

const sqliteColumns = `SELECT name, type AS declared, pk AS place, hidden > 1 AS generated
FROM pragma_table_xinfo($1) WHERE hidden <> 1 ORDER BY cid`

// A domain counts as the type under it.
const postgresColumns = `WITH RECURSIVE typed(number, type, modifier) AS (
	SELECT attnum, atttypid, atttypmod FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
	UNION ALL
	SELECT number, typbasetype, typtypmod FROM typed JOIN pg_type ON oid = type AND typtype = 'd')
SELECT attname AS name, format_type(type, modifier) AS declared, format_type(type, -1) AS bare,
	coalesce((SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p'), 0) AS place,
	attgenerated <> '' AS generated, attidentity = 'a' AS identity, typtype = 'e' AS enumerated,
	EXISTS (SELECT FROM pg_collation c WHERE c.oid = attcollation AND NOT collisdeterministic) AS collated
FROM typed JOIN pg_type t ON t.oid = type AND typtype <> 'd' JOIN pg_attribute ON attrelid = to_regclass($1) AND attnum = number
ORDER BY attnum`

// MaxNameBytes is where PostgreSQL cuts a name.
const MaxNameBytes = 63

// Describe reads the structure of a table or view. In PostgreSQL, a name without
// quotes that is not there as it is written is tried in lower case.
func Describe(ctx context.Context, q sqlx.QueryerContext, dialect Dialect, name Name) (Table, error) {
	t, query, argument := Table{Dialect: dialect, Name: name}, postgresColumns, name.SQL()
	switch {
	case dialect == Postgres && max(len(name.Schema), len(name.Table)) > MaxNameBytes:
		return t, fmt.Errorf("the name %s is longer than PostgreSQL's %d bytes", name, MaxNameBytes)
	case dialect == SQLite && name.Schema != "" && name.Schema != "main":
		return t, fmt.Errorf("SQLite has no schema %s; put a name that has a dot in double quotes", name.Schema)
	case dialect == SQLite:
		query, argument = sqliteColumns, name.Table
	}
	var rows []catalogRow
	if err := sqlx.SelectContext(ctx, q, &rows, query, argument); err != nil {
		return t, err
	}
	if lower := (Name{strings.ToLower(name.Schema), strings.ToLower(name.Table), name.Quoted}); rows == nil && !name.Quoted && lower != name {
		if found, err := Describe(ctx, q, dialect, lower); err != nil || found.Exists() {
			return found, err
		}
	}
	for _, row := range rows {
		c := NewColumn(dialect, row.Name, row.Declared)
		c.Cast, c.Generated, c.Identity, c.Collated = row.Bare, row.Generated, row.Identity, row.Collated
		if row.Enumerated {
			c.Storage = Parsed
		}
		t.Columns = append(t.Columns, c)
	}
	slices.SortFunc(rows, func(a, b catalogRow) int { return a.Place - b.Place })
	for _, row := range rows {
		if row.Place > 0 {
			t.Key = append(t.Key, row.Name)
		}
	}
	return t, nil
}

// Dependents lists the other tables whose rows the database would delete or change with the table's.
func Dependents(ctx context.Context, q sqlx.QueryerContext, t Table) (names []string, err error) {
	if t.Dialect == SQLite {
		err = sqlx.SelectContext(ctx, q, &names, `SELECT DISTINCT m.name FROM sqlite_schema m, pragma_foreign_key_list(m.name) k
			WHERE m.type = 'table' AND k."table" = $1 COLLATE NOCASE AND m.name <> $1 COLLATE NOCASE AND k.on_delete NOT IN ('NO ACTION', 'RESTRICT')`, t.Name.Table)
		return names, err
	}
	err = sqlx.SelectContext(ctx, q, &names, `SELECT DISTINCT conrelid::regclass::text FROM pg_constraint
		WHERE confrelid = to_regclass($1) AND conrelid <> confrelid AND conparentid = 0 AND confdeltype NOT IN ('a', 'r')`, t.Name.SQL())
	return names, err
}
