package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	runctx "github.com/chute/chute/context"
	"github.com/chute/chute/trigger"
)

var _ trigger.Pack = (*Pack)(nil)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{byte(size)}).Read(data))
	return data
}

func add(pack *Pack, data []byte) (string, error) {
	location, _, err := pack.Add(runctx.File{Name: "a", Size: int64(len(data))}, bytes.NewReader(data))
	return location, err
}

func files(dir string) (all []string) {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all = append(all, name)
		}
		return err
	})
	return all
}

// Good files and failed ones, of sizes around every boundary, in random order.
func TestPackHoldsExactlyTheFilesThatWereAdded(t *testing.T) {
	sizes := []int{0, 1, 511, 512, 513, 100_000, chunkSize - 1, chunkSize, chunkSize + 1, writeBackEvery + 77}
	names := []string{"a.csv", "two\nlines", "caf\xe9", strings.Repeat("long", 60)}
	times := []time.Time{{}, time.Unix(-5, 0), time.Unix(1e9, 5), time.Unix(1e11, 0)}
	broken := errors.New("broken")
	random := rand.New(rand.NewPCG(1, 2))
	for range 6 {
		archive := made(t.TempDir(), 0)
		pack := must(archive.NewPack())
		type added struct {
			path, location string
			data           []byte
		}
		var all []added
		for i := range 30 {
			if i == 2 || i == 3 { // a volume that is extended holds the same
				if err := pack.Seal(); err != nil {
					t.Fatal(err)
				}
				pack = must(archive.NewPack())
				all = append(all, added{"a", must(add(pack, nil)), nil})
			}
			data := noise(sizes[random.IntN(len(sizes))])
			file := runctx.File{Folder: "sub", Name: names[i%len(names)], Size: int64(len(data)), Modified: times[i%len(times)]}
			content, fault := io.Reader(bytes.NewReader(data)), random.IntN(8)
			switch fault {
			case 0:
				content = io.MultiReader(content, iotest.ErrReader(broken))
			case 1:
				content = io.MultiReader(content, strings.NewReader("more"))
			case 2:
				file.Size++
			case 3:
				content = iotest.HalfReader(content)
			}
			location, sum, err := pack.Add(file, content)
			if (err != nil) != (fault <= 2) || fault == 0 && !errors.Is(err, broken) {
				t.Fatalf("fault %d, size %d: %v", fault, len(data), err)
			}
			if err == nil {
				all = append(all, added{file.Path(), location, data})
				if sum != fmt.Sprintf("%x", sha256.Sum256(data)) {
					t.Errorf("wrong hash of %d bytes", len(data))
				}
			}
		}
		if err := pack.Seal(); err != nil {
			t.Fatal(err)
		}
		pack.Discard()

		whole := bytes.NewReader(must(os.ReadFile(files(archive.dir)[0])))
		members := tar.NewReader(whole)
		for _, want := range all {
			content := must(archive.Open(want.location, int64(len(want.data))))
			if !bytes.Equal(must(io.ReadAll(content)), want.data) || content.Close() != nil {
				t.Errorf("%s has other bytes", want.location)
			}
			if header := must(members.Next()); header.Name != want.path || !bytes.Equal(must(io.ReadAll(members)), want.data) {
				t.Errorf("tar has %q with %d bytes, want %q with %d", header.Name, header.Size, want.path, len(want.data))
			}
		}
		if _, err := members.Next(); !errors.Is(err, io.EOF) || whole.Len() != 0 {
			t.Errorf("%d bytes after the last file: %v", whole.Len(), err)
		}
	}
}

