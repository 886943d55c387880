// Package sqldb opens SQLite and PostgreSQL databases, and hides how they differ.
package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"modernc.org/sqlite"
)

// Dialect is a kind of database.
type Dialect string

// The dialects.
const (
	SQLite   Dialect = "sqlite"
	Postgres Dialect = "postgres"
)

const maxConnections = 8

// Address says where a database is. It prints without its password.
type Address struct {
	Dialect Dialect
	target  string // a file's path, or a URL
}

// ParseAddress reads postgres://... or sqlite:FILE, with FILE relative to dir.
func ParseAddress(text, dir string) (Address, error) {
	if file, ok := strings.CutPrefix(text, "sqlite:"); ok && file != "" {
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		return Address{SQLite, file}, nil
	}
	// The parser's own error would quote the password.
	if u, err := url.Parse(text); err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql" {
		return Address{}, errors.New("a database is postgres://USER:PASSWORD@HOST/NAME, with symbols in the password written as %XX, or sqlite:FILE")
	}
	return Address{Postgres, text}, nil
}

func (a Address) String() string {
	if a.Dialect == SQLite {
		return a.target
	}
	u, _ := url.Parse(a.target)
	return u.Scheme + "://" + u.Host + u.Path
}

// DB is a pool of connections. Its queries are written with ? for parameters.
type DB struct {
	Queries
	Address Address

	pool       *sqlx.DB
	statements sync.Map // by their text
	writing    sync.Mutex
}

// Open returns a database that chute keeps its own tables in. It connects when first used.
func Open(address Address) (*DB, error) {
	if address.Dialect == SQLite {
		// SQLite would make the file readable by all.
		file, err := os.OpenFile(address.target, os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			err = file.Close()
		}
		if err != nil && !errors.Is(err, os.ErrExist) {
			return nil, err
		}
	}
	// Without temp_store, a statement of many rows keeps its undo log in a file.
	return open(address, "_pragma=synchronous(FULL)&_pragma=temp_store(MEMORY)&_txlock=immediate")
}

// OpenUsers returns a database of the users' own, to be read. A missing one is not made.
func OpenUsers(address Address) (*DB, error) {
	// With mode=ro, SQLite could not roll back what a killed writer left.
	return open(address, "mode=rw&_pragma=query_only(1)")
}

// OpenTarget returns a database of the users' own, to be written. A missing one is not made.
func OpenTarget(address Address) (*DB, error) {
	return open(address, "mode=rw&_pragma=foreign_keys(1)&_pragma=synchronous(FULL)&_pragma=cache_size(-32768)&_txlock=immediate")
}

func open(address Address, sqliteOptions string) (*DB, error) {
	db := &DB{Address: address}
	if address.Dialect == SQLite {
		_, _ = sqlite.Fdatasync(true) // as durable, and quicker, on the systems that have it
		path := (&url.URL{Path: filepath.ToSlash(address.target)}).EscapedPath()
		pool, err := sql.Open("sqlite", "file:"+path+"?_pragma=busy_timeout(30000)&"+sqliteOptions)
		if err != nil {
			return nil, err
		}
		db.pool = sqlx.NewDb(pool, "sqlite3")
	} else {
		connector, err := postgresConnector(address.target)
		if err != nil {
			return nil, fmt.Errorf("database %s: %w", address, err)
		}
		db.pool = sqlx.NewDb(sql.OpenDB(connector), "postgres")
	}
	db.pool.SetMaxOpenConns(maxConnections)
	db.pool.SetMaxIdleConns(maxConnections)
	db.Queries = Queries{db: db}
	return db, nil
}

func postgresConnector(target string) (*pq.Connector, error) {
	config, err := pq.NewConfig(target)
	if err != nil {
		return nil, err
	}
	// The driver's own default accepts any certificate.
	if !strings.Contains(target, "sslmode=") && os.Getenv("PGSSLMODE") == "" {
		config.SSLMode = pq.SSLModeVerifyFull
		if config.Host == "localhost" || net.ParseIP(config.Host).IsLoopback() || filepath.IsAbs(config.Host) {
			config.SSLMode = pq.SSLModePrefer
		}
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	return pq.NewConnectorConfig(config)
}

// Close ends all connections.
func (db *DB) Close() error { return db.pool.Close() }

// Pool is for queries that must go to the database exactly as they are written.
func (db *DB) Pool() *sqlx.DB { return db.pool }

// Write runs do in a transaction. The transactions of all processes come one
// after another, in PostgreSQL as in SQLite, so a number that one takes is
// committed before the next is taken.
func (db *DB) Write(ctx context.Context, do func(tx Queries) error) error {
	db.writing.Lock()
	defer db.writing.Unlock()
	tx, err := db.pool.BeginTxx(db.lasting(ctx), nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it has nothing to do after a commit
	queries := Queries{db: db, tx: tx, bound: map[string]*sqlx.Stmt{}, waiting: new([]waitingRows)}
	if db.Address.Dialect == Postgres {
		if _, err := queries.Exec(ctx, takeTurn); err != nil {
			return err
		}
	}
	if err := do(queries); err != nil {
		return err
	}
	if err := queries.Flush(ctx); err != nil {
		return err
	}
	return tx.Commit()
}

// lasting spares SQLite's short statements the goroutine that cancelling costs.
func (db *DB) lasting(ctx context.Context) context.Context {
	if db.Address.Dialect == SQLite {
		return context.WithoutCancel(ctx)
	}
	return ctx
}
