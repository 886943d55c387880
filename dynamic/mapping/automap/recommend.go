package automap

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbollon/go-edlib"

	"github.com/chute/chute/record"
)

// name is a field's name, taken apart once.
type name struct {
	record.Field
	letters string
	ideas   []string
	sorted  []string
	taken   bool
}

func takeApart(layout record.Layout, dictionary *Dictionary) []*name {
	names := make([]*name, len(layout))
	for i, field := range layout {
		ideas := dictionary.ideas(field.Name)
		names[i] = &name{Field: field, letters: letters(field.Name), ideas: ideas, sorted: slices.Sorted(slices.Values(ideas))}
	}
	return names
}

// tier is one kind of evidence. Fields that a surer tier has paired are left out of the later ones.
type tier struct {
	why     string
	matches func(a, b *name) bool
	// A tier that is not sure enough to pair fields only raises a doubt.
	doubtful bool
}

func tiers(d *Dictionary) []tier {
	typed := func(matches func(a, b *name) bool) func(a, b *name) bool {
		return func(a, b *name) bool {
			return len(a.ideas) > 0 && len(b.ideas) > 0 && typesAgree(a.Type, b.Type) && matches(a, b)
		}
	}
	return []tier{
		{why: "same name", matches: func(a, b *name) bool { return a.Name == b.Name }},
		{why: "same name, spelled otherwise", matches: func(a, b *name) bool { return a.letters == b.letters && a.letters != "" }},
		{why: "synonyms", matches: typed(func(a, b *name) bool { return slices.Equal(a.ideas, b.ideas) })},
		{why: "synonyms, in another order", matches: typed(func(a, b *name) bool { return slices.Equal(a.sorted, b.sorted) && !hasDirection(a) })},
		{why: "similar names", matches: typed(func(a, b *name) bool { return slices.EqualFunc(a.ideas, b.ideas, d.similar) })},
		{why: "the same but for what the record is", matches: typed(sameButForSubject)},
		{doubtful: true, matches: typed(func(a, b *name) bool { return qualifier(a, b) != nil || slices.EqualFunc(a.ideas, b.ideas, d.near) })},
	}
}

func recommend(pairs []Pair, source, target record.Layout, dictionary *Dictionary) {
	sources, targets := takeApart(source, dictionary), takeApart(target, dictionary)
	for _, t := range tiers(dictionary) {
		candidates, wanted := make([][]*name, len(targets)), map[*name]int{}
		for i, to := range targets {
			for _, from := range sources {
				if !to.taken && !from.taken && t.matches(from, to) {
					candidates[i] = append(candidates[i], from)
					wanted[from]++
				}
			}
		}
		for i, found := range candidates {
			switch {
			case len(found) == 0:
				continue
			case len(found) > 1:
				pairs[i].Doubt = fmt.Sprintf("it could be %s or %s", found[0].Name, found[1].Name)
			case wanted[found[0]] > 1:
				pairs[i].Doubt = fmt.Sprintf("%s could fill it or another field", found[0].Name)
			case t.doubtful:
				pairs[i].Doubt = fmt.Sprintf("%s is only nearly its name", found[0].Name)
			default:
				pairs[i].Source, pairs[i].Why, found[0].taken = found[0].Name, t.why, true
			}
			targets[i].taken = true
		}
	}
}

// hasDirection is true of names like usd_to_eur, whose words can't change places.
func hasDirection(n *name) bool {
	return slices.ContainsFunc(n.ideas, func(idea string) bool { return idea == "to" || idea == "per" || idea == "from" })
}

// typesAgree lets text stand for anything, since a file without a schema has nothing else.
func typesAgree(a, b record.Type) bool {
	family := func(k record.Kind) record.Kind {
		switch k {
		case record.Int:
			return record.Decimal
		case record.Timestamp:
			return record.Date
		case record.Any, record.Null:
			return record.String
		}
		return k
	}
	x, y := family(a.Kind), family(b.Kind)
	return x == y || x == record.String && y < record.Group || y == record.String && x < record.Group
}

// similar is true of a word and a slip of the finger, or the word without its vowels.
func (d *Dictionary) similar(a, b string) bool {
	return d.related(a, b, func(short, long string) bool {
		return len(short) >= 6 && isSlip(short, long) || d.meaning[short] == "" && short == long[:1]+strings.Map(dropVowel, long[1:])
	})
}

// isSlip is true where two letters have changed places, or one is doubled.
func isSlip(short, long string) bool {
	return len(short) == len(long) && edlib.OSADamerauLevenshteinDistance(short, long) == 1 && edlib.LevenshteinDistance(short, long) == 2 ||
		slices.Equal(slices.Compact([]rune(short)), slices.Compact([]rune(long)))
}

// near is true also of contact and contract, and of part and partner, which may well be two words.
func (d *Dictionary) near(a, b string) bool {
	return d.related(a, b, func(short, long string) bool {
		return len(short) >= 6 && edlib.LevenshteinDistance(short, long) == 1 || len(short) >= 4 && d.meaning[short] == "" && strings.HasPrefix(long, short)
	})
}

// related never holds for two words that the dictionary tells apart, like payer and payee, or for two numbers.
func (d *Dictionary) related(a, b string, alike func(short, long string) bool) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	return a == b || (d.meaning[a] == "" || d.meaning[b] == "") && len(a) >= 3 && a[0] == b[0] && !strings.ContainsAny(a+b, "0123456789") && alike(a, b)
}

func dropVowel(r rune) rune {
	if strings.ContainsRune("aeiou", r) {
		return -1
	}
	return r
}

// qualifier is what the longer name has before all of the shorter, or nil.
func qualifier(a, b *name) []string {
	if len(a.ideas) < len(b.ideas) {
		a, b = b, a
	}
	if extra := len(a.ideas) - len(b.ideas); extra > 0 && slices.Equal(a.ideas[extra:], b.ideas) {
		return a.ideas[:extra]
	}
	return nil
}

// subjects are what a record tends to be. Before a name they rarely change its meaning, as tax or ship would.
var subjects = []string{"transaction", "payment", "order", "invoice", "customer", "employee", "product", "supplier"}

// sameButForSubject does not hold for an id, since a record has those of other things too.
func sameButForSubject(a, b *name) bool {
	extra := qualifier(a, b)
	return len(extra) == 1 && slices.Contains(subjects, extra[0]) && !slices.Contains([]string{"number", "code"}, a.ideas[len(a.ideas)-1])
}
