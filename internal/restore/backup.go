package restore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/ledger"
	"github.com/chute/chute/sqldb"
)

// Backup copies a SQLite database, as it is at one moment, to a new file. Daemons can go on meanwhile.
// The copy is marked as behind, since nothing else may be left to show that it is.
func Backup(ctx context.Context, from sqldb.Address, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s exists, and chute overwrites no backup; choose another name", to)
	}
	if _, err := os.Stat(from.String()); err != nil {
		return fmt.Errorf("there is no database to back up: %w", err)
	}
	return publish(to, func(draft *os.File) error {
		if err := execIn(ctx, from.String(), "VACUUM INTO ?", draft.Name()); err != nil {
			return fmt.Errorf("copy %s: %w", from, err)
		}
		now := ledger.Now()
		evidence := "it is a backup, made at " + now.Format(time.RFC3339)
		return errors.Join(
			execIn(ctx, draft.Name(), "UPDATE chute_lineage SET behind = ?, since = ? WHERE behind = ''", evidence, now),
			execIn(ctx, draft.Name(), "PRAGMA journal_mode = WAL"), // VACUUM INTO forgets it
		)
	})
}

// Restore puts a backup in the place of a SQLite database, which nothing may have open.
// It returns where the one that was there has gone, if there was one.
func Restore(ctx context.Context, backup string, to sqldb.Address) (setAside string, err error) {
	source, err := os.Open(backup)
	if err != nil {
		return "", err
	}
	defer source.Close()
	path := to.String()
	err = publish(path, func(draft *os.File) error {
		if _, err := io.Copy(draft, source); err != nil {
			return err
		}
		if err := checkBackup(ctx, draft.Name()); err != nil {
			return fmt.Errorf("%s can't be restored, so nothing was changed: %w", backup, err)
		}
		setAside, err = moveAside(path)
		return err
	})
	return setAside, err
}

func checkBackup(ctx context.Context, path string) error {
	db, err := openSQLite(path)
	if err != nil {
		return err
	}
	defer db.Close()
	var verdict string
	if err := db.Get(ctx, &verdict, "PRAGMA integrity_check(1)"); err != nil {
		return err
	} else if verdict != "ok" {
		return errors.New("it is damaged: " + verdict)
	}
	if err := db.Get(ctx, new(string), "SELECT id FROM chute_lineage"); err != nil {
		return errors.New("it is not a ledger of chute's")
	}
	book, err := ledger.Open(ctx, db)
	if err != nil {
		return err
	}
	return book.MarkBehind(ctx, "it was restored from a copy") // one that Backup did not make
}

// moveAside takes the log along, as SQLite would apply it to whatever file has the name.
func moveAside(path string) (aside string, err error) {
	name := path + ".replaced-" + time.Now().UTC().Format("20060102T150405.000Z")
	for _, suffix := range []string{"-wal", "-shm", ""} {
		switch err := os.Rename(path+suffix, name+suffix); {
		case err == nil:
			aside = name
		case !errors.Is(err, fs.ErrNotExist):
			return "", err
		}
	}
	return aside, nil
}

// publish gives a private file its name once it is whole and durable.
func publish(path string, fill func(draft *os.File) error) error {
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err = fill(draft); err == nil {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return err
	}
	return local.SyncDir(dir)
}

// openSQLite neither creates nor migrates.
func openSQLite(path string) (*sqldb.DB, error) {
	address, err := sqldb.ParseAddress("sqlite:"+path, "")
	if err != nil {
		return nil, err
	}
	return sqldb.OpenTarget(address)
}

func execIn(ctx context.Context, path, statement string, args ...any) error {
	db, err := openSQLite(path)
	if err != nil {
		return err
	}
	_, err = db.Pool().ExecContext(ctx, statement, args...)
	return errors.Join(err, db.Close())
}
