package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chute/chute/dynamic"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

var fields = record.Layout{{Name: "id", Type: record.Type{Kind: record.Int}}, {Name: "name", Type: record.Type{Kind: record.String}}}

type edit struct {
	action mapping.Action
	id     int64
	name   string
}

// fixture is a table t with those fields.
type fixture struct {
	*testing.T
	*Destination
	target *Target
	missed []int64 // lines
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, database, definition string) *fixture {
	f, place := &fixture{T: t}, must(sqldb.ParsePlace(database+"#t", ""))
	must(sqldb.Open(place.Address)).Close()
	f.Destination = must(Open(place, Options{Key: []string{"id"}, Rejected: func(_ string, r Rejection) error {
		f.missed = append(f.missed, r.Line)
		return nil
	}}))
	t.Cleanup(func() { f.Close() })
	f.db.Pool().MustExec("CREATE TABLE t " + definition)
	f.target = must(must(f.Schema(t.Context())).bind(fields))
	return f
}

type messageList [][]byte

func (m *messageList) Next() (message []byte, err error) {
	if len(*m) == 0 {
		return nil, io.EOF
	}
	message, *m = (*m)[0], (*m)[1:]
	return message, nil
}

func (f *fixture) delivery(id string, edits ...edit) dynamic.Delivery {
	var messages messageList
	env := formula.Env{Arena: new(record.Arena)}
	for i, e := range edits {
		if i%500 == 0 {
			messages = append(messages, slices.Clone(f.target.framing.Head))
		}
		row := []record.Value{record.NewInt(e.id), record.NewString(e.name)}
		messages[i/500] = must(f.target.EncodeAction(messages[i/500], row, e.action, "", int64(i+1), &env))
	}
	return dynamic.Delivery{ID: id, Open: func(context.Context) (dynamic.Messages, error) { return new(messages), nil }}
}

func (f *fixture) deliver(deliveries ...dynamic.Delivery) (int, error) {
	receipts, err := f.Deliver(f.Context(), deliveries)
	return len(receipts), err
}

func (f *fixture) expect(want map[int64]string) {
	f.Helper()
	var rows []struct {
		ID   int64
		Name string
	}
	if err := f.db.Pool().Select(&rows, "SELECT id, name FROM t"); err != nil {
		f.Fatal(err)
	}
	got := map[int64]string{}
	for _, row := range rows {
		got[row.ID] = row.Name
	}
	if len(rows) != len(want) || !maps.Equal(got, want) {
		f.Errorf("the table has %d rows, want %d: %.200s", len(rows), len(want), fmt.Sprint(got))
	}
}

