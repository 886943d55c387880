package record

import (
	"bytes"
	"math"
	"strconv"
	"testing"
)

func TestCloneBorrowsNothing(t *testing.T) {
	buffer := []byte("abc")
	inner := []Value{Borrow(buffer), NewBool(true), {}}
	clone := NewList([]Value{NewGroup(inner), NewInt(-7)}).Clone()
	buffer[0], inner[1] = 'X', NewBool(false)
	if got, want := clone.String(), "[[abc, true, ], -7]"; got != want || clone.Items()[0].Kind() != Group {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEqualAndOrderAcrossKinds(t *testing.T) {
	day, _ := NewDate(2026, 3, 14)
	midnight, _ := NewTime(0, 0, 0, 0)
	local, ones := NewTimestamp(day, midnight), []Value{NewInt(1)}
	for _, c := range []struct {
		a, b           Value
		equal, ordered bool
	}{
		{Value{}, Value{}, true, false},
		{Value{}, NewString(""), false, false},
		{NewString("1"), NewInt(1), false, false},
		{NewBool(true), NewInt(1), false, false},
		{NewString("a"), Borrow([]byte("a")), true, true},
		{day, local, true, true},
		{local, local.WithOffset(0), false, false},
		{midnight, local, false, false},
		{NewList(ones), NewList([]Value{NewDecimal(100, 2)}), true, false},
		{NewList(ones), NewGroup(ones), false, false},
	} {
		if _, ordered := Compare(c.a, c.b); ordered != c.ordered || Equal(c.a, c.b) != c.equal || Equal(c.b, c.a) != c.equal {
			t.Errorf("the %s %s and the %s %s: want equal %v, ordered %v", c.a.Kind(), c.a, c.b.Kind(), c.b, c.equal, c.ordered)
		}
	}
}

func TestArenaKeepsWhatItLentAsItGrows(t *testing.T) {
	var arena Arena
	var kept []Value
	for size := range 2000 {
		kept = append(kept, arena.Keep(bytes.Repeat([]byte{byte(size)}, size)))
		_ = append(arena.Bytes(1), "must not spill into the next"...)
	}
	for size, v := range kept {
		if v.Text() != string(bytes.Repeat([]byte{byte(size)}, size)) {
			t.Fatalf("the text of %d bytes has changed", size)
		}
	}
}

func TestArenaDoesNotHoldOnToAHugeBlock(t *testing.T) {
	var arena Arena
	if got := len(arena.Bytes(10 * maxBlock)); got != 10*maxBlock || cap(arena.bytes) > maxBlock {
		t.Errorf("lent %d bytes and kept %d", got, cap(arena.bytes))
	}
}

func TestBatchIsReusedWithoutAllocating(t *testing.T) {
	var batch Batch
	fault := &Error{Problem: "is bad"}
	allocations := testing.AllocsPerRun(20, func() {
		batch.Reset(2)
		for i := range int64(100) {
			row := batch.Add(Origin{Line: i + 2, Record: i + 1})
			row[0], row[1] = NewInt(i), batch.Arena.Keep([]byte("text"))
		}
		batch.Reject(fault)
	})
	if row := NewList(batch.Row(42)); allocations > 0 || batch.Len() != 100 || row.String() != "[42, text]" || len(batch.Faults) != 1 || batch.Faults[0].Row != 99 {
		t.Errorf("%v allocations, %d rows, row 42 is %s, faults %v", allocations, batch.Len(), row, batch.Faults)
	}
}

func TestTypes(t *testing.T) {
	cards := func(sensitive bool) Type {
		return ListOf(GroupOf(Layout{{"id", Type{Kind: Int}}, {"card", Type{Kind: String, Sensitive: sensitive}}}))
	}
	hidden, open := cards(true), cards(false)
	if !hidden.HoldsSensitive() || open.HoldsSensitive() || hidden.Equal(open) || !hidden.Equal(cards(true)) || open.String() != "list of group of id, card" {
		t.Errorf("a sensitive field deep in a %s goes unnoticed", hidden)
	}
	for _, name := range append(KindNames(), "any", "null", "float") {
		if kind, ok := KindNamed(name); ok != (kind.String() == name && kind != Null) {
			t.Errorf("KindNamed(%q) = %s, %v", name, kind, ok)
		}
	}
}

func TestIntsAreWrittenAsStrconvDoes(t *testing.T) {
	numbers := []int64{math.MinInt64, math.MaxInt64}
	for n := range int64(20_000) { // every four digits, in both halves of a word
		numbers = append(numbers, n, -n*10_001)
	}
	for _, power := range pow10[:19] {
		numbers = append(numbers, int64(power), int64(power)-1)
	}
	for _, n := range numbers {
		if got := NewInt(n).String(); got != strconv.FormatInt(n, 10) {
			t.Fatalf("%d is written as %s", n, got)
		}
	}
}
