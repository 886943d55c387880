// Package foldertest is the suite that every kind of folder must pass.
package foldertest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chute/chute/folder"
)

// Kind is a kind of folder, served from a local directory that the suite prepares.
type Kind struct {
	// Open returns the folder for dir, which may not exist yet.
	Open func(t *testing.T, dir string) folder.Folder
	// Names lists odd file names that this kind can hold, beyond the usual ones.
	Names []string
	// Path turns a local directory into the otherFolder of Move. Nil leaves it as it is.
	Path func(dir string) string
	// FollowsLinks is for a protocol that can't tell a path through a link from
	// any other, so that the server decides where it leads. Links are still not listed.
	FollowsLinks bool
	// ShowsLinks is for a server that passes a link off as its target.
	ShowsLinks bool
}

// fixture is one test's folder, and its directory.
type fixture struct {
	*testing.T
	folder.Folder
	kind Kind
	dir  string
}

// Run checks the contract of folder.Folder, and of the extras that the kind has.
func Run(t *testing.T, kind Kind) {
	for name, test := range map[string]func(fixture){
		"a missing folder is not an empty one": missingFolder,
		"list and stat agree":                  listAndStat,
		"names are kept":                       names,
		"links are absent":                     links,
		"open reads one version":               oneVersion,
		"rename never overwrites":              rename,
		"move never overwrites":                move,
		"write is whole or nothing":            write,
		"remove":                               remove,
		"events":                               events,
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "some", "inbox")
			f := fixture{t, kind.Open(t, dir), kind, dir}
			f.must(f.Make(t.Context()))
			test(f)
		})
	}
}

func (f fixture) must(err error) { f.Helper(); f.want(err, nil) }

func (f fixture) want(err, want error) {
	if f.Helper(); !errors.Is(err, want) {
		f.Fatalf("got error %v, want %v", err, want)
	}
}

func (f fixture) write(path, content string) {
	full := filepath.Join(f.dir, path)
	f.must(os.MkdirAll(filepath.Dir(full), 0o700))
	f.must(os.WriteFile(full, []byte(content), 0o600))
}

func (f fixture) holds(path, want string) {
	f.Helper()
	if got, err := os.ReadFile(filepath.Join(f.dir, path)); err != nil || string(got) != want {
		f.Fatalf("%q holds %q (%v), want %q", path, got, err, want)
	}
}

func (f fixture) stat(path string) folder.Entry {
	f.Helper()
	entry, err := f.Stat(f.Context(), path)
	f.must(err)
	return entry
}

func (f fixture) lists(dir string, want ...string) {
	f.Helper()
	entries, err := f.List(f.Context(), dir)
	f.must(err)
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Path)
		if alone := f.stat(entry.Path); alone.IsDir != entry.IsDir || !entry.IsDir && alone.Stamp() != entry.Stamp() {
			f.Errorf("listed as %+v, but alone as %+v", entry, alone)
		}
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		f.Fatalf("%q lists %q, want %q", dir, got, want)
	}
}

func (f fixture) read(entry folder.Entry) (string, error) {
	content, err := f.Open(f.Context(), entry)
	if err != nil {
		return "", err
	}
	all, err := io.ReadAll(content)
	return string(all), errors.Join(err, content.Close())
}

func missingFolder(f fixture) {
	f.lists(".")
	f.must(os.Remove(f.dir))
	_, err := f.List(f.Context(), ".")
	f.want(err, fs.ErrNotExist)
	_, err = f.Stat(f.Context(), ".")
	f.want(err, fs.ErrNotExist)
	f.must(f.Make(f.Context()))
	f.must(f.Make(f.Context()))
	f.lists(".")
}

func listAndStat(f fixture) {
	f.write("a", "12345")
	f.write(".hidden", "")
	f.write("sub/deep/b", "")
	old := time.Date(2001, 2, 3, 4, 5, 6, 0, time.UTC)
	f.must(os.Chtimes(filepath.Join(f.dir, "a"), old, old))
	f.lists(".", ".hidden", "a", "sub")
	f.lists("sub/deep", "sub/deep/b")
	if a := f.stat("a"); a.IsDir || a.Size != 5 || !a.Modified.Equal(old.Truncate(a.Tick)) || !f.stat("sub").IsDir {
		f.Errorf("got %+v and %+v", a, f.stat("sub"))
	}
	_, err := f.Stat(f.Context(), "a/b")
	f.want(err, fs.ErrNotExist)
}

func names(f fixture) {
	for _, name := range append([]string{"two  words.csv", "Ünï.csv", "-rf", "[a]{b}%20", strings.Repeat("n", 200)}, f.kind.Names...) {
		f.write(name, name)
		f.lists(".", name)
		if got, err := f.read(f.stat(name)); err != nil || got != name {
			f.Errorf("%q reads as %q, %v", name, got, err)
		}
		f.must(f.Remove(f.Context(), name))
	}
}

func links(f fixture) {
	if f.kind.ShowsLinks {
		return
	}
	f.write("../outside/secret", "secret")
	f.write("swapped", "public")
	swapped := f.stat("swapped")
	f.must(os.Remove(filepath.Join(f.dir, "swapped")))
	f.must(os.Symlink("../outside/secret", filepath.Join(f.dir, "swapped")))
	f.must(os.Symlink("../outside", filepath.Join(f.dir, "sub")))
	f.lists(".")
	for _, path := range []string{"swapped", "sub"} {
		_, err := f.Stat(f.Context(), path)
		f.want(err, fs.ErrNotExist)
	}
	if f.kind.FollowsLinks {
		return
	}
	_, err := f.Stat(f.Context(), "sub/secret")
	f.want(err, fs.ErrNotExist)
	_, err = f.List(f.Context(), "sub")
	f.want(err, fs.ErrNotExist)
	_, err = f.read(swapped)
	f.want(err, fs.ErrNotExist)
	f.want(f.Remove(f.Context(), "sub/secret"), fs.ErrNotExist)
	f.holds("../outside/secret", "secret")
}

