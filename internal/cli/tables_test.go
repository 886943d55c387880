package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

// TestTables runs each script on both kinds of database. $DB and $OTHER are two empty ones.
func TestTables(t *testing.T) {
	example, err := filepath.Abs("../../examples/orders")
	if err != nil {
		t.Fatal(err)
	}
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		testscript.Run(t, testscript.Params{
			Dir: "testdata/tables",
			Setup: func(env *testscript.Env) error {
				env.Vars = append(env.Vars, "DB="+newDatabase(t), "OTHER="+newDatabase(t),
					"EXAMPLE="+example, "CORPUS="+os.Getenv("CHUTE_CORPUS"), "CHUTE_NATS_LISTEN=127.0.0.1:0")
				return nil
			},
			Condition: func(name string) (bool, error) {
				return name == "corpus" && os.Getenv("CHUTE_CORPUS") != "" || strings.HasSuffix(t.Name(), "/"+name), nil
			},
			Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "sql": runSQL, "rows": expectRows},
		})
	})
}

func openDatabase(ts *testscript.TestScript, url string) *sqldb.DB {
	address, err := sqldb.ParseAddress(url, ts.MkAbs("."))
	ts.Check(err)
	db, err := sqldb.Open(address)
	ts.Check(err)
	return db
}

// sql DATABASE STATEMENTS runs them, or those of a file.
func runSQL(ts *testscript.TestScript, _ bool, args []string) {
	db := openDatabase(ts, args[0])
	defer db.Close()
	if strings.HasSuffix(args[1], ".sql") {
		args[1] = ts.ReadFile(args[1])
	}
	_, err := db.Pool().Exec(args[1])
	ts.Check(err)
}

// rows DATABASE QUERY WANT compares a result, with commas between values and spaces between rows.
func expectRows(ts *testscript.TestScript, _ bool, args []string) {
	db := openDatabase(ts, args[0])
	defer db.Close()
	rows, err := db.Pool().Queryx(args[1])
	ts.Check(err)
	defer rows.Close()
	var got []string
	for rows.Next() {
		values, err := rows.SliceScan()
		ts.Check(err)
		texts := make([]string, len(values))
		for i, value := range values {
			if text, ok := value.([]byte); ok {
				value = string(text)
			}
			texts[i] = fmt.Sprint(value)
		}
		got = append(got, strings.Join(texts, ","))
	}
	if ts.Check(rows.Err()); strings.Join(got, " ") != args[2] {
		ts.Fatalf("got %s", strings.Join(got, " "))
	}
}
