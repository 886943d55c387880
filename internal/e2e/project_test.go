//go:build unix

package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chute/chute/internal/testkit/filetest"
	"github.com/chute/chute/internal/testkit/natstest"
	"github.com/chute/chute/internal/testkit/pgtest"
	"github.com/chute/chute/sqldb"
)

// setup is how a project differs from the usual one, whose flow "pay" takes
// payments from inbox/ and sends each as JSON to q.PARTNER. Its YAML is what
// goes between braces, like "order: strict, on_error: skip".
type setup struct {
	top, flow string // more keys
	trigger   string // instead of "settle: 0s"
	lookup    string // instead of "key: partner"
	database  string // instead of SQLite
	nats      string // a URL or embedded, instead of a server of the test's own
}

const embedded = "embedded"

const paymentSchema = `format: csv
fields:
  partner: string
  id: string
  amount: {type: decimal, required: true}
  day: {type: date, format: "%m/%d/%Y", optional: true}
  note: {type: string, optional: true}
`

// project is a project's folder and servers. Whatever goes wrong with them ends the test.
type project struct {
	*testing.T
	setup
	dir     string
	env     []string
	user    *syscall.Credential // who runs chute; nil is the test's own user
	running *daemon             // the one last started
	db      *sqldb.DB
}

// newProject makes the usual project, with a plain route for each of the partners.
func newProject(t *testing.T, s setup, partners ...string) *project {
	t.Helper()
	p := emptyProject(t, s)
	p.write("schemas/payment.yaml", paymentSchema)
	p.configure()
	p.must("runs", "list") // makes the tables
	for _, partner := range partners {
		p.route(partner, "")
	}
	return p
}

func emptyProject(t *testing.T, s setup) *project {
	p := &project{T: t, setup: s, dir: t.TempDir()}
	if p.nats == "" {
		p.nats = natstest.Start(t).URL()
	}
	p.database = cmp.Or(p.database, "sqlite:"+p.path(".chute/chute.db"))
	check(t, os.Mkdir(p.path("inbox"), 0o755))
	return p
}

// onBoth runs a test on SQLite and on PostgreSQL.
func onBoth(t *testing.T, test func(t *testing.T, database string)) {
	t.Parallel()
	pgtest.OnBoth(t, func(t *testing.T, newDatabase func(testing.TB) string) {
		t.Parallel()
		test(t, newDatabase(t))
	})
}

// configure writes chute.yaml from the setup.
func (p *project) configure() {
	p.write("chute.yaml", fmt.Sprintf(`{flows: {pay: {trigger: {from: inbox, %s}, lookup: {%s}, schema: payment, queue: "q.{partner}", %s}}, %s}`,
		cmp.Or(p.trigger, "settle: 0s"), cmp.Or(p.lookup, "key: partner"), p.flow, p.top))
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, content string) {
	p.Helper()
	check(p, filetest.Write(p.path(name), content, 0o644))
}

func (p *project) move(from, to string) {
	p.Helper()
	check(p, os.MkdirAll(filepath.Dir(p.path(to)), 0o755))
	check(p, os.Rename(p.path(from), p.path(to)))
}

// drop renames a whole file into the inbox.
func (p *project) drop(name, content string) {
	p.Helper()
	p.write("upload", content)
	p.move("upload", "inbox/"+name)
}

// list names what is in a folder, hidden files too.
func (p *project) list(dir string) (names []string) {
	p.Helper()
	entries, err := os.ReadDir(p.path(dir))
	check(p, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// payments is a file with a payment for each id, of the partner named by the id's first letter.
func payments(ids ...string) string {
	var file strings.Builder
	file.WriteString("partner,id,amount\n")
	for _, id := range ids {
		fmt.Fprintf(&file, "%s,%s,1\n", id[:1], id)
	}
	return file.String()
}

// series is count ids that sort in their order.
func series(prefix string, count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = fmt.Sprintf("%s%06d", prefix, i+1)
	}
	return ids
}

func (p *project) openDatabase() *sqldb.DB {
	p.Helper()
	if p.db == nil {
		address, err := sqldb.ParseAddress(p.database, p.dir)
		check(p, err)
		p.db, err = sqldb.Open(address)
		check(p, err)
		p.Cleanup(func() { p.db.Close() })
	}
	return p.db
}

// sql runs a statement in the project's database.
func (p *project) sql(statement string, args ...any) {
	p.Helper()
	_, err := p.openDatabase().Exec(p.Context(), statement, args...)
	check(p, err)
}

// column runs a query of one column.
func (p *project) column(query string, args ...any) (values []string) {
	p.Helper()
	check(p, p.openDatabase().Select(p.Context(), &values, query, args...))
	return values
}

// route adds a row to the partner table, as route("A", "name, queue", "copy", "q.copies").
func (p *project) route(partner, columns string, values ...any) {
	p.Helper()
	if columns != "" {
		columns = ", " + columns
	}
	p.sql("INSERT INTO partner_routes (flow, partner_id"+columns+") VALUES ('pay', ?"+strings.Repeat(", ?", len(values))+")",
		append([]any{partner}, values...)...)
}
