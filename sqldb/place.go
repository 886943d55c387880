package sqldb

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Place is a table in a database. It prints without its password.
type Place struct {
	Address Address
	Name    Name
}

// IsPlace reports whether text names a database, as opposed to a file or folder.
func IsPlace(text string) bool {
	scheme, _, ok := strings.Cut(text, ":")
	return ok && (scheme == "sqlite" || scheme == "postgres" || scheme == "postgresql")
}

// ParsePlace reads postgres://...#TABLE or sqlite:FILE#TABLE, with FILE relative to dir.
func ParsePlace(text, dir string) (p Place, err error) {
	database, table, ok := strings.Cut(text, "#")
	// What follows a # in a password must not be shown as a table's name.
	if !ok || strings.Contains(table, "@") && !strings.HasPrefix(table, `"`) {
		return p, errors.New("a table is sqlite:FILE#TABLE or postgres://USER:PASSWORD@HOST/NAME#TABLE, with symbols in the password written as %XX")
	}
	if p.Address, err = ParseAddress(database, dir); err == nil {
		p.Name, err = ParseName(table)
	}
	return p, err
}

func (p Place) String() string { return p.Address.String() + "#" + p.Name.String() }

// Name is a table's name. Schema is empty for the database's default.
type Name struct {
	Schema, Table string
	Quoted        bool // so its letter case is meant
}

var tableName = regexp.MustCompile(`^(?:("(?:[^"]|"")+"|[^".]+)\.)?("(?:[^"]|"")+"|[^".]+)$`)

// ParseName reads TABLE or SCHEMA.TABLE. Either part may be in double quotes.
func ParseName(text string) (Name, error) {
	parts := tableName.FindStringSubmatch(text)
	if parts == nil || strings.ContainsRune(text, 0) {
		return Name{}, errors.New("a table's name is TABLE or SCHEMA.TABLE; put a part that has a dot in double quotes")
	}
	unquote := func(part string) string {
		if !strings.HasPrefix(part, `"`) {
			return part
		}
		return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
	}
	return Name{unquote(parts[1]), unquote(parts[2]), strings.Contains(text, `"`)}, nil
}

func (n Name) String() string { return strings.TrimPrefix(n.Schema+"."+n.Table, ".") }

// SQL is the name as a statement has it.
func (n Name) SQL() string {
	if n.Schema == "" {
		return Quote(n.Table)
	}
	return Quote(n.Schema) + "." + Quote(n.Table)
}

// Quote makes any text an identifier.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// File is the path of an SQLite database, and empty for any other.
func (a Address) File() string {
	if a.Dialect == SQLite {
		return a.target
	}
	return ""
}

// Same reports whether two addresses are known to lead to one database.
func (a Address) Same(b Address) bool {
	if a.Dialect != SQLite || b.Dialect != SQLite {
		return a == b
	}
	first, _ := os.Stat(a.target)
	second, _ := os.Stat(b.target)
	return os.SameFile(first, second) || filepath.Clean(a.target) == filepath.Clean(b.target)
}

// HasPassword reports whether the address holds one.
func (a Address) HasPassword() bool {
	u, err := url.Parse(a.target)
	if a.Dialect != Postgres || err != nil {
		return false
	}
	_, given := u.User.Password()
	return given || u.Query().Has("password")
}

// NoTableError means that a table is not there.
type NoTableError struct{ Place Place }

func (e *NoTableError) Error() string {
	return fmt.Sprintf("there is no table %s in %s", e.Place.Name, e.Place.Address)
}
