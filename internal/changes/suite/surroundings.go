package suite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/dynamic/table"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/lookup"
	"github.com/chute/chute/sqldb"
)

// The files that can stand beside a test's input. The databaseFile can also be shared, one folder up.
const (
	SettingsFile = "test.yaml"
	databaseFile = "database.sql"
)

// Settings is a test's SettingsFile.
type Settings struct {
	Now     time.Time `yaml:"now"`
	Partner string    `yaml:"partner"`
}

// test is one test, with what stands in for the world outside the project.
type test struct {
	Settings
	ctx     context.Context
	project *project.Project
	gaps    project.Gaps
	name    string
	dir     string
	scratch string
	db      *sqldb.DB // for every database

	made   map[string]*file // by its path below expected
	states map[string]int
}

// newTest loads the project afresh, as a flow remembers the database that its mappings were bound to.
func newTest(ctx context.Context, projectDir, name string) (_ *test, err error) {
	t := &test{ctx: ctx, name: name, made: map[string]*file{}, states: map[string]int{}}
	if t.project, t.gaps, err = project.LoadOffline(projectDir); err != nil {
		return nil, err
	}
	t.dir, t.Now = filepath.Join(t.project.Dir, Folder, name), time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)
	content, err := os.ReadFile(filepath.Join(t.dir, SettingsFile))
	if err == nil {
		_, err = definition.Read(t.path(SettingsFile), content, &t.Settings, nil)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if t.scratch, err = os.MkdirTemp("", "chute-test-"); err != nil {
		return nil, err
	}
	if err := t.openDatabase(); err != nil {
		t.close()
		return nil, err
	}
	t.project.Reach.Query = t.query
	return t, nil
}

// path names a file of the test as the project's owners see it.
func (t *test) path(name string) string { return path.Join(Folder, t.name, name) }

func (t *test) close() {
	if t.db != nil {
		t.db.Close()
	}
	os.RemoveAll(t.scratch)
}

func (t *test) openDatabase() error {
	address, err := sqldb.ParseAddress("sqlite:"+databaseFile, t.scratch)
	if err != nil {
		return err
	}
	if t.db, err = sqldb.Open(address); err != nil {
		return err
	}
	for _, name := range []string{path.Join(Folder, databaseFile), t.path(databaseFile)} {
		script, err := os.ReadFile(filepath.Join(t.project.Dir, name))
		if err == nil {
			_, err = t.db.Pool().ExecContext(t.ctx, "PRAGMA synchronous = OFF;"+string(script))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s, which is run by SQLite: %w", name, err)
		}
	}
	return nil
}

// portable takes this machine's paths out of a message.
func (t *test) portable(message string) string {
	separator := string(filepath.Separator)
	return strings.NewReplacer(t.scratch+separator, "", t.project.Dir+separator, "").Replace(message)
}

// unanswered stops the test, or --update would record the failure as what is expected.
func (t *test) unanswered(err error) error {
	return &flow.OutageError{Err: fmt.Errorf("%s; create and fill its tables in %s", t.portable(err.Error()), t.path(databaseFile))}
}

func (t *test) query(_, text string, parameters []string) (mapping.Query, error) {
	query, err := table.NewQuery(t.ctx, t.db, text, parameters)
	if err != nil {
		return nil, t.unanswered(err)
	}
	return query, nil
}

// table implements flow.Tables. One that the test's database lacks takes the fields that it is given.
func (t *test) table(destination string) (string, error) {
	d := t.project.Destinations[destination]
	found, err := sqldb.Describe(t.ctx, t.db.Pool(), sqldb.SQLite, sqldb.Name{Table: d.Table().Table})
	return flow.PinTable(table.Schema{Table: found, Key: d.Key}), err
}

// routes are the test's own, or else the project's.
func (t *test) routes(f *project.Flow) (lookup.Finder, error) {
	if f.Lookup == nil {
		return nil, nil
	}
	if !f.UsesTable() {
		query := lookup.Query{DB: t.db, Flow: f.Name}
		query.Statement, _ = lookup.ParseStatement(f.Lookup.Query) // the flow has been checked
		if err := query.Try(t.ctx); err != nil {
			return nil, t.unanswered(fmt.Errorf("the lookup query of flow %s fails: %w", f.Name, err))
		}
		return query, nil
	}
	for _, dir := range []string{t.dir, t.project.Dir} {
		if routes, err := project.ReadRoutes(filepath.Join(dir, project.RoutesFile), nil); !errors.Is(err, fs.ErrNotExist) {
			return lookup.IndexByFlow(routes)[f.Name], err
		}
	}
	return nil, fmt.Errorf("flow %s needs routes; write them with: chute routes export > %s", f.Name, project.RoutesFile)
}
