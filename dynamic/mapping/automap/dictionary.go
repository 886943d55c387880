package automap

import (
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

//go:embed synonyms.txt
var builtInText string

// Dictionary says which words and phrases mean the same.
type Dictionary struct {
	meaning map[string]string // from a phrase without its spaces, to the first of its line
	words   map[string]bool
}

// BuiltIn is the dictionary that comes with chute.
var BuiltIn = sync.OnceValue(func() *Dictionary { return new(Dictionary).With(builtInText) })

// With returns the dictionary with more lines of comma-separated synonyms. Lines
// that begin with # or [ are passed over. A line that shares a phrase with an
// earlier one joins it.
func (d *Dictionary) With(text string) *Dictionary {
	with := &Dictionary{meaning: map[string]string{}, words: map[string]bool{}}
	maps.Copy(with.meaning, d.meaning)
	maps.Copy(with.words, d.words)
	for _, line := range strings.FieldsFunc(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "[") {
			with.add(strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ';' || r == '\t' }))
		}
	}
	return with
}

func (d *Dictionary) add(synonyms []string) {
	var phrases, joined []string
	for _, synonym := range synonyms {
		words := Words(synonym)
		for _, word := range words {
			d.words[word] = true
		}
		if phrase := strings.Join(words, ""); phrase != "" {
			if phrases = append(phrases, phrase); d.meaning[phrase] != "" {
				joined = append(joined, d.meaning[phrase])
			}
		}
	}
	if len(phrases) == 0 {
		return
	}
	idea := slices.Concat(joined, phrases)[0]
	if len(slices.Compact(joined)) > 1 {
		for phrase, meaning := range d.meaning {
			if slices.Contains(joined, meaning) {
				d.meaning[phrase] = idea
			}
		}
	}
	for _, phrase := range phrases {
		d.meaning[phrase] = idea
	}
}

var seams = regexp.MustCompile(`(\p{Ll})(\p{Lu})|(\p{Lu})(\p{Lu}\p{Ll}{2})|(\pL)(\pN)|(\pN)(\pL)`)

// Words splits a name at punctuation, capitals and digits, in lower case. Symbols that carry a meaning become words.
func Words(name string) []string {
	name = strings.NewReplacer("#", " number ", "%", " percent ").Replace(name)
	for spaced := ""; spaced != name; {
		spaced, name = name, seams.ReplaceAllString(name, "$1$3$5$7 $2$4$6$8")
	}
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// ideas is what a name means: its words and phrases by their dictionary entries.
func (d *Dictionary) ideas(name string) (ideas []string) {
	var words []string
	for _, word := range Words(name) {
		words = append(words, d.unjoin(word)...)
	}
	for len(words) > 0 {
		idea, used := d.longestPhrase(words)
		if words = words[used:]; idea != "of" && idea != "the" {
			ideas = append(ideas, idea)
		}
	}
	return ideas
}

func (d *Dictionary) longestPhrase(words []string) (idea string, used int) {
	for used = len(words); used > 0; used-- {
		phrase := strings.Join(words[:used], "")
		for _, form := range []string{phrase, singular(phrase)} {
			if idea, ok := d.meaning[form]; ok {
				return idea, used
			}
		}
	}
	if number := strings.TrimLeft(words[0], "0"); number != "" && unicode.IsDigit(rune(number[0])) {
		return number, 1
	}
	return singular(words[0]), 1
}

func singular(word string) string {
	if len(word) > 3 && strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") {
		return word[:len(word)-1]
	}
	return word
}

// unjoin splits a word like custno into two that the dictionary has.
func (d *Dictionary) unjoin(word string) []string {
	if d.meaning[word] == "" && !d.words[word] {
		for at := len(word) - 2; at >= 3; at-- {
			if d.words[word[:at]] && d.words[word[at:]] {
				return []string{word[:at], word[at:]}
			}
		}
	}
	return []string{word}
}