func TestSmallPacksShareAVolumeThatIsAlwaysAWholeTar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		archive := made(t.TempDir(), 0)
		begin := func(sizes ...int) *Pack {
			pack := must(archive.NewPack())
			for _, size := range sizes {
				must(add(pack, noise(size)))
			}
			return pack
		}
		want := func(sealing error, sizes string) {
			t.Helper()
			var got [][]int64
			for _, name := range files(filepath.Join(archive.dir, version)) {
				var inside []int64
				members := tar.NewReader(bytes.NewReader(must(os.ReadFile(name))))
				for header, err := members.Next(); !errors.Is(err, io.EOF); header, err = members.Next() {
					inside = append(inside, must(header, err).Size)
				}
				got = append(got, inside)
			}
			if slices.SortFunc(got, slices.Compare); fmt.Sprint(got) != sizes || sealing != nil {
				t.Fatalf("got %v (%v), want %s", got, sealing, sizes)
			}
		}
		want(errors.Join(begin(1).Seal(), begin(2).Seal()), "[[1 2]]")
		unfinished := begin(3, 2*chunkSize)
		want(begin(4).Seal(), "[[1 2] [4]]")
		unfinished.Discard()
		want(begin(5).Seal(), "[[1 2] [4 5]]")
		time.Sleep(extendFor)
		want(begin(6).Seal(), "[[1 2] [4 5] [6]]")
		want(begin(300_000).Seal(), "[[1 2] [4 5] [6] [300000]]")
		want(os.RemoveAll(filepath.Join(archive.dir, version)), "[]")
		want(begin(7).Seal(), "[[7]]")
	})
}

func TestARestartRemovesOnlyItsOwnUnsealedPacks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data", "archive")
	archive, rival := made(dir, 0), made(dir, 0)
	check(t, archive.Own("one"))
	sealed, crashed := must(archive.NewPack()), must(archive.NewPack())
	must(archive.NewPack()).Discard()
	must(add(sealed, []byte("kept")))
	must(add(crashed, noise(chunkSize+1)))
	if check(t, rival.Own("on"), rival.Sweep()); sealed.Seal() != nil || crashed.volume.(*plainTar).file.Close() != nil || len(files(dir)) != 2 {
		t.Fatalf("got %v", files(dir))
	}
	if err := made(dir, 0).Own("one"); err != nil || len(files(dir)) != 1 || !strings.Contains(files(dir)[0], "v1") {
		t.Fatalf("got %v, %v", files(dir), err)
	}
	for name := files(dir)[0]; runtime.GOOS != "windows" && len(name) >= len(dir); name = filepath.Dir(name) {
		if mode := must(os.Stat(name)).Mode(); mode&0o077 != 0 {
			t.Errorf("%s is %v", name, mode)
		}
	}
}

func TestReserveIsKept(t *testing.T) {
	dir := t.TempDir()
	free, total, err := FreeIn(dir)
	if err != nil || free == 0 || total < free {
		t.Fatalf("%d of %d free, %v", free, total, err)
	}
	full := must(made(dir, int64(total)).NewPack())
	defer full.Discard()
	if _, err := add(full, []byte("x")); !errors.Is(err, ErrFull) || !strings.Contains(err.Error(), "must stay free") {
		t.Errorf("got %v", err)
	}
	pack := must(made(dir, 0).NewPack())
	defer pack.Discard()
	if _, _, err := pack.Add(runctx.File{Name: "huge", Size: int64(total)}, nil); !errors.Is(err, ErrFull) {
		t.Errorf("got %v", err)
	}
	must(add(pack, []byte("a small one still fits")))
}

func TestOpenRefusesWhatIsNotThere(t *testing.T) {
	archive := made(t.TempDir(), 0)
	pack := must(archive.NewPack())
	location := must(add(pack, noise(5000)))
	if err := errors.Join(pack.Seal(), os.Truncate(files(archive.dir)[0], 4000)); err != nil {
		t.Fatal(err)
	}
	for location, want := range map[string]string{
		location: "cut short", "v1/../../x@0": "not a place", "v2/a.tar@0": "not a place", "v1/a.tar": "not a place", "v1/a.tar@0": "read the archive",
	} {
		if _, err := archive.Open(location, 5000); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", location, err, want)
		}
	}
}

func BenchmarkPack(b *testing.B) {
	for _, size := range []int{1600, 80 << 20} {
		data := noise(size)
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			archive := made(b.TempDir(), 0)
			b.SetBytes(int64(size))
			for b.Loop() {
				pack := must(archive.NewPack())
				if must(add(pack, data)); pack.Seal() != nil {
					b.Fatal("not sealed")
				}
			}
		})
	}
	b.Run("hash alone", func(b *testing.B) {
		data := noise(80 << 20)
		b.SetBytes(80 << 20)
		for b.Loop() {
			sha256.Sum256(data)
		}
	})
}

func made(dir string, reserve int64) *Archive {
	a := New(Settings{Dir: dir, Reserve: reserve})
	return must(a, a.Make())
}
