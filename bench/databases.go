package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/internal/testkit/porttest"
	"github.com/chute/chute/sqldb"
)

const (
	cardsTable = `CREATE TABLE cards (partner_id text, txn_id text %s, card_number text, txn_date date,
		amount numeric(10,2), currency text, merchant text, mcc integer, status text)`
	// staleCards has every card's id, and none of its values.
	staleCards = `WITH RECURSIVE ids(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ids WHERE n < %d)
		INSERT INTO cards SELECT '', 'T' || substr(CAST(1000000000 + n AS text), 2), '0000000000000000', '2000-01-01', 0, 'xxx', 'not yet known', 0, 'pending' FROM ids`
	changesMapping = `steps:
  - write_strategy: {rules: [{when: status != "approved", action: delete}], otherwise: update}
`
)

// databaseWorkloads need PostgreSQL's server, of which each trial starts its own.
func databaseWorkloads(o options) []workload {
	oneFile, columns := job{files: 1, rows: o.rows}, rateColumns("Rows/s", job.records)
	inserts := func(name, which, key string, more ...contestant) workload {
		table := fmt.Sprintf(cardsTable, key)
		return workload{
			name: name, title: fmt.Sprintf("%s rows inserted into a PostgreSQL table %s", comma(o.rows), which), job: oneFile, columns: columns,
			contestants: append([]contestant{
				{name: "chute", method: loading(sqldb.Postgres, table, chuteToTable)},
				{name: `psql's \copy`, peer: "psql", method: loading(sqldb.Postgres, table, psqlCopy)},
			}, more...),
		}
	}
	keyed := fmt.Sprintf(cardsTable, "PRIMARY KEY")
	return []workload{
		inserts("insert", "with a primary key", "PRIMARY KEY", contestant{name: "chute, into SQLite", method: loading(sqldb.SQLite, keyed, chuteToTable)}),
		inserts("insert-bare", "with no index", ""),
		{
			name: "changes", title: fmt.Sprintf("%s changes to a PostgreSQL table: four updates to each delete", comma(o.rows)), job: oneFile, columns: columns,
			contestants: []contestant{
				{name: "chute", method: changing(sqldb.Postgres, chuteChanges)},
				{
					name: "one statement a row", baseline: true, method: changing(sqldb.Postgres, statementEach), resize: tenth,
					note: "prepared, in one transaction, with no file to read",
				},
			},
		},
	}
}

// database is a trial's own.
type database struct {
	*trial
	*sql.DB
	url string
}

// tableWriter is a contestant's work on a database.
type tableWriter func(context.Context, database) (usage, error)

func loading(dialect sqldb.Dialect, table string, write tableWriter) method {
	return func(ctx context.Context, t *trial) (measurement, error) {
		return t.onTable(ctx, dialect, []string{table}, write, func(card) bool { return true })
	}
}

func changing(dialect sqldb.Dialect, write tableWriter) method {
	return func(ctx context.Context, t *trial) (measurement, error) {
		before := []string{fmt.Sprintf(cardsTable, "PRIMARY KEY"), fmt.Sprintf(staleCards, t.rows)}
		if dialect == sqldb.Postgres {
			before = append(before, "VACUUM ANALYZE cards", "CHECKPOINT")
		}
		return t.onTable(ctx, dialect, before, write, card.approved)
	}
}

func (t *trial) onTable(ctx context.Context, dialect sqldb.Dialect, before []string, write tableWriter, remains func(card) bool) (m measurement, err error) {
	d, err := t.startDatabase(dialect, "")
	if err == nil {
		err = errors.Join(t.stage(), t.copyExample())
	}
	for i := 0; i < len(before) && err == nil; i++ {
		_, err = d.ExecContext(ctx, before[i])
	}
	if err == nil {
		m.usage, err = write(ctx, d)
	}
	if err != nil {
		return m, err
	}
	m.bytes = t.stagedBytes
	return m, d.check(ctx, remains)
}

