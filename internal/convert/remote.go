package convert

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/kinds"
	"github.com/chute/chute/sqldb"
)

func isOnServer(name string) bool { return folder.IsURL(name) && !sqldb.IsPlace(name) }

// runOnCopies stands local copies in for an IN or OUT that is on a server.
func runOnCopies(ctx context.Context, in, out string, o Options) (Result, error) {
	var pools folder.Pools
	defer pools.Close()
	if isOnServer(in) {
		source, err := findOnServer(ctx, in, o.Server, &pools)
		if err == nil {
			defer source.close()
		}
		if source.folder != nil && errors.Is(err, fs.ErrNotExist) && !folder.IsOutage(err) || err == nil && source.entry == nil {
			return Result{}, usageError("there is no file %s", source.at)
		}
		if err == nil {
			in, err = source.copy, source.download(ctx)
		}
		if err != nil {
			return Result{}, err
		}
	}
	if !isOnServer(out) {
		return run(ctx, in, out, o)
	}
	target, err := findOnServer(ctx, out, o.Server, &pools)
	if err != nil {
		return Result{}, err
	}
	defer target.close()
	if target.entry != nil && o.Mode != Replace {
		if err := target.download(ctx); err != nil {
			return Result{}, err
		}
	}
	result, err := run(ctx, in, target.copy, o)
	switch {
	case err != nil:
		return result, target.explain(err)
	case result.Failure != nil || o.Preview:
		return result, nil
	}
	return result, target.upload(ctx)
}

// serverFile is a file on a server, with the place of its local copy.
type serverFile struct {
	at     folder.URL
	folder folder.Folder
	name   string
	entry  *folder.Entry // nil if it is not there
	copy   string
}

func findOnServer(ctx context.Context, url string, server folder.Server, pools *folder.Pools) (f serverFile, err error) {
	if f.at, err = kinds.Parse(url); err != nil {
		return f, &UsageError{fmt.Errorf("a file's URL: %w", err)}
	}
	dir := f.at
	if dir.Path, f.name = path.Dir(f.at.Path), path.Base(f.at.Path); !filepath.IsLocal(f.name) || f.name == "." || strings.HasSuffix(url, "/") {
		return f, usageError("%s is a folder; name a file", f.at)
	}
	// IN and OUT share the flags, and may be of different kinds.
	if dir.Scheme != "sftp" {
		server.KeyFile, server.HostKey = "", nil
	}
	if server.KeyFile == "" {
		server.Passphrase = ""
	}
	if dir.Scheme != "ftpes" && dir.Scheme != "ftps" {
		server.CAFile = ""
	}
	if dir.Password != "" {
		server.Password = ""
	}
	if err = server.Resolve("", dir); err == nil {
		f.folder, err = kinds.Open(dir, server, pools)
	}
	if err != nil {
		return f, &UsageError{fmt.Errorf("%s: %w", f.at, err)}
	}
	// Some servers delete a file that is asked about by name.
	entries, err := f.folder.List(ctx, ".")
	if err != nil {
		return f, fmt.Errorf("%s: %w", dir, err)
	}
	if i := slices.IndexFunc(entries, func(e folder.Entry) bool { return e.Path == f.name }); i >= 0 {
		if f.entry = &entries[i]; f.entry.IsDir {
			return f, usageError("%s is a folder; name a file", f.at)
		}
	}
	private, err := os.MkdirTemp("", "chute-")
	f.copy = filepath.Join(private, f.name)
	return f, err
}

func (f *serverFile) close() { os.RemoveAll(filepath.Dir(f.copy)) }

// explain names the file on the server where an error names its copy.
func (f *serverFile) explain(err error) error {
	if _, isUsage := errors.AsType[*UsageError](err); isUsage || !strings.Contains(err.Error(), f.copy) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), f.copy, f.at.String()))
}

func (f *serverFile) download(ctx context.Context) error {
	content, err := f.folder.Open(ctx, *f.entry)
	if err != nil {
		return fmt.Errorf("%s: %w", f.at, err)
	}
	defer content.Close()
	local, err := os.Create(f.copy)
	if err != nil {
		return err
	}
	if _, err = io.Copy(local, content); err != nil {
		err = fmt.Errorf("%s: %w", f.at, err)
	}
	return errors.Join(err, local.Close(), os.Chtimes(f.copy, time.Time{}, f.entry.Modified))
}

func (f *serverFile) upload(ctx context.Context) error {
	content, err := os.Open(f.copy)
	if err != nil {
		return err
	}
	defer content.Close()
	if f.entry == nil {
		err = f.folder.Write(ctx, f.name, content)
	} else {
		err = f.replace(ctx, content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.at, err)
	}
	return nil
}

// replace takes two renames, as no server is asked to overwrite. The old file goes last.
func (f *serverFile) replace(ctx context.Context, content io.Reader) error {
	id := rand.Text()
	fresh, old := folder.OwnName(".", id+".new"), folder.OwnName(".", id+".old")
	if err := f.folder.Write(ctx, fresh, content); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx) // the server's timeout still holds
	now, err := f.folder.Stat(ctx, f.name)
	if err == nil && (now.Size != f.entry.Size || now.Tick == f.entry.Tick && !now.Modified.Equal(f.entry.Modified)) {
		err = errors.New("it was changed during the conversion, so it is left as it is")
	}
	if err == nil {
		err = f.folder.Rename(ctx, f.name, old)
	}
	if err == nil {
		if err = f.folder.Rename(ctx, fresh, f.name); err == nil {
			_ = f.folder.Remove(ctx, old) // the conversion has succeeded, and must not be repeated
			return nil
		}
		if f.folder.Rename(ctx, old, f.name) != nil {
			return fmt.Errorf("%w; the file as it was is %s, in the same folder", err, old)
		}
	}
	_ = f.folder.Remove(ctx, fresh) // it is hidden
	return err
}
