package ledger

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Time is a moment as the ledger stores it. The zero Time is never.
type Time struct{ time.Time }

// Now is the present, to the ledger's precision.
func Now() Time { return Time{time.Now().UTC().Truncate(time.Microsecond)} }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil
	}
	return t.UnixMicro(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(stored any) error {
	switch stored := stored.(type) {
	case nil:
		t.Time = time.Time{}
	case int64:
		t.Time = time.UnixMicro(stored).UTC()
	default:
		return fmt.Errorf("a time is stored as %T", stored)
	}
	return nil
}

// storeJSON leaves the column empty for the usual case, in which there is nothing to say.
func storeJSON(value any, empty bool) (driver.Value, error) {
	if empty {
		return "", nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func scanJSON[T any](into *T, stored any) error {
	text, ok := stored.(string)
	if !ok {
		return fmt.Errorf("%T is stored as %T", *into, stored)
	}
	if *into = *new(T); text == "" {
		return nil
	}
	return json.Unmarshal([]byte(text), into)
}

// typedRow is a row of VALUES outside an INSERT, where PostgreSQL can't tell the types of parameters.
func typedRow(types string) string {
	return "(CAST(? AS " + strings.Join(strings.Fields(types), "), CAST(? AS ") + "))"
}
