package table

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/chute/chute/dynamic/mapping"
	"github.com/chute/chute/formula"
	"github.com/chute/chute/record"
	"github.com/chute/chute/sqldb"
)

// A message is its format's number, the length of its header, the header as
// JSON, and changes. A change is its action and line, and then:
//
//	insert, upsert, delete   the values for the columns
//	update                   those, and the record as it was given, in case no row has its key
//	error                    the record as it was given, and the message
const messageFormat = 1

// header is what the changes were made for.
type header struct {
	Fields  record.Layout
	Columns []sqldb.Column // one for each field
	Key     []int          // positions in Columns
	Create  bool           // the table was not there, and the columns are chute's choice
}

func (h *header) headerText() []byte {
	text, _ := json.Marshal(h) // plain values can't fail
	return text
}

func (h *header) encodeHeader() []byte {
	text := h.headerText()
	return append(binary.AppendUvarint([]byte{messageFormat}, uint64(len(text))), text...)
}

var errDamaged = errors.New("a message for a table is damaged, or from a newer chute")

func splitMessage(message []byte) (head, changes []byte, err error) {
	if len(message) == 0 || message[0] != messageFormat {
		return nil, nil, errDamaged
	}
	size, n := binary.Uvarint(message[1:])
	if n <= 0 || size > uint64(len(message)-1-n) {
		return nil, nil, errDamaged
	}
	return message[1+n:][:size], message[1+n:][size:], nil
}

// EncodeAction appends one change. If a value does not fit its column, it returns dst and a *record.Error.
func (t *Target) EncodeAction(dst []byte, row []record.Value, action mapping.Action, message string, line int64, env *formula.Env) ([]byte, error) {
	out := binary.AppendUvarint(append(dst, byte(action)), uint64(line))
	if action == mapping.Error {
		return record.NewString(message).AppendBinary(t.appendGiven(out, row)), nil
	}
	if action == mapping.Delete {
		row = t.keyAlone(row, env.Arena)
	}
	values, err := t.convert(row, env)
	if err != nil {
		return dst, forColumn(err)
	}
	for i := range values {
		var problem string
		if values[i], problem = t.fit(&t.Columns[i], values[i]); problem != "" {
			return dst, t.misfit(i, values[i], problem)
		}
		out = values[i].AppendBinary(out)
	}
	for _, i := range t.Key {
		if values[i].IsNull() && (action.NeedsKey() || t.Create) {
			return dst, &record.Error{Field: t.Fields[i].Name, Problem: fmt.Sprintf("is null, and so can't be the key to %s by", action), Remedy: "fill it in, or stamp such records with skip or error"}
		}
	}
	if action == mapping.Update {
		out = t.appendGiven(out, row)
	}
	return out, nil
}

func (t *Target) appendGiven(dst []byte, row []record.Value) []byte {
	for _, at := range t.given {
		dst = row[at].AppendBinary(dst)
	}
	return dst
}

// keyAlone spares a record that is to be deleted the checks of values that go nowhere.
func (t *Target) keyAlone(row []record.Value, arena *record.Arena) []record.Value {
	key := arena.Values(len(row))
	clear(key)
	for _, i := range t.Key {
		key[t.given[i]] = row[t.given[i]]
	}
	return key
}

// change is one record, read back. It borrows from its message and an arena.
type change struct {
	action  mapping.Action
	missed  bool // no row has its key
	line    int64
	values  []record.Value
	given   []record.Value
	message string
}

func readChange(data []byte, width int, arena *record.Arena) (c change, rest []byte, err error) {
	line, n := binary.Uvarint(data[1:])
	if c.action, c.line = mapping.Action(data[0]), int64(line); n <= 0 || c.action > mapping.Error || c.action == mapping.Skip {
		return c, nil, errDamaged
	}
	rest = data[1+n:]
	read := func(count int) []record.Value {
		values := arena.Values(count)
		for i := 0; i < count && err == nil; i++ {
			values[i], rest, err = record.ReadBinary(rest, arena)
		}
		return values
	}
	if c.action == mapping.Error {
		c.given = read(width)
		if message := read(1)[0]; err == nil && message.Kind() == record.String {
			c.message = message.Text()
		}
		return c, rest, err
	}
	if c.values = read(width); c.action == mapping.Update {
		c.given = read(width)
	}
	return c, rest, err
}
