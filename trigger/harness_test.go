package trigger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/local"
	"github.com/chute/chute/internal/testkit/filetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is a project with a real inbox, and an intake in memory. Most tests run
// it in a synctest bubble, where time is free and the folder gives no events.
type world struct {
	testing.TB
	project  string
	settings Settings
	events   bool
	tick     time.Duration
	pools    *folder.Pools // if the inbox is reached by a server
	leaves   string        // what the intake refuses to let go, and its fingerprint

	mu       sync.Mutex
	hook     func(call, path string) error // before each call to the folder or intake
	calls    map[string]int
	logged   bytes.Buffer
	known    map[string]string
	listed   bool
	archived map[string]string // by location, once sealed
	arrivals []Arrival
	packs    []int // the files in each commit that had any
}

func resolve(project, yaml string) (Settings, error) {
	var settings Settings
	document, err := definition.Read("chute.yaml", []byte(yaml), &settings, nil)
	if err == nil {
		err = document.Locate(settings.Resolve(project))
	}
	return settings, err
}

func newWorld(t testing.TB, settings string) *world {
	w := &world{TB: t, project: t.TempDir(), calls: map[string]int{}, known: map[string]string{}, archived: map[string]string{}}
	w.configure(settings)
	w.must(os.Mkdir(w.at("."), 0o700))
	return w
}

func (w *world) configure(settings string) {
	var err error
	w.settings, err = resolve(w.project, "{from: inbox, "+settings+"}")
	w.must(err)
}

func (w *world) must(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		w.Helper()
		w.Fatal(err)
	}
}

func (w *world) at(path string) string { return filepath.Join(w.project, "inbox", path) }

func (w *world) write(path, content string) {
	w.must(filetest.Write(w.at(path), content, 0o600))
}

// drop renames a whole file in, dated the given second of 2001.
func (w *world) drop(path, content string, second int) {
	w.write("../next", content)
	w.touch("../next", second)
	w.must(os.MkdirAll(filepath.Dir(w.at(path)), 0o700), os.Rename(w.at("../next"), w.at(path)))
}

func (w *world) touch(path string, second int) {
	w.must(os.Chtimes(w.at(path), time.Time{}, time.Unix(1e9+int64(second), 0)))
}

func (w *world) on(hook func(call, path string) error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hook = hook
}

// fail makes one call fail, for one path or for all.
func (w *world) fail(failing, only string) {
	w.on(func(call, path string) error {
		if call == failing && (only == "" || path == only) {
			return fs.ErrPermission
		}
		return nil
	})
}

// before does something once, just ahead of a call.
func (w *world) before(when string, do func()) {
	w.on(func(call, _ string) error {
		if call == when {
			w.on(nil)
			do()
		}
		return nil
	})
}

func (w *world) call(call, path string) error {
	w.mu.Lock()
	hook := w.hook
	w.calls[call]++
	w.mu.Unlock()
	if hook == nil {
		return nil
	}
	return hook(call, path)
}

func locked[T any](w *world, get func() T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return get()
}

func (w *world) count(call string) int { return locked(w, func() int { return w.calls[call] }) }
func (w *world) remembered() int       { return locked(w, func() int { return len(w.known) }) }

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.Write(line)
}

func (w *world) trigger() *Trigger {
	disk := local.New(w.at("."))
	var source folder.Folder = hookedFolder{disk, w}
	if w.events {
		source = struct {
			hookedFolder
			folder.Notifier
		}{hookedFolder{disk, w}, disk}
	}
	if w.pools != nil {
		var err error
		source, err = w.settings.Open(w.pools)
		w.must(err)
	}
	return New(w.settings, source, w, slog.New(slog.NewTextHandler(w, nil)))
}

func (w *world) once() { w.Helper(); w.must(w.trigger().Once(w.Context(), time.Minute)) }

// run starts a trigger, which stops when told to or with the test.
func (w *world) run() (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	done, trigger := make(chan error), w.trigger()
	go func() { done <- trigger.Run(ctx) }()
	stop = sync.OnceFunc(func() { cancel(); w.must(<-done) })
	w.Cleanup(stop)
	return stop
}

// taken gives each arrival as path=content, with a ! if it came Again.
func (w *world) taken() (all []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, arrival := range w.arrivals {
		text := arrival.File.Path() + "=" + w.archived[arrival.Location]
		if arrival.Again {
			text += "!"
		}
		all = append(all, text)
	}
	return all
}

func (w *world) same(what string, got []string, want ...string) {
	if w.Helper(); !slices.Equal(got, want) {
		w.Fatalf("%s: %.500q, want %.500q\n%s", what, got, want, locked(w, w.logged.String))
	}
}

func (w *world) wantTaken(want ...string) { w.Helper(); w.same("taken", w.taken(), want...) }
func (w *world) wantLeft(want ...string)  { w.Helper(); w.same("left", w.files("."), want...) }

func (w *world) wantLogged(text string, times int) {
	if log := locked(w, w.logged.String); strings.Count(log, text) != times {
		w.Helper()
		w.Fatalf("want %q %d times in:\n%s", text, times, log)
	}
}

func (w *world) files(dir string) (all []string) {
	_ = filepath.WalkDir(w.at(dir), func(name string, entry fs.DirEntry, err error) error {
		if path, _ := below(w.at(dir), name); err == nil && !entry.IsDir() {
			all = append(all, path)
		}
		return err
	})
	return all
}