func TestDestination(t *testing.T) {
	const keyed = "(id integer PRIMARY KEY, name text UNIQUE)"
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		t.Run("random changes end as they would one by one", func(t *testing.T) {
			f, random := newFixture(t, newDatabase(t), "(id integer, name text)"), rand.New(rand.NewPCG(1, 2))
			model, edits, missed := map[int64]string{}, []edit{}, []int64{}
			for line := int64(1); line <= 5000; line++ {
				e := edit{mapping.Action(random.IntN(4)), random.Int64N(300), fmt.Sprint("\"\\,{\t\n", line, strings.Repeat("é", 400))}
				_, there := model[e.id]
				if e.action == mapping.Insert && there {
					e.action = mapping.Update
				}
				switch edits = append(edits, e); {
				case e.action == mapping.Delete:
					delete(model, e.id)
				case e.action == mapping.Update && !there:
					missed = append(missed, line)
				default:
					model[e.id] = e.name
				}
			}
			must(f.deliver(f.delivery("r.1", edits...)))
			if f.expect(model); !slices.Equal(f.missed, missed) {
				t.Errorf("%d updates found no row, want %d", len(f.missed), len(missed))
			}
		})

		t.Run("a change may depend on one to another key", func(t *testing.T) {
			f := newFixture(t, newDatabase(t), keyed)
			must(f.deliver(f.delivery("r.1", edit{mapping.Insert, 1, "a"}, edit{mapping.Update, 1, "b"}, edit{mapping.Insert, 2, "a"})))
			f.expect(map[int64]string{1: "b", 2: "a"})
		})

		t.Run("a delivery is applied once, and a refused one not at all", func(t *testing.T) {
			f := newFixture(t, newDatabase(t), keyed)
			var many []edit
			for id := range int64(3000) {
				many = append(many, edit{mapping.Insert, 10 + id, fmt.Sprint(id, strings.Repeat("x", 1000))})
			}
			many[2717].name = "a"
			first := f.delivery("r.1", edit{mapping.Insert, 1, "a"})
			done, err := f.deliver(first, f.delivery("r.2", many...))
			if refused, ok := errors.AsType[*RefusedError](err); done != 1 || !ok || refused.ID != "r.2" || refused.Fault.Line != 2718 || !strings.Contains(err.Error(), "id = 2727") {
				t.Fatalf("%d done: %v", done, err)
			}
			first.Open = nil
			if done, err := f.deliver(first, f.delivery("r.2", edit{mapping.Insert, 2, "b"})); done != 2 || err != nil {
				t.Fatalf("%d done: %v", done, err)
			}
			f.expect(map[int64]string{1: "a", 2: "b"})
		})

		t.Run("small deliveries share a commit, and one that is refused stops only itself and those after it", func(t *testing.T) {
			// Without an index on the key, SQLite gets one for the time of the transaction.
			f := newFixture(t, newDatabase(t), "(id integer, name text UNIQUE, parent text DEFAULT 'a' REFERENCES t (name) DEFERRABLE INITIALLY DEFERRED)")
			var all []dynamic.Delivery
			for i, e := range []edit{{mapping.Insert, 1, "a"}, {mapping.Upsert, 2, "b"}, {mapping.Update, 2, "c"}, {mapping.Insert, 3, "c"}, {mapping.Insert, 4, "d"}, {mapping.Delete, 1, ""}, {mapping.Insert, 5, "e"}} {
				all = append(all, f.delivery(fmt.Sprint("r.", i), e))
			}
			wantRefused := func(id string, want int, deliveries ...dynamic.Delivery) {
				t.Helper()
				done, err := f.deliver(deliveries...)
				if refused, ok := errors.AsType[*RefusedError](err); done != want || !ok || refused.ID != id {
					t.Fatalf("%d done: %v", done, err)
				}
			}
			wantRefused("r.3", 3, all...)
			f.expect(map[int64]string{1: "a", 2: "c"})
			wantRefused("r.5", 4, slices.Delete(all, 3, 4)...)
			f.expect(map[int64]string{1: "a", 2: "c", 4: "d"})
		})

		t.Run("deliveries of different fields share a commit", func(t *testing.T) {
			f := newFixture(t, newDatabase(t), "(id integer, name text DEFAULT 'none')")
			first, last := f.delivery("r.1", edit{mapping.Upsert, 1, "a"}), f.delivery("r.3", edit{mapping.Upsert, 3, "c"})
			f.target = must(must(f.Schema(t.Context())).bind(fields[:1]))
			must(f.deliver(first, f.delivery("r.2", edit{mapping.Upsert, 2, "b"}), last))
			f.expect(map[int64]string{1: "a", 2: "none", 3: "c"})
		})

		t.Run("changes for other columns are refused", func(t *testing.T) {
			f := newFixture(t, newDatabase(t), keyed)
			f.db.Pool().MustExec("DROP TABLE t; CREATE TABLE t (id integer, name varchar(1))")
			_, err := f.deliver(f.delivery("r.1", edit{mapping.Insert, 1, "a "}))
			if _, ok := errors.AsType[*RefusedError](err); !ok || !strings.Contains(err.Error(), "has changed") {
				t.Error(err)
			}
		})
	})
}

func TestAnOutageIsNoRefusal(t *testing.T) {
	server := pgtest.Start(t)
	f := newFixture(t, server.NewDatabase(t), "(id integer, name text)")
	delivery := f.delivery("r.1", edit{mapping.Insert, 1, "a"})
	cutShort := delivery
	cutShort.Open = func(ctx context.Context) (dynamic.Messages, error) {
		server.Stop()
		return delivery.Open(ctx)
	}
	_, err := f.deliver(cutShort)
	if _, refused := errors.AsType[*RefusedError](err); refused || err == nil {
		t.Fatal(err)
	}
	server.Resume()
	must(f.deliver(delivery))
	f.expect(map[int64]string{1: "a"})
}

func FuzzMessage(f *testing.F) {
	target := must(Schema{Table: sqldb.Table{Dialect: sqldb.SQLite}}.bind(fields))
	row := []record.Value{record.NewInt(1), record.NewString("a")}
	for _, action := range []mapping.Action{mapping.Insert, mapping.Update, mapping.Error} {
		f.Add(must(target.EncodeAction([]byte{messageFormat, 0}, row, action, "no", 1, &formula.Env{Arena: new(record.Arena)})))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		_, data, err := splitMessage(message)
		for before := len(data); err == nil && before > 0; before = len(data) {
			if _, data, err = readChange(data, len(fields), new(record.Arena)); err == nil && len(data) >= before {
				t.Fatal("a change took no bytes")
			}
		}
	})
}
