package lookup

import (
	"context"
	"encoding/json"
	"fmt"
	"time"
)

// Edit is a change as the table's history has it.
type Edit struct {
	ID           int64     `json:"id"`
	Time         time.Time `json:"time"`
	Author       string    `json:"author"`        // empty for plain SQL
	DatabaseUser string    `json:"database_user"` // empty in SQLite
	Change
}

// HistoryFilter chooses the edits of routes that, before or after, had a flow and a partner. What is empty matches any.
type HistoryFilter struct{ Flow, Partner string }

func (f HistoryFilter) matches(r *Route) bool {
	return r != nil && (f.Flow == "" || r.Flow == f.Flow) && (f.Partner == "" || Fold(r.Partner) == Fold(f.Partner))
}

// History returns, newest first, up to limit edits whose ID is below before.
func (t *Table) History(ctx context.Context, filter HistoryFilter, before int64, limit int) (edits []Edit, err error) {
	for len(edits) < limit {
		var rows []struct {
			ID, Changed                  int64
			Author, Login, Before, After string
		}
		// The pattern spares decoding most rows that can't match.
		err = t.db.Select(ctx, &rows, `SELECT id, changed, author, database_user AS login, coalesce(old_row, '') AS before, coalesce(new_row, '') AS after
			FROM chute_routes_history WHERE id < ? AND lower(coalesce(old_row, '') || coalesce(new_row, '')) LIKE ? ORDER BY id DESC LIMIT ?`,
			before, filter.pattern(), limit)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			before = row.ID
			change := Change{Old: recorded(row.Before), New: recorded(row.After)}
			if len(edits) < limit && (filter.matches(change.Old) || filter.matches(change.New)) {
				edits = append(edits, Edit{row.ID, time.UnixMicro(row.Changed).UTC(), row.Author, row.Login, change})
			}
		}
		if len(rows) < limit {
			break
		}
	}
	return edits, nil
}

// pattern is a LIKE pattern with only those characters that JSON and both databases leave alone.
func (f HistoryFilter) pattern() string {
	pattern := []rune(Fold("." + f.Flow + "." + Fold(f.Partner) + "."))
	for i, r := range pattern {
		if (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' {
			pattern[i] = '%'
		}
	}
	return string(pattern)
}

// recorded reads a row as a trigger wrote it, which is nothing for a row that is absent.
func recorded(text string) *Route {
	if text == "" {
		return nil
	}
	route, columns := &Route{Enabled: true}, map[string]any{}
	if err := json.Unmarshal([]byte(text), &columns); err != nil {
		route.Fault = "its entry in the history is damaged"
	}
	for _, column := range Columns {
		if value := columns[column]; value != nil {
			if err := route.Set(column, fmt.Sprint(value)); err != nil {
				route.Fault = err.Error()
			}
		}
	}
	return route
}
