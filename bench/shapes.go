package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata"
)

// unchanged is a mapping that passes on every field.
const unchanged = "steps: [automap: duplicate]"

// shapeRows are files and formulas unlike the cards'.
func shapeRows() []contestant {
	twentieth := func(j job) job { return tenth(half(j)) }
	return []contestant{
		{name: "200 columns", byByte: true, method: manyColumns(200).byChute, resize: twentieth, note: "text, ints, decimals, dates and bools, a tenth of them empty"},
		{name: "long quoted text", byByte: true, method: longText().byChute, resize: twentieth, note: "0.2 to 4 kB, with commas, quotes and line ends"},
		{name: "non-ASCII text", method: worldText().byChute, note: "five scripts, trimmed and put in capitals"},
		{name: "regular expressions", method: patterns().byChute, note: "a match, an extract and a replacement"},
		{name: "date formulas", method: dateFormulas().byChute, note: "six, with a format and a zone"},
		{name: "one row by convert", method: conversion{}.byChute, resize: oneRow, note: "all that a start costs"},
	}
}

// columnTypes each draw a value, as CSV and as JSON have it.
var columnTypes = []struct {
	name, empty string
	draw        func(*rand.Rand) spelling
}{
	{"string", `""`, func(random *rand.Rand) spelling {
		name := pick(random, variedMerchants()).out
		return spelling{csvCell(name), `"` + name + `"`}
	}},
	{"int", "null", func(random *rand.Rand) spelling {
		number := strconv.FormatInt(random.Int64()>>(24+random.IntN(39)), 10)
		return spelling{number, number}
	}},
	{"decimal", "null", func(random *rand.Rand) spelling {
		amount := inUnits(random.Int64() >> (36 + random.IntN(20)))
		return spelling{amount, amount}
	}},
	{"date", "null", func(random *rand.Rand) spelling {
		day := pick(random, variedDates).out
		return spelling{day, `"` + day + `"`}
	}},
	{"bool", "null", func(random *rand.Rand) spelling { return pick(random, []spelling{{"Y", "true"}, {"N", "false"}}) }},
}

func manyColumns(count int) conversion {
	names, schema := make([]string, count), "format: csv\nfields:\n"
	for i := range names {
		kind := columnTypes[i%len(columnTypes)].name
		names[i] = fmt.Sprintf("%s_%d", kind, i+1)
		schema += fmt.Sprintf("  %s: %s\n", names[i], kind)
	}
	values := func(n int, use func(i int, value spelling)) {
		random := draws(n)
		for i := range names {
			if kind := columnTypes[i%len(columnTypes)]; random.IntN(10) == 0 {
				use(i, spelling{"", kind.empty})
			} else {
				use(i, kind.draw(random))
			}
		}
	}
	return conversion{
		schema: schema, mapping: unchanged, target: "format: ndjson",
		input: framing{head: strings.Join(names, ",") + "\n"}.lines(func(text []byte, n int) []byte {
			values(n, func(_ int, value spelling) { text = appendAll(text, value.in, ",") })
			return append(text[:len(text)-1], '\n')
		}),
		want: framing{}.lines(func(text []byte, n int) []byte {
			text = append(text, '{')
			values(n, func(i int, value spelling) { text = appendAll(text, `"`, names[i], `":`, value.out, ",") })
			return append(text[:len(text)-1], "}\n"...)
		}),
	}
}

// sentences are as they stand between CSV's quotes, and between JSON's.
var sentences = sync.OnceValue(func() []spelling {
	all, random := make([]spelling, 10_000), draws(0)
	for i := range all {
		var text string
		for range 4 + random.IntN(14) {
			word := latinWords(random)
			if random.IntN(40) == 0 {
				word = `"` + word + `"`
			}
			text += word + pick(random, []string{" ", " ", " ", " ", " ", " ", ", "})
		}
		text = strings.TrimRight(text, ", ") + pick(random, []string{". ", ". ", ".\n"})
		quoted := strconv.Quote(text)
		all[i] = spelling{strings.ReplaceAll(text, `"`, `""`), quoted[1 : len(quoted)-1]}
	}
	return all
})

