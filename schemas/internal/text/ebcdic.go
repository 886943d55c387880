package text

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/encoding/charmap"
)

// nationalPages are the EBCDIC pages that x/text lacks. Each is page 1140 with
// other characters at some bytes, and has an older twin with ¤ in place of €.
var nationalPages = []struct {
	older, number  int
	at, characters string
}{
	{273, 1141, "\x43\x4a\x4f\x59\x5a\x5f\x63\x6a\x7c\xa1\xb0\xb5\xba\xbb\xc0\xcc\xd0\xdc\xe0\xec\xfc", "{Ä!~Ü^[ö§ß¢@¬|ä¦ü}Ö\\]"},                               // Austria, Germany
	{277, 1142, "\x47\x4a\x4f\x5a\x5b\x5f\x67\x6a\x70\x7b\x7c\x80\x9c\x9e\x9f\xa1\xb0\xba\xbb\xc0\xd0\xdc", "}#!€Å^$ø¦ÆØ@{[]ü¢¬|æå~"},                           // Denmark, Norway
	{278, 1143, "\x43\x47\x4a\x4f\x51\x5a\x5b\x5f\x63\x67\x6a\x71\x79\x7b\x7c\x9f\xa1\xb0\xb5\xba\xbb\xc0\xcc\xd0\xdc\xe0\xec", "{}§!`€Å^#$ö\\éÄÖ]ü¢[¬|ä¦å~É@"}, // Finland, Sweden
	{280, 1144, "\x44\x48\x4a\x4f\x51\x54\x58\x5a\x5f\x6a\x79\x7b\x7c\x90\xa1\xb0\xb1\xb5\xba\xbb\xc0\xcd\xd0\xdd\xe0", "{\\°!]}~é^òù£§[ì¢#@¬|à¦è`ç"},           // Italy
	{284, 1145, "\x49\x4a\x5a\x69\x6a\x7b\xa1\xb0\xba\xbb\xbd", "¦[]#ñÑ¨¢^!~"},                                                                                  // Spain, Latin America
	{285, 1146, "\x4a\x5b\xa1\xb0\xb1\xba\xbc", "$£¯¢[^~"},                                                                                                      // United Kingdom
	{297, 1147, "\x44\x48\x4a\x4f\x51\x54\x5a\x5f\x6a\x79\x7b\x7c\x90\xa0\xa1\xb0\xb1\xb5\xba\xbb\xbd\xc0\xd0\xdd\xe0", "@\\°!{}§^ùµ£à[`¨¢#]¬|~éè¦ç"},           // France
	{500, 1148, "\x4a\x4f\x5a\x5f\xb0\xba\xbb", "[!]^¢¬|"},                                                                                                      // international
	{871, 1149, "\x4a\x4f\x5a\x5f\x79\x7c\x8c\x8e\x9c\x9e\xa1\xac\xae\xb0\xba\xbb\xbe\xc0\xcc\xd0\xe0\xec", "Þ!ÆÖðÐ`{}]ö@[¢¬|\\þ~æ´^"},                          // Iceland
}

// ebcdicPages has the mainframe's pages by number.
var ebcdicPages = sync.OnceValue(func() map[int]*Charset {
	pages := map[int]*Charset{}
	add := func(number int, runes [256]rune) {
		name := fmt.Sprintf("IBM%03d", number)
		if number >= 1140 {
			name = fmt.Sprintf("IBM%05d", number)
		}
		pages[number] = &Charset{Name: name, page: newPage(runes)}
	}
	add(37, runesOf(charmap.CodePage037))
	add(1047, runesOf(charmap.CodePage1047))
	add(1140, runesOf(charmap.CodePage1140))
	for _, national := range nationalPages {
		runes := runesOf(charmap.CodePage1140)
		for i, r := range []rune(national.characters) {
			runes[national.at[i]] = r
		}
		add(national.number, runes)
		euro, _ := pages[national.number].page.Byte('€')
		runes[euro] = '¤'
		add(national.older, runes)
	}
	return pages
})

// ebcdicNamed finds a page by a name like cp037, ibm37 or ccsid01140, in lower case and without hyphens.
func ebcdicNamed(plain string) *Charset {
	for _, prefix := range [...]string{"cp", "ibm", "ccsid", ""} {
		if number, err := strconv.Atoi(strings.TrimPrefix(plain, prefix)); err == nil {
			return ebcdicPages()[number]
		}
	}
	return nil
}
