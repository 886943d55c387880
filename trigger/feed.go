package trigger

import (
	"path"
	"strings"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/folder"
)

// TakesFrom tells whether the trigger could take a file that is written under
// the given name, to a server's folder or, if at has no host, to the local dir.
func (s Settings) TakesFrom(dir string, at folder.URL, name runctx.Template) bool {
	written := region{place: place{dir: dir}}
	if at.Host != "" {
		written.place = placeOf(at)
	}
	const slot = "\x00"
	pattern := strings.ToLower(name.Fill(func(string) string { return slot }))
	// A name that is taken gets an addition before its extension.
	extension := path.Ext(pattern)
	pattern = literal(strings.TrimSuffix(pattern, extension) + slot + extension)
	for strings.Contains(pattern, slot+slot) {
		pattern = strings.ReplaceAll(pattern, slot+slot, slot)
	}
	written.globs = []glob{glob(strings.ReplaceAll(pattern, slot, "*"))}
	return written.overlaps(s.takes())
}

// MovesTo tells whether the other trigger could take a file that this one has moved.
func (s Settings) MovesTo(other Settings) bool { return s.feeds(other) }
