package record

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode"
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

// In Latin-1, the letters from ð to ù have the bytes of EBCDIC's digits.
func TestACardIsMaskedWhateverLetterIsBesideIt(t *testing.T) {
	for letter := 'À'; letter <= 'ÿ'; letter++ {
		for _, format := range []string{"pag%[1]c%[2]s.csv", "%[2]s%[1]cver.csv", "%[1]c%[2]s%[1]c"} {
			text := fmt.Sprintf(format, letter, "4111111111111111")
			if got, want := MaskCards(text), fmt.Sprintf(format, letter, "************1111"); got != want {
				t.Errorf("MaskCards(%q) = %q, want %q", text, got, want)
			}
		}
	}
	if got, want := MaskCards("1ôñññññññññññññññ2"), "1************ññññ2"; got != want {
		t.Errorf("got %q, want %q", got, want)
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

func TestDataShowsNoCardOfAnyLengthAmongOtherDigits(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 2))
	digits := func() string { return fmt.Sprint(random.Int64())[:random.IntN(8)] }
	for _, card := range []string{
		"4222222222222", "30569309025904", "378282246310005", "4111111111111111", "6205500000000000004",
		"41 11 11 11 11 11 11 11", "4111\u00a01111\u00a01111\u00a01111", "４１１１１１１１１１１１１１１１",
	} {
		for range 200 {
			before := strings.Repeat("x", random.IntN(shownLength)) + digits()
			text := before + card + digits()
			// Of the card, that leaves its last four digits and what is between them.
			secret := len([]rune(card)) - 5
			for _, shown := range []string{Show(text, false), SafeData(text), HideCards(text)} {
				if rest := []rune(shown)[min(len(before), len([]rune(shown))):]; strings.ContainsFunc(string(rest[:min(secret, len(rest))]), unicode.IsDigit) {
					t.Fatalf("%q is shown as %q", text, shown)
				}
			}
		}
	}
}

func TestIdsTimesAndNamesStayReadable(t *testing.T) {
	for _, text := range []string{
		"run 01KGZ3T8M4Q7W2X9Y5B6C0D1E2 at 2026-03-14T09:30:00.123456789Z",
		"acme_20260314093000123_0001.csv", "pain.001-2026-03-14-09-30-00-4471.xml", "DE89370400440532013000",
	} {
		if got := Safe(text); got != text {
			t.Errorf("Safe(%q) = %q", text, got)
		}
	}
	for _, value := range []string{"2026-03-14 09:30:00", "20260314093000", "1234567.89"} {
		if got := Show(value, false); got != value {
			t.Errorf("Show(%q) = %q", value, got)
		}
	}
}
