package table

import (
	"context"
	"errors"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/sqldb"
)

// sharedMessages bounds the small deliveries that share a transaction, and so the wait for one commit.
const sharedMessages = 64

// Deliver implements dynamic.Destination. Each delivery is applied in the same
// transaction as its id. After a *RefusedError, the one at fault is the one that it names.
func (d *Destination) Deliver(ctx context.Context, deliveries []dynamic.Delivery) (receipts []dynamic.Receipt, _ error) {
	for group := d.nextGroup(deliveries); len(group) > 0; {
		good, err := d.deliver(ctx, group)
		if group = group[:good]; good == 0 {
			return receipts, err
		}
		if err == nil {
			for _, delivery := range group {
				receipts = append(receipts, dynamic.Receipt{ID: delivery.ID, Count: delivery.Count})
			}
			group = d.nextGroup(deliveries[len(receipts):])
		}
	}
	return receipts, nil
}

func (d *Destination) nextGroup(deliveries []dynamic.Delivery) []dynamic.Delivery {
	var messages int64
	for i, delivery := range deliveries {
		if messages += delivery.Count; i > 0 && (messages > sharedMessages || d.options.Mode != Append) {
			return deliveries[:i]
		}
	}
	return deliveries
}

// deliver returns how many of the group the table now has. After an error it has
// none, and the count is of those that are worth trying without the others.
func (d *Destination) deliver(ctx context.Context, group []dynamic.Delivery) (good int, _ error) {
	load, err := d.Begin(ctx)
	if err != nil {
		return 0, err
	}
	defer load.Close()
	for i, delivery := range group {
		fresh, err := load.claim(delivery.ID)
		if fresh && err == nil {
			err = load.deliver(delivery)
		}
		if err != nil {
			return i, err
		}
		if !fresh && i == 0 {
			return 1, nil
		}
	}
	if err := load.commit(); err != nil {
		return len(group) / 2, err // a deferred constraint does not say whose fault it is
	}
	return len(group), nil
}

func (l *Load) deliver(delivery dynamic.Delivery) error {
	messages, err := delivery.Open(l.ctx)
	if err == nil {
		err = l.Apply(messages)
	}
	if err == nil {
		err = l.approve()
	}
	return err
}

// claim notes a delivery's id, and reports whether it is new.
func (l *Load) claim(id string) (fresh bool, err error) {
	defer func() { err = l.explain(err) }()
	l.id = id
	if err := l.oustRival(); err != nil {
		return false, err
	}
	if !l.hasIDs {
		if err := l.createIDs(); err != nil {
			return false, err
		}
	}
	result, err := l.tx.ExecContext(l.ctx, "INSERT INTO chute_applied (delivery) VALUES ($1) ON CONFLICT DO NOTHING", id)
	if err != nil {
		return false, err
	}
	added, err := result.RowsAffected()
	return added == 1, err
}

func (l *Load) createIDs() error {
	// CREATE TABLE IF NOT EXISTS would need the right to create, even where it has nothing to do.
	ids, err := sqldb.Describe(l.ctx, l.tx, l.place.Address.Dialect, sqldb.Name{Table: "chute_applied"})
	if l.hasIDs = true; err != nil || ids.Exists() {
		return err
	}
	_, err = l.tx.ExecContext(l.ctx, "CREATE TABLE chute_applied (delivery TEXT PRIMARY KEY, applied TIMESTAMP WITH TIME ZONE NOT NULL DEFAULT CURRENT_TIMESTAMP)")
	if err != nil { // not a refusal: a rival may have been first
		return errors.New("can't create chute_applied, which keeps the ids of deliveries: " + err.Error())
	}
	return nil
}

// oustRival ends the session of an earlier writer of the delivery, which may be
// frozen with its transaction open. That is undone, unless it has been committed.
func (l *Load) oustRival() error {
	if l.place.Address.Dialect != sqldb.Postgres {
		return nil
	}
	const key = "hashtextextended('chute delivery ' || $1, 0)"
	var alone bool
	if err := l.tx.GetContext(l.ctx, &alone, "SELECT pg_try_advisory_xact_lock("+key+")", l.id); alone || err != nil {
		return err
	}
	_, err := l.tx.ExecContext(l.ctx, `SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 1
		AND (CAST(classid AS BIGINT) << 32 | CAST(objid AS BIGINT)) = `+key, l.id)
	if err == nil {
		_, err = l.tx.ExecContext(l.ctx, "SELECT pg_advisory_xact_lock("+key+")", l.id)
	}
	if err != nil { // not a refusal: the rival may yet end by itself
		return errors.New("can't end the transaction of the delivery's earlier writer: " + err.Error())
	}
	return nil
}
