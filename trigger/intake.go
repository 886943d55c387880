package trigger

import (
	"context"
	"errors"
	"io"

	runctx "github.com/chute/chute/context"
)

// Intake is where one trigger hands over its files and keeps its memory: the
// archive and the ledger. It waits out a database outage by itself.
type Intake interface {
	// Recall returns what the trigger remembered, and whether any Commit, even
	// an empty one, was ever made.
	Recall(ctx context.Context) (known []Known, listedBefore bool, err error)
	// NewPack begins a group of files that share one sync.
	NewPack() (Pack, error)
	// Commit records the change in one transaction. The arrivals become runs,
	// in order. It fails only when ctx ends, and may then have been recorded.
	// Originals are removed as soon as it returns, so it must be durable by then.
	Commit(ctx context.Context, change Change) error
}

// ErrLeave is no failure of a Pack's Add. The file was added and becomes an
// Arrival, but its original and marker stay untouched, whatever `after` says. It
// is taken again only when it changes, or when the intake's Fingerprint does.
var ErrLeave = errors.New("the original is to be left")

// Fingerprinter is an Intake whose packs return ErrLeave for reasons that its settings can cure.
type Fingerprinter interface {
	// Fingerprint is any text that changes with those settings. It is asked for
	// when the trigger starts, and only its hash is kept.
	Fingerprint() string
}

// Pack is files on their way into the archive. It ends with Seal or Discard.
type Pack interface {
	// Add copies exactly file.Size bytes, and returns where they will be and
	// their SHA-256 in hex. It reads on to the end of content, where a file
	// that changed gives its error. After an error the pack is as it was before.
	// The sum is always that of content itself. Reading can delete a server's
	// file, so Add refuses one that it has no room for before it reads any of
	// it. See also ErrLeave.
	Add(file runctx.File, content io.Reader) (location, sha256 string, err error)
	// Seal makes the files durable.
	Seal() error
	Discard()
}

// Change is what one step of a trigger has to record.
type Change struct {
	Arrivals []Arrival
	Remember []Known  // replaces what is known of each path
	Forget   []string // paths
}

// Arrival is a file that is safe in the archive.
type Arrival struct {
	File     runctx.File
	Partner  string // from the trigger's `partner`; empty without that setting
	Location string
	SHA256   string
	// Again is true if these bytes were taken from this path before, and have
	// been listed there ever since. However long ago, they count as received.
	Again bool
}

// Known is what a trigger remembers of a file that is still in its folder.
type Known struct {
	Path  string // below the trigger's folder; any bytes
	State string // the trigger's own versioned text, in UTF-8
}
