package ledger

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
)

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
