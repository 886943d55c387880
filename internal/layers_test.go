package internal

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/chute/chute/"

// layers is from the top down. A package may import those of lower lines, and those of its own folder.
// A folder that is not named belongs to the one that it is in.
var layers = []string{
	// Outside the product.
	"bench torture deploy internal/e2e",
	"internal/testkit folder/foldertest",

	// What people use.
	"cmd examples/consumer",
	"internal/cli",
	"internal/check internal/console internal/convert internal/editor",
	"internal/desk internal/metrics internal/changes/diff internal/changes/suite",

	// The long-running work, and what it keeps.
	"internal/daemon",
	"internal/changes internal/prune internal/restore",
	"internal/project",
	"internal/notify",
	"internal/ledger internal/report internal/spool",
	"internal/archive internal/infer",
	"internal/flow internal/embedded internal/expect internal/keys internal/meter",

	// The activities.
	"repeater dynamic",
	"trigger schemas lookup",
	"context",

	// What they stand on.
	"formula folder sqldb",
	"record definition spill wait examples",
}

// An activity may import another's contract, which is its top package, and none of its implementations.
var activities = []string{"trigger", "schemas", "repeater", "lookup", "context", "dynamic"}

// formatList is a contract too. It hides the formats, and lends their rules for values to tables.
const formatList = "schemas/formats"

// place finds the folder that a package belongs to, and how far down that is.
func place(pkg string) (folder string, depth int, err error) {
	for folder = pkg; folder != "."; folder = path.Dir(folder) {
		if depth = slices.IndexFunc(layers, func(line string) bool { return slices.Contains(strings.Fields(line), folder) }); depth >= 0 {
			return folder, depth, nil
		}
	}
	return "", 0, fmt.Errorf("%s is in no layer; add it to the table, and to docs/architecture.md", pkg)
}

func checkImport(pkg, imported string) error {
	own, ownDepth, ownErr := place(pkg)
	other, otherDepth, otherErr := place(imported)
	switch err := errors.Join(ownErr, otherErr); {
	case err != nil || own == other:
		return err
	case otherDepth < ownDepth:
		return fmt.Errorf("%s imports %s, which is above it", pkg, imported)
	case otherDepth == ownDepth:
		return fmt.Errorf("%s imports %s, which is beside it", pkg, imported)
	case slices.Contains(activities, own) && slices.Contains(activities, other) && imported != other && imported != formatList:
		return fmt.Errorf("%s imports %s, which is not the contract of %s", pkg, imported, other)
	}
	return nil
}

// It reads the files, and not what Go would build, so those of every system count.
func TestImportsPointDown(t *testing.T) {
	root, unseen := os.DirFS(".."), strings.Fields(strings.Join(layers, " "))
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		folder, _, err := place(path.Dir(name))
		if err != nil {
			return err
		}
		unseen = slices.DeleteFunc(unseen, func(named string) bool { return named == folder })
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			if imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ours {
				if err := checkImport(path.Dir(name), imported); err != nil {
					t.Errorf("%s: %v", name, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(unseen) > 0 {
		t.Errorf("the table names %v, which have no code", unseen)
	}
}

func TestWrongImportsAreCaught(t *testing.T) {
	for _, c := range []struct{ pkg, imported, want string }{
		{"record", "internal/flow", "above it"},
		{"internal/changes", "internal/changes/diff", "above it"},
		{"cmd/chute", "internal/testkit/rig", "above it"},
		{"folder/local", "folder/foldertest", "above it"},
		{"trigger/unwrap", "lookup", "beside it"},
		{"repeater", "schemas/csv", "not the contract"},
		{"internal/novel", "record", "in no layer"},
	} {
		if err := checkImport(c.pkg, c.imported); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("for %s importing %s got %v, want %q", c.pkg, c.imported, err, c.want)
		}
	}
}
