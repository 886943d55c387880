package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
)

const (
	merchantWidth = 40
	merchantCount = 50_000
)

var (
	variedDates      = daysOf(2007, 2026)
	variedCurrencies = func() (all []spelling) {
		for code := range strings.FieldsSeq("usd usd usd USD eur EUR gbp cad aud jpy chf sek nok mxn brl inr sgd zar pln nzd") {
			all = append(all, spelling{code, strings.ToUpper(code)})
		}
		return all
	}()
	latinWords      = vocabulary("an ber cal do el fin gra ho is jun ka lor me nor o pra qui ros sta ter u vin wes yor")
	variedMerchants = sync.OnceValue(func() []merchant { return merchantsOf(latinWords) })

	// worldMerchants have characters of two, three and four bytes.
	worldMerchants = sync.OnceValue(func() []merchant {
		return merchantsOf(
			vocabulary("bä cké rü ño ça sø łó ře ão ne la ti"), vocabulary("ма га зин ко фе ры бо ло ни пра"),
			vocabulary("κα φε νε ιο τα βερ λο μι"), vocabulary("東 京 商 店 珈 琲 銀 座 ラー メン 🍣"), vocabulary("مط عم سو ق بي ت ال نو ر"),
		)
	})
)

// vocabulary makes words of one to four of the syllables.
func vocabulary(syllables string) func(*rand.Rand) string {
	all := strings.Fields(syllables)
	return func(random *rand.Rand) (word string) {
		for range 1 + random.IntN(4) {
			word += pick(random, all)
		}
		return word
	}
}

// merchantsOf makes names of 3 to 40 characters, some with a branch's number, a comma, an ampersand or spaces around them.
func merchantsOf(languages ...func(*rand.Rand) string) []merchant {
	all := make([]merchant, 0, merchantCount)
	for random := draws(0); len(all) < cap(all); {
		word := pick(random, languages)
		name := strings.ToUpper(word(random))
		for range random.IntN(4) {
			name += pick(random, []string{" ", " ", " ", " ", " ", "-", ", ", " & "}) + word(random)
		}
		if random.IntN(3) == 0 {
			name += fmt.Sprint(" #", random.IntN(10_000))
		}
		spaced := pick(random, []string{"", "", "", "", " "}) + name + pick(random, []string{"", "", "", "  "})
		if length := len([]rune(spaced)); length >= 3 && length <= merchantWidth {
			all = append(all, merchant{spelling{csvCell(spaced), name}, 1000 + 11*random.Int64N(800)})
		}
	}
	return all
}

func csvCell(text string) string {
	if !strings.ContainsAny(text, ",\"\n") {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// variedCard has the columns of cardAt, but values that seldom repeat: any number, a day
// of twenty years, one of 50,000 merchants, and an amount of one to seven digits.
func variedCard(n int) card { return cardAmong(variedMerchants(), n) }

func worldCard(n int) card { return cardAmong(worldMerchants(), n) }

func cardAmong(shops []merchant, n int) card {
	random := draws(n)
	number := strconv.FormatInt(4e15+random.Int64N(2e15), 10)
	return card{
		partner:  "BANK",
		id:       cardID(n),
		status:   pick(random, statuses),
		number:   spelling{number, "************" + number[12:]},
		date:     pick(random, variedDates),
		currency: pick(random, variedCurrencies),
		merchant: pick(random, shops),
		cents:    int64(math.Pow(10, 3.5*(random.Float64()+random.Float64()))),
	}
}

// spreadOver gives each varied card to one of some partners.
func spreadOver(partners int) func(n int) card {
	return func(n int) card {
		c := variedCard(n)
		c.partner = partnerName(draws(-n).IntN(partners))
		return c
	}
}

func partnerName(i int) string { return "BANK" + strconv.Itoa(i) }