func (t *trial) startDatabase(dialect sqldb.Dialect, options string) (database, error) {
	d := database{trial: t, url: "sqlite:" + t.path("cards.db")}
	if dialect == sqldb.Postgres {
		port, err := porttest.Find()
		if err != nil {
			return d, err
		}
		server, err := pgtest.Launch(port, "-c datestyle=ISO,MDY "+options)
		if err != nil {
			return d, err
		}
		d.url, t.cleanups = server.URL("postgres"), append(t.cleanups, server.Close)
	}
	address, err := sqldb.ParseAddress(d.url, "")
	if err != nil {
		return d, err
	}
	db, err := sqldb.Open(address)
	if err == nil {
		d.DB, t.cleanups = db.Pool().DB, append(t.cleanups, func() { db.Close() })
	}
	return d, err
}

// stored is a card as its row has it, with the amount in cents.
func (c card) stored() [9]string {
	shop, _ := strconv.Unquote(c.merchant.in)
	if shop == "" {
		shop = c.merchant.in
	}
	return [...]string{c.partner, c.id, c.number.in, c.date.out, strconv.FormatInt(c.cents, 10), c.currency.in, shop, strconv.FormatInt(c.merchant.mcc, 10), c.status}
}

func (d database) check(ctx context.Context, remains func(card) bool) error {
	rows, err := d.QueryContext(ctx, `SELECT partner_id, txn_id, card_number, CAST(txn_date AS text), CAST(round(amount * 100) AS integer),
		currency, merchant, mcc, status FROM cards ORDER BY txn_id`)
	if err != nil {
		return err
	}
	defer rows.Close()
	var got [9]string
	into := make([]any, len(got))
	for i := range got {
		into[i] = &got[i]
	}
	for n := 1; n <= d.rows; n++ {
		c := cardAt(n)
		if !remains(c) {
			continue
		}
		if !rows.Next() {
			return errors.Join(fmt.Errorf("the table lacks %s", c.id), rows.Err())
		}
		if err := rows.Scan(into...); err != nil || got != c.stored() {
			return errors.Join(fmt.Errorf("the table has %q; it should be %q", got, c.stored()), err)
		}
	}
	if rows.Next() {
		return errors.New("the table has too many rows")
	}
	return rows.Err()
}

func (d database) convert(ctx context.Context, more ...string) (usage, error) {
	return d.chute(ctx, append([]string{"convert", d.input(), d.url + "#cards", "--from", "card_transactions"}, more...)...)
}

func chuteToTable(ctx context.Context, d database) (usage, error) { return d.convert(ctx) }

func chuteChanges(ctx context.Context, d database) (usage, error) {
	if err := d.writeFiles(map[string]string{"changes.yaml": changesMapping}); err != nil {
		return usage{}, err
	}
	return d.convert(ctx, "--mapping", "changes.yaml")
}

func psqlCopy(ctx context.Context, d database) (usage, error) {
	return d.run(ctx, command{program: "psql", args: []string{d.url, "-c", fmt.Sprintf(`\copy cards FROM '%s' CSV HEADER`, d.input())}})
}

func statementEach(ctx context.Context, d database) (u usage, err error) {
	ctx, u.started = context.WithoutCancel(ctx), time.Now() // spares the driver a goroutine for each statement
	tx, err := d.BeginTx(ctx, nil)
	if err != nil {
		return u, err
	}
	defer tx.Rollback() //nolint:errcheck // it has nothing to do after a commit
	update, err := tx.PrepareContext(ctx, `UPDATE cards SET partner_id = $1, card_number = $3, txn_date = $4, amount = $5::numeric / 100,
		currency = $6, merchant = $7, mcc = $8, status = $9 WHERE txn_id = $2`)
	if err != nil {
		return u, err
	}
	defer update.Close()
	remove, err := tx.PrepareContext(ctx, "DELETE FROM cards WHERE txn_id = $1")
	if err != nil {
		return u, err
	}
	defer remove.Close()
	for n := 1; n <= d.rows && err == nil; n++ {
		if c := cardAt(n); c.approved() {
			v := c.stored()
			_, err = update.ExecContext(ctx, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8])
		} else {
			_, err = remove.ExecContext(ctx, c.id)
		}
	}
	if err == nil {
		err = tx.Commit()
	}
	u.elapsed = time.Since(u.started)
	return u, err
}
