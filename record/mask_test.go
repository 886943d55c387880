package record

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func TestMaskCards(t *testing.T) {
	for text, want := range map[string]string{
		"4111111111111111":                       "************1111",
		"a 4111-1111-1111-1111, b":               "a ****-****-****-1111, b",
		"3782 822463 10005":                      "**** ****** *0005",
		"id=2223003122003222;5555555555554444":   "id=************3222;************4444",
		"4222222222222":                          "*********2222",
		"00004111111111111111":                   "0000************1111",
		"4111 1111 1111 1111 12/27":              "**** **** **** 1111 12/27",
		"4111111111111112":                       "4111111111111112",
		"411111111117":                           "411111111117",
		"41111111111111110000000":                "41111111111111110000000",
		"2026-03-14 09:30:00 and 5812 1249.00 é": "2026-03-14 09:30:00 and 5812 1249.00 é",
	} {
		if got := MaskCards(text); got != want {
			t.Errorf("MaskCards(%q) = %q, want %q", text, got, want)
		}
	}
}

// One in ten runs of digits passes the Luhn check, so these two try many.
func TestACardIsMaskedWhateverNumberIsBesideIt(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 1))
	for range 2000 {
		before := fmt.Sprintf("%04d ", random.IntN(10_000))
		text := fmt.Sprintf("%s4012 8888 8888 1881 %03d", before, random.IntN(1000))
		if got := MaskCards(text); !strings.HasPrefix(got[len(before):], "**** **** **** ") {
			t.Fatalf("MaskCards(%q) = %q", text, got)
		}
	}
}

func TestATimestampInANameIsNoCard(t *testing.T) {
	for second := range 100 {
		name := time.Date(2026, 3, 14, 9, 30, second, 0, time.UTC).Format("acme_20060102150405-20060102-150405.csv")
		if got := MaskCards(name); got != name {
			t.Fatalf("MaskCards(%q) = %q", name, got)
		}
	}
}

func TestShow(t *testing.T) {
	for _, c := range []struct {
		text      string
		sensitive bool
		want      string
	}{
		{"Bäckerei \"M\"", false, "Bäckerei \"M\""},
		{"a\n\x1b[31m\u202e\xff\ufffd", false, `a\n\x1b[31m\u202e\xff` + "\ufffd"},
		{"078-05-1120", true, "***********"},
		{"geheimes Paßwört", true, "************wört"},
		{strings.Repeat("é", 81), false, strings.Repeat("é", 80) + "…"},
		{strings.Repeat("x", 70) + "4111111111111111", false, strings.Repeat("x", 70) + "**********…"},
	} {
		if got := Show(c.text, c.sensitive); got != c.want {
			t.Errorf("Show(%q, %v) = %q, want %q", c.text, c.sensitive, got, c.want)
		}
	}
}

func TestErrorSaysWhereWhatAndWhatToDo(t *testing.T) {
	err := (&Error{File: "4111111111111111\n.csv", Field: "day", Value: "02/30", Problem: "is not a date", Remedy: "correct it"}).At(Origin{Line: 3, Record: 2})
	if want := `************1111\n.csv, line 3, field day: "02/30" is not a date; correct it`; err.Error() != want {
		t.Errorf("got %s, want %s", err, want)
	}
	if AsError(fmt.Errorf("reading: %w", err)) != err || AsError(errors.New("lost")).Error() != "lost" {
		t.Error("AsError does not find or make an Error")
	}
}

func TestShowMasksACardThatTouchesOtherDigits(t *testing.T) {
	if shown := Show("19411111111111111177", false); strings.Contains(shown, "41111") {
		t.Errorf("it shows %s", shown)
	}
}