// await is for tests with events, which run in real time.
func (w *world) await(what string, done func() bool) {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			w.Helper()
			w.Fatalf("never saw %s; taken %.500q\n%s", what, w.taken(), locked(w, w.logged.String))
		}
	}
}

func (w *world) awaitTaken(count int) {
	w.Helper()
	w.await(fmt.Sprint(count, " files"), func() bool { return locked(w, func() int { return len(w.arrivals) }) >= count })
}

func (w *world) Recall(context.Context) (known []Known, listedBefore bool, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for path, state := range w.known {
		known = append(known, Known{path, state})
	}
	return known, w.listed, nil
}

func (w *world) Fingerprint() string { return w.leaves }

func (w *world) NewPack() (Pack, error) {
	return &memoryPack{w, map[string]string{}}, w.call("NewPack", "")
}

func (w *world) Commit(_ context.Context, change Change) error {
	if err := w.call("Commit", ""); err != nil {
		return err
	}
	w.mu.Lock()
	for _, arrival := range change.Arrivals {
		if _, sealed := w.archived[arrival.Location]; !sealed {
			w.Errorf("%s arrived before it was sealed", arrival.File.Path())
		}
	}
	if w.listed, w.arrivals = true, append(w.arrivals, change.Arrivals...); len(change.Arrivals) > 0 {
		w.packs = append(w.packs, len(change.Arrivals))
	}
	for _, path := range change.Forget {
		delete(w.known, path)
	}
	for _, known := range change.Remember {
		w.known[known.Path] = known.State
	}
	w.mu.Unlock()
	return w.call("Committed", "")
}

type memoryPack struct {
	w     *world
	files map[string]string
}

func (p *memoryPack) Add(file runctx.File, content io.Reader) (location, sum string, err error) {
	if err := p.w.call("Add", file.Path()); err != nil {
		return "", "", err
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return "", "", err
	}
	location = fmt.Sprint(p.w.count("Add"))
	p.files[location] = string(data)
	if p.w.leaves != "" && string(data) == p.w.leaves {
		err = ErrLeave
	}
	return location, fmt.Sprintf("%x", sha256.Sum256(data)), err
}

func (p *memoryPack) Seal() error {
	if err := p.w.call("Seal", ""); err != nil {
		return err
	}
	p.w.mu.Lock()
	defer p.w.mu.Unlock()
	for location, content := range p.files {
		p.w.archived[location] = content
	}
	return nil
}

func (p *memoryPack) Discard() {}

// hookedFolder tells the world of each call before it is made.
type hookedFolder struct {
	disk *local.Folder
	w    *world
}

func hooked[T any](f hookedFolder, call, path string, do func() (T, error)) (result T, err error) {
	if err := f.w.call(call, path); err != nil {
		return result, err
	}
	return do()
}

func (f hookedFolder) do(call, path string, do func() error) error {
	_, err := hooked(f, call, path, func() (any, error) { return nil, do() })
	return err
}

func (f hookedFolder) List(ctx context.Context, dir string) ([]folder.Entry, error) {
	return hooked(f, "List", dir, func() ([]folder.Entry, error) {
		entries, err := f.disk.List(ctx, dir)
		for i, entry := range entries {
			entries[i] = f.w.coarsen(entry)
		}
		return entries, err
	})
}

// coarsen makes the inbox look like a server's, if the world has a tick.
func (w *world) coarsen(entry folder.Entry) folder.Entry {
	if w.tick != 0 {
		entry.Tick, entry.Modified, entry.ID, entry.Changed = w.tick, entry.Modified.Truncate(w.tick), 0, 0
	}
	return entry
}

func (f hookedFolder) Stat(ctx context.Context, path string) (folder.Entry, error) {
	return hooked(f, "Stat", path, func() (folder.Entry, error) {
		entry, err := f.disk.Stat(ctx, path)
		return f.w.coarsen(entry), err
	})
}

func (f hookedFolder) Open(ctx context.Context, entry folder.Entry) (io.ReadCloser, error) {
	return hooked(f, "Open", entry.Path, func() (io.ReadCloser, error) {
		if exact, err := f.disk.Stat(ctx, entry.Path); err == nil && f.w.coarsen(exact).Stamp() == entry.Stamp() {
			entry = exact
		}
		return f.disk.Open(ctx, entry)
	})
}

func (f hookedFolder) Make(ctx context.Context) error {
	return f.do("Make", "", func() error { return f.disk.Make(ctx) })
}

func (f hookedFolder) Write(context.Context, string, io.Reader) error { return errors.ErrUnsupported }

func (f hookedFolder) Rename(ctx context.Context, from, to string) error {
	return f.do("Rename", from, func() error { return f.disk.Rename(ctx, from, to) })
}

func (f hookedFolder) Move(ctx context.Context, from, other, to string) error {
	return f.do("Move", from, func() error { return f.disk.Move(ctx, from, other, to) })
}

func (f hookedFolder) Remove(ctx context.Context, path string) error {
	return f.do("Remove", path, func() error { return f.disk.Remove(ctx, path) })
}

func (f hookedFolder) Sync(_ context.Context, dir string) error { return f.w.call("Sync", dir) }
