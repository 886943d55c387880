package sqldb

import (
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// Refused reports whether the database understood a query and turned it down,
// so that asking again is of no use until someone changes something.
func Refused(err error) bool {
	if refusal, ok := errors.AsType[*pq.Error](err); ok {
		class := refusal.Code.Class()
		return class == "42" || class == "22" || class == "21" || class == "0A" || class == "P0"
	}
	refusal, ok := errors.AsType[*sqlite.Error](err)
	return ok && refusal.Code()&0xff == sqlite3.SQLITE_ERROR
}

// Objection is the database's reason, if it turned down a change for what the
// change is. detail may quote the values of a key.
func Objection(err error) (reason, detail string, ok bool) {
	if refusal, ok := errors.AsType[*pq.Error](err); ok {
		if refusal.Code == "23503" || refusal.Code == "23505" { // any other detail may be a whole row
			detail = refusal.Detail
		}
		classes := []string{"09", "23", "27", "2B", "2F", "38", "39", "3F", "44", "54"}
		return refusal.Message, detail, Refused(err) || slices.Contains(classes, string(refusal.Code.Class()))
	}
	refusal, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return "", "", false
	}
	codes := []int{sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG}
	return strings.TrimPrefix(refusal.Error(), "constraint failed: "), "", slices.Contains(codes, refusal.Code()&0xff)
}

// Unreachable reports whether a PostgreSQL server was down or starting, as
// opposed to turning chute away.
func Unreachable(err error) bool {
	if answer, ok := errors.AsType[*pq.Error](err); ok {
		class := answer.Code.Class()
		return class == "57" || class == "53" || class == "08" || answer.Code == "25P03" // the last ends a transaction that stood still
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func hasCode(err error, code string) bool {
	answer, ok := errors.AsType[*pq.Error](err)
	return ok && string(answer.Code) == code
}