func longText() conversion {
	note := func(text []byte, n int, side func(spelling) string) []byte {
		random := draws(n)
		for range 3 + random.IntN(45) {
			text = append(text, side(pick(random, sentences()))...)
		}
		return text
	}
	return conversion{
		schema: "format: csv\nfields: {id: string, note: string}", mapping: unchanged, target: "format: ndjson",
		input: framing{head: "id,note\n", between: "\"\n", tail: "\"\n"}.lines(func(text []byte, n int) []byte {
			return note(appendAll(text, cardID(n), `,"`), n, func(s spelling) string { return s.in })
		}),
		want: framing{between: "\"}\n", tail: "\"}\n"}.lines(func(text []byte, n int) []byte {
			return note(appendAll(text, `{"id":"`, cardID(n), `","note":"`), n, func(s spelling) string { return s.out })
		}),
	}
}

func worldText() conversion {
	return conversion{
		input:   asCSV(worldCard),
		mapping: beforeStandard("set: {merchant: upper(merchant)}"),
		want: asResults(func(n int) card {
			c := worldCard(n)
			c.merchant.out = strings.ToUpper(c.merchant.out)
			return c
		}),
	}
}

// extended is the mapping `standard` with more fields, whose JSON appendMore adds.
func extended(formulas string, appendMore func(card, []byte) []byte) conversion {
	return conversion{
		// Without a target's fields, the cents would keep their two places.
		mapping: strings.Replace(standardMapping(), "amount * 100", "int(amount * 100)", 1) + formulas, target: "format: ndjson",
		want: framing{}.cards(variedCard, func(c card, text []byte) []byte {
			text = c.result().appendJSON(text)
			return append(appendMore(c, text[:len(text)-1]), "}\n"...)
		}),
	}
}

func patterns() conversion {
	const formulas = `      joint: 'merchant matches "[A-Za-z]+ & [a-z]+"'
      branch: 'extract(merchant, "#([0-9]+)")'
      words: 'replaceRegex(trim(merchant), "[ ,&#-]+", "_")'
`
	return extended(formulas, func(c card, text []byte) []byte {
		name, branch := c.merchant.out, "null"
		if _, number, ok := strings.Cut(name, "#"); ok {
			branch = `"` + number + `"`
		}
		words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(" ,&#-", r) })
		return appendAll(text, `,"joint":`, strconv.FormatBool(strings.Contains(name, "&")), `,"branch":`, branch, `,"words":"`, strings.Join(words, "_"), `"`)
	})
}

func dateFormulas() conversion {
	const formulas = `      due: addDays(txn_date, 45)
      statement: endOfMonth(addMonths(txn_date, 1))
      age: daysBetween(txn_date, "2027-01-01")
      weekend: weekday(txn_date) > 5
      shown: formatDate(txn_date, "%d %b %Y")
      cutoff: withZone(makeTimestamp(txn_date, "17:00"), "America/New_York")
`
	byDay := sync.OnceValue(func() map[string]string {
		zone, _ := time.LoadLocation("America/New_York") // from time/tzdata, if not from the system
		all, end := map[string]string{}, time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
		for _, date := range variedDates {
			day, _ := time.Parse(time.DateOnly, date.out)
			year, month, number := day.Date()
			all[date.out] = fmt.Sprintf(`,"due":%q,"statement":%q,"age":%d,"weekend":%t,"shown":%q,"cutoff":%q`,
				day.AddDate(0, 0, 45).Format(time.DateOnly), time.Date(year, month+2, 0, 0, 0, 0, 0, time.UTC).Format(time.DateOnly),
				end.Sub(day)/(24*time.Hour), day.Weekday() == time.Saturday || day.Weekday() == time.Sunday,
				day.Format("02 Jan 2006"), time.Date(year, month, number, 17, 0, 0, 0, zone).Format(time.RFC3339))
		}
		return all
	})
	return extended(formulas, func(c card, text []byte) []byte { return append(text, byDay()[c.date.out]...) })
}