func oneVersion(f fixture) {
	whole := strings.Repeat("0123456789", 300_000)
	for _, path := range []string{"a", "sub/a"} {
		for _, other := range []string{whole + "more", "short"} {
			f.write(path, whole)
			entry := f.stat(path)
			if got, err := f.read(entry); err != nil || got != whole {
				f.Fatalf("read %d bytes of %d, %v", len(got), len(whole), err)
			}
			content, err := f.Open(f.Context(), entry)
			f.must(err)
			f.write(path, other)
			// A server may have sent all of the old version by now.
			if got, err := io.ReadAll(content); err != nil || string(got) != whole {
				f.want(err, folder.ErrChanged)
			}
			_ = content.Close()
			_, err = f.read(entry)
			f.want(err, folder.ErrChanged)
		}
	}
}

func rename(f fixture) {
	f.write("sub/a", "A")
	f.write("sub/b", "B")
	before := f.stat("sub/a")
	f.want(f.Rename(f.Context(), "sub/a", "sub/b"), fs.ErrExist)
	f.want(f.Rename(f.Context(), "sub/none", "sub/c"), fs.ErrNotExist)
	f.must(f.Rename(f.Context(), "sub/a", "sub/.c"))
	f.holds("sub/b", "B")
	f.lists("sub", "sub/.c", "sub/b")
	if after := f.stat("sub/.c"); after.ID != before.ID || !after.Modified.Equal(before.Modified) {
		f.Errorf("%+v became %+v", before, after)
	}
}

func move(f fixture) {
	done := filepath.Join(f.dir, "..", "done")
	if f.kind.Path != nil {
		done = f.kind.Path(done)
	}
	f.write("a", "first")
	f.write("b", "second")
	f.must(f.Move(f.Context(), "a", done, "sub/x"))
	f.want(f.Move(f.Context(), "b", done, "sub/x"), fs.ErrExist)
	f.want(f.Move(f.Context(), "a", done, "y"), fs.ErrNotExist)
	f.holds("../done/sub/x", "first")
	f.lists(".", "b")
}

// readerFunc lets a test act in the middle of a Write.
type readerFunc func() error

func (do readerFunc) Read([]byte) (int, error) { return 0, do() }

func write(f fixture) {
	whole := strings.Repeat("0123456789", 300_000)
	halting := func(do readerFunc) io.Reader {
		return io.MultiReader(strings.NewReader(whole), do, strings.NewReader("end"))
	}
	f.must(f.Write(f.Context(), "sub/deep/a", halting(func() error {
		if _, err := os.Lstat(filepath.Join(f.dir, "sub/deep/a")); err == nil {
			f.Error("the file has its name before it is whole")
		}
		return io.EOF
	})))
	f.holds("sub/deep/a", whole+"end")
	f.want(f.Write(f.Context(), "sub/deep/a", strings.NewReader("other")), fs.ErrExist)
	f.holds("sub/deep/a", whole+"end")
	f.lists("sub/deep", "sub/deep/a")

	f.want(f.Write(f.Context(), "raced", halting(func() error {
		f.write("raced", "first")
		return io.EOF
	})), fs.ErrExist)
	f.holds("raced", "first")
	for _, broken := range []error{errors.New("the source broke"), io.ErrUnexpectedEOF} {
		f.want(f.Write(f.Context(), "broken", halting(func() error { return broken })), broken)
	}
	f.must(f.Write(f.Context(), "empty", strings.NewReader("")))
	f.holds("empty", "")
	f.lists(".", "empty", "raced", "sub")
}

func remove(f fixture) {
	f.write("a", "A")
	entry := f.stat("a")
	f.must(f.Remove(f.Context(), "a"))
	f.want(f.Remove(f.Context(), "a"), fs.ErrNotExist)
	_, err := f.read(entry)
	f.want(err, fs.ErrNotExist)
	if syncer, ok := f.Folder.(folder.Syncer); ok {
		f.must(syncer.Sync(f.Context(), "."))
	}
	f.lists(".")
}

func events(f fixture) {
	notifier, ok := f.Folder.(folder.Notifier)
	if !ok {
		return
	}
	f.write("sub/old", "")
	watcher, err := notifier.Watch()
	f.must(err)
	defer watcher.Close()
	f.must(errors.Join(watcher.Add("."), watcher.Add("sub"), watcher.Add(".")))
	await := func(what string, done func(paths []string, lost bool) bool) {
		for !done(watcher.Changes()) {
			select {
			case <-watcher.Wake():
			case <-time.After(time.Minute):
				f.Fatalf("no news of %s", what)
			}
		}
	}
	for _, path := range []string{"a", "sub/b"} {
		f.write(path, "x")
		await(path, func(paths []string, _ bool) bool { return slices.Contains(paths, path) })
	}
	f.must(os.Rename(f.dir, f.dir+".old"))
	await("the folder's move", func(_ []string, lost bool) bool { return lost })
}
