package table

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// postgresApplier changes many rows with each statement.
type postgresApplier struct {
	*writer
	// undecided marks the timestamp columns of a new table that have had no
	// value yet. The first says whether the column has a zone.
	undecided []bool
	seen      map[string]int // how many changes each key has had in a batch
	searched  bool           // a row has been looked for by its key
	text      []byte
}

func newPostgresApplier(w *writer, created bool) *postgresApplier {
	return &postgresApplier{writer: w, undecided: slices.Repeat([]bool{created}, len(w.Columns)), seen: map[string]int{}}
}

func (a *postgresApplier) finish() error { return nil }

func (a *postgresApplier) apply(changes []change) error {
	if len(changes) == 0 {
		return nil
	}
	if a.Create {
		if err := a.settleZones(changes); err != nil {
			return err
		}
	}
	if !a.searched && needsKey(changes) {
		if err := a.preferIndex(); err != nil {
			return err
		}
	}
	return a.attempt(changes)
}

func needsKey(changes []change) bool {
	return slices.ContainsFunc(changes, func(c change) bool { return c.action.NeedsKey() })
}

// preferIndex keeps the planner from reading the whole table for each batch, if an index finds a key's row.
func (a *postgresApplier) preferIndex() error {
	a.searched = true
	key := textArray(len(a.Key), func(n int) record.Value { return record.NewString(a.Columns[a.Key[n]].Name) })
	_, err := a.tx.ExecContext(a.ctx, `SELECT set_config(setting, 'off', true)
		FROM unnest('{enable_seqscan,enable_hashjoin,enable_mergejoin,jit}'::text[]) setting
		WHERE EXISTS (SELECT FROM pg_index WHERE indrelid = to_regclass($1) AND indisvalid AND indpred IS NULL
			AND (indisunique OR indnkeyatts = cardinality($2::name[]))
			AND indkey[0:indnkeyatts - 1] <@ ARRAY(SELECT attnum FROM pg_attribute WHERE attrelid = indrelid AND attname = ANY($2)))`, a.name.SQL(), key)
	return err
}

func (a *postgresApplier) settleZones(changes []change) error {
	for i := range a.Columns {
		column := &a.Columns[i]
		for n := 0; n < len(changes) && column.Kind == record.Timestamp; n++ {
			c := &changes[n]
			if c.values == nil || c.values[i].IsNull() {
				continue
			}
			_, zoned := c.values[i].Offset()
			if a.undecided[i] && zoned {
				column.Declared, column.Cast, column.Storage = "timestamptz", "timestamptz", sqldb.Zoned
				if err := a.exec(fmt.Sprintf("ALTER TABLE %s ALTER %s TYPE timestamptz", a.name.SQL(), sqldb.Quote(column.Name))); err != nil {
					return err
				}
			}
			a.undecided[i] = false
			if problem := zoneProblem(column, zoned); problem != "" {
				return a.misfit(i, c.values[i], problem).At(record.Origin{Line: c.line})
			}
		}
	}
	return nil
}

// attempt applies the changes together or, if that is refused, half by half. That
// finds the row at fault, and cures a refusal that only their new order caused.
func (a *postgresApplier) attempt(changes []change) error {
	if err := a.exec("SAVEPOINT batch"); err != nil {
		return err
	}
	err := a.together(changes)
	switch {
	case err == nil:
		return a.exec("RELEASE batch")
	case !isRefusal(err):
		return err
	case len(changes) == 1:
		return a.refusal(err, &changes[0])
	}
	if err := a.exec("ROLLBACK TO batch; RELEASE batch"); err != nil {
		return err
	}
	if err := a.attempt(changes[:len(changes)/2]); err != nil {
		return err
	}
	return a.attempt(changes[len(changes)/2:])
}

