package sqldb_test

import (
	"net/url"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

func TestADatabaseThatIsNotReadySaysWhatToDo(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(text string) *sqldb.DB {
		address, err := sqldb.ParseAddress(text, "")
		check(err)
		db, err := sqldb.Open(address)
		check(err)
		t.Cleanup(func() { db.Close() })
		return db
	}
	server := pgtest.Start(t)
	guests, err := url.Parse(server.NewDatabase(t))
	check(err)
	_, err = open(guests.String()).Pool().Exec("CREATE ROLE guest LOGIN PASSWORD 'guest'; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	check(err)
	guests.User = url.UserPassword("guest", "guest")

	files := fstest.MapFS{"migrations/postgres/001_a.sql": {Data: []byte("-- +goose Up\nCREATE TABLE a (b TEXT);")}}
	for address, want := range map[string]string{guests.String(): "GRANT CREATE", server.URL("absent"): "createdb"} {
		if err := open(address).Migrate(t.Context(), "test", files); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
