package diff

import (
	"context"
	"encoding/binary"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/internal/changes"
	"github.com/chute/chute/internal/flow"
	"github.com/chute/chute/internal/project"
	"github.com/chute/chute/record"
	"github.com/chute/chute/schemas"
)

// maxGroup bounds memory where one record of a file becomes very many.
const maxGroup = 20_000

// entry is one written record of one side.
type entry struct {
	flow.Written
	pair, side int
	position   int64 // in its delivery, from 1
	text       string
}

// sorter brings together the entries that come from the same record of a file.
// It is a mapping's sort step, which spills to disk.
type sorter struct {
	room     mapping.Room
	space    mapping.Workspace
	plan     *mapping.Plan
	progress *mapping.Progress
	batch    record.Batch
	rows     []int32
}

// The fields of an entry as a row. Entries with the same key are a group.
const (
	keyField = iota
	ordinalField
	restField
)

func newSorter(ctx context.Context, p *project.Project) (*sorter, error) {
	layout := record.Layout{
		keyField:     {Name: "key", Type: record.Type{Kind: record.String}},
		ordinalField: {Name: "ordinal", Type: record.Type{Kind: record.Int}},
		restField:    {Name: "rest", Type: record.Type{Kind: record.Any}},
	}
	// By ordinal, both sides of a group that is too large are cut at the same place.
	steps := []mapping.Step{{Sort: []mapping.SortKey{{By: "key"}, {By: "ordinal"}}}}
	plan, err := mapping.Definition{Steps: steps}.Bind(layout, mapping.Surroundings{})
	if err != nil {
		return nil, err
	}
	s := &sorter{plan: plan, room: mapping.Room{Ctx: ctx, Dir: p.DataDir}}
	s.progress = plan.Start(&s.room)
	s.space.Use(new(new(runctx.Context).Frame(nil)))
	return s, nil
}

func (s *sorter) close() { s.room.Close() }

// watcher is the sink of one side of a pair.
type watcher struct {
	changes.Discard
	sorter  *sorter
	pair    *pair
	entry   entry // the last one
	key     string
	ordinal int64
}

func (w *watcher) Watch(rows []flow.Written, encoded schemas.Records) error {
	s, e := w.sorter, &w.entry
	s.batch.Reset(restField + 1)
	s.rows = s.rows[:0]
	for i, written := range rows {
		key := w.keyOf(written)
		if w.ordinal++; key != w.key {
			w.key, w.ordinal = key, 0
		}
		e.position++
		one, rest := encoded.Slice(i, 1), s.batch.Arena.Values(7)
		for j, n := range [...]int64{int64(e.pair), int64(e.side), e.position, int64(written.Action)} {
			rest[j] = record.NewInt(n)
		}
		rest[4], rest[5], rest[6] = record.NewString(written.Message), record.Borrow(one.Data[one.Start:one.Ends[0]]), record.NewGroup(written.Row)
		row := s.batch.Add(written.Origin)
		row[keyField], row[ordinalField], row[restField] = record.NewString(key), record.NewInt(w.ordinal), record.NewGroup(rest)
		s.rows = append(s.rows, int32(i))
	}
	defer s.space.Release()
	packed := s.plan.Apply(&s.space, record.View{Batch: &s.batch, Rows: s.rows})
	return s.progress.Push(&s.space, packed, func(record.View) error { return nil })
}

// keyOf sorts as the file does, but for sums.
func (w *watcher) keyOf(written flow.Written) string {
	key := binary.BigEndian.AppendUint32(make([]byte, 0, 32), uint32(w.entry.pair))
	switch {
	case w.pair.byGroup:
		for _, at := range w.pair.sides[w.entry.side].groups {
			key = written.Row[at].AppendKey(key)
		}
	case w.pair.byLine:
		key = binary.BigEndian.AppendUint64(key, uint64(written.Line))
	default:
		key = binary.BigEndian.AppendUint64(key, uint64(written.Record))
	}
	return string(key)
}

// groups gives out every group, in the order of their keys.
func (s *sorter) groups(each func(pair int, group []entry) error) error {
	var group []entry
	var key string
	flush := func() (err error) {
		if len(group) > 0 {
			err = each(group[0].pair, group)
		}
		group = group[:0]
		return err
	}
	err := s.progress.Flush(&s.space, func(view record.View) error {
		for _, i := range view.Rows {
			row := view.Row(i)
			if row[keyField].Text() != key || len(group) == maxGroup {
				if err := flush(); err != nil {
					return err
				}
				key = row[keyField].String()
			}
			rest := row[restField].Clone().Items()
			group = append(group, entry{
				Written: flow.Written{Origin: view.Origins[i], Action: mapping.Action(rest[3].Int()), Message: rest[4].Text(), Row: rest[6].Items()},
				pair:    int(rest[0].Int()), side: int(rest[1].Int()), position: rest[2].Int(), text: rest[5].Text(),
			})
		}
		return nil
	})
	if err != nil {
		return err
	}
	return flush()
}