func (a *postgresApplier) together(changes []change) error {
	for _, round := range a.rounds(changes) {
		having := func(holds func(*change) bool) []*change {
			return slices.DeleteFunc(slices.Clone(round), func(c *change) bool { return !holds(c) })
		}
		err := a.byKey(mapping.Delete, having(func(c *change) bool { return c.action == mapping.Delete }))
		if err == nil {
			err = a.byKey(mapping.Update, having(func(c *change) bool { return c.action == mapping.Update || c.action == mapping.Upsert }))
		}
		if err == nil {
			err = a.insert(having(func(c *change) bool { return c.action == mapping.Insert || c.action == mapping.Upsert && c.missed }))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rounds puts each key's first change in the first round, its second in the second, and so on.
func (a *postgresApplier) rounds(changes []change) (rounds [][]*change) {
	keyed := needsKey(changes)
	clear(a.seen)
	for i := range changes {
		c, round := &changes[i], 0
		if c.action == mapping.Error {
			continue
		}
		if keyed {
			a.text = a.text[:0]
			for _, at := range a.Key {
				a.text = appendLikeness(a.text, &a.Columns[at], c.values[at])
			}
			round = a.seen[string(a.text)]
			a.seen[string(a.text)]++
		}
		if round == len(rounds) {
			rounds = append(rounds, nil)
		}
		rounds[round] = append(rounds[round], c)
	}
	return rounds
}

var uuidPunctuation = strings.NewReplacer("-", "", "{", "", "}", "")

// appendLikeness adds the same bytes for values that the database may hold to be
// equal. Taking too many for equal only costs time.
func appendLikeness(dst []byte, c *sqldb.Column, v record.Value) []byte {
	switch {
	case v.Kind() != record.String:
	case c.Cast == "uuid", c.Storage == sqldb.Bytes:
		v = record.NewString(strings.ToLower(uuidPunctuation.Replace(v.Text())))
	case c.Collated, c.Storage == sqldb.Parsed:
		return dst
	default:
		v = record.NewString(strings.TrimRight(v.Text(), " "))
	}
	return v.AppendKey(dst)
}

// byKey deletes or updates the rows of changes whose keys all differ.
func (a *postgresApplier) byKey(action mapping.Action, changes []*change) error {
	if len(changes) == 0 {
		return nil
	}
	statement, positions := a.keyedStatement(action)
	arguments := []any{len(changes)}
	for _, i := range positions {
		arguments = append(arguments, textArray(len(changes), func(row int) record.Value { return changes[row].values[i] }))
	}
	var found []int
	if err := a.tx.SelectContext(a.ctx, &found, statement, arguments...); err != nil {
		return err
	}
	for _, c := range changes {
		c.missed = true
	}
	for _, n := range found {
		if !changes[n-1].missed {
			return errManyRows
		}
		changes[n-1].missed = false
	}
	return nil
}

// keyedStatement takes the count of changes and an array for each of the columns, and returns a change's number for each row that it finds.
func (a *postgresApplier) keyedStatement(action mapping.Action) (statement string, positions []int) {
	if positions = a.all(); action == mapping.Delete {
		positions = a.Key
	}
	// In a select list, unnest does not first store its rows, as it would in FROM.
	given := "(SELECT generate_series(1, $1::int) AS n"
	for n, i := range positions {
		given += fmt.Sprintf(", unnest($%d::%s[]) AS c%d", n+2, a.Columns[i].Cast, i)
	}
	given += ") given"
	equals := func(i int, name string) string { return fmt.Sprintf("%s = given.c%d", name, i) }
	table, where := a.name.SQL(), "t."+a.list(a.Key, " AND t.", equals)
	switch set := a.list(a.besideKey(), ", ", equals); {
	case action == mapping.Delete:
		return fmt.Sprintf("DELETE FROM %s t USING %s WHERE %s RETURNING given.n", table, given, where), positions
	case set == "":
		return fmt.Sprintf("SELECT given.n FROM %s t, %s WHERE %s", table, given, where), positions
	default:
		return fmt.Sprintf("UPDATE %s t SET %s FROM %s WHERE %s RETURNING given.n", table, set, given, where), positions
	}
}

// copier is the driver's COPY statement, which takes lines as they are.
type copier interface {
	driver.Stmt
	CopyData(ctx context.Context, lines string) (driver.Result, error)
}

func (a *postgresApplier) insert(changes []*change) error {
	if len(changes) == 0 {
		return nil
	}
	return a.conn.Raw(func(conn any) error {
		prepared, err := conn.(driver.Conn).Prepare(fmt.Sprintf("COPY %s (%s) FROM STDIN", a.name.SQL(), a.names(a.all())))
		if err != nil {
			return err
		}
		stream, ok := prepared.(copier)
		if !ok {
			return errors.Join(errors.New("the driver has no COPY"), prepared.Close())
		}
		const sendAt = 64 << 10
		a.text = a.text[:0]
		for i := 0; i < len(changes) && err == nil; i++ {
			if a.text = appendCopyLine(a.text, changes[i].values); len(a.text) >= sendAt || i == len(changes)-1 {
				_, err = stream.CopyData(a.ctx, string(a.text[:len(a.text)-1])) // it adds the last line end
				a.text = a.text[:0]
			}
		}
		return errors.Join(stream.Close(), err)
	})
}
