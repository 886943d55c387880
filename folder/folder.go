// Package folder is the contract between chute and a place that holds files.
// It requires only what a disk, SFTP, FTP and SMB can all do; Notifier, Syncer
// and WriterChecker are extras. Package foldertest checks an implementation.
//
// A kind of server is a package with a constructor
//
//	func New(at folder.URL, server folder.Server, pools *folder.Pools) (*Folder, error)
//
// that checks the settings, contacts nobody, and is listed in package kinds. It
// does all its talking through a Pool, which dials, bounds and times it.
package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"path"
	"strings"
	"time"
)

var (
	// ErrChanged says that a file is no longer what its Entry describes.
	ErrChanged = errors.New("the file is still being written")
	// ErrLogin says that a server refused the credentials. Trying them often could lock the account.
	ErrLogin = errors.New("the server refused the login")
)

// Outage is an error of a whole server rather than of one file: it can't be
// reached, trusted or logged in to, or the connection broke.
type Outage struct{ Err error }

func (o Outage) Error() string { return o.Err.Error() }
func (o Outage) Unwrap() error { return o.Err }

// Untrusted is the cause of an Outage when a server's key or certificate is refused.
type Untrusted struct{ Err error }

func (u Untrusted) Error() string { return u.Err.Error() }
func (u Untrusted) Unwrap() error { return u.Err }

// IsOutage tells whether err is, or wraps, an Outage.
func IsOutage(err error) bool { return errors.As(err, new(Outage)) }

// Folder is a folder and all below it. One goroutine uses it at a time.
//
// A path is relative to the folder, with slashes, and may hold any other bytes;
// "." is the folder itself. Links and special files are treated as absent. What
// is absent gives fs.ErrNotExist. A call that can hang ends with its context.
type Folder interface {
	// Make creates the folder itself if it is missing. No other call does.
	Make(ctx context.Context) error
	// List returns the files and subfolders in dir, hidden ones too, in any
	// order. A listing is whole or an error.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Stat returns what List would for one path. Some servers delete a file
	// that is asked about, so it is never called for one that has yet to be read.
	Stat(ctx context.Context, path string) (Entry, error)
	// Open reads the file that entry describes. The reader gives io.EOF only
	// after all of that file. If the file has changed, or does so meanwhile,
	// Open or Read gives ErrChanged. The caller closes the reader.
	//
	// Some servers delete a file once it is read or asked about. So nothing is
	// asked before its last byte is in, and its being gone by then is no error.
	Open(ctx context.Context, entry Entry) (io.ReadCloser, error)
	// Write makes a file of all of content, and its subfolders as needed. The
	// file is filled under a TemporaryName, so it appears only when whole. It
	// gives fs.ErrExist rather than overwrite, and after an error leaves nothing
	// that it can still remove.
	Write(ctx context.Context, path string, content io.Reader) error
	// Rename gives a file another name in the same subfolder, and keeps its
	// size, time and ID. It gives fs.ErrExist rather than overwrite.
	Rename(ctx context.Context, from, to string) error
	// Move is Rename to a path below another folder of the same machine or
	// server, which it creates as needed. The file appears there only when
	// whole. A Move that was interrupted can be repeated. On a server,
	// otherFolder has the form of URL.Path.
	Move(ctx context.Context, from, otherFolder, to string) error
	// Remove deletes a file.
	Remove(ctx context.Context, path string) error
}

// Entry is a file or subfolder at one moment.
type Entry struct {
	Path     string
	IsDir    bool
	Size     int64
	Modified time.Time
	// Tick is how coarse a server's Modified is, such as a second, a minute or a
	// day. Modified is rounded down to it. Zero is finer than matters.
	Tick time.Duration

	// These hint at changes that size and time miss. Zero is unknown.
	ID      uint64 // such as an inode number, which another file may reuse
	Changed int64  // when the file was last written, renamed or given other rights, in Unix nanoseconds
}

// Stamp is an Entry's version, comparable with ==. Equal stamps make equal
// content likely; only the bytes prove it.
type Stamp struct {
	Size, Modified, Changed int64
	ID                      uint64
}

// Stamp returns the entry's version.
func (e Entry) Stamp() Stamp {
	return Stamp{Size: e.Size, Modified: e.Modified.UnixNano(), Changed: e.Changed, ID: e.ID}
}

// TemporaryName is a fresh name beside file that triggers, ours and others', pass over.
// For an OwnName it is always the same, so that what a crash leaves can be found.
func TemporaryName(file string) string {
	if strings.HasPrefix(path.Base(file), ownPrefix) {
		return file + ".part"
	}
	return OwnName(path.Dir(file), rand.Text()+".part")
}

const ownPrefix = ".chute-"

// OwnName is a hidden name in dir. Only one writer may know the id.
func OwnName(dir, id string) string { return path.Join(dir, ownPrefix+id) }

// WriterChecker is a reader from Open that can look for writers.
type WriterChecker interface {
	// HasWriter is true if the file is known to be open for writing.
	HasWriter() bool
}

// Syncer is a Folder whose removals a power cut can undo.
type Syncer interface {
	// Sync makes the renames and removals in dir durable.
	Sync(ctx context.Context, dir string) error
}

// Notifier is a Folder that tells of changes, though it may miss any.
type Notifier interface {
	// Watch starts a Watcher of no subfolders. The caller closes it.
	Watch() (Watcher, error)
}

// Watcher gathers changed paths until they are asked for.
type Watcher interface {
	// Add watches what is directly in dir. It may be called again for one dir.
	Add(dir string) error
	// Wake has a value when Changes may have news.
	Wake() <-chan struct{}
	// Changes returns each path that changed since the last call. Once lost is
	// true, changes were missed: list again, with a new Watcher.
	Changes() (paths []string, lost bool)
	Close() error
}
