package cli

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestChanges(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/changes",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CHUTE_NATS_LISTEN", "127.0.0.1:0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "replace": replace, "numbered": numbered, "zip": zipUp},
	})
}

// replace FILE OLD NEW edits the first OLD in a file, which must have one. In NEW, \n is a line end.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, ok := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !ok {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+strings.ReplaceAll(args[2], `\n`, "\n")+after), 0o644))
}

// zip FILE FOLDER packs a folder's files.
func zipUp(ts *testscript.TestScript, _ bool, args []string) {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	ts.Check(writer.AddFS(os.DirFS(ts.MkAbs(args[1]))))
	ts.Check(writer.Close())
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), packed.Bytes(), 0o644))
}

// numbered FILE COUNT writes that many long rows of id and text.
func numbered(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	content := []byte("id,text\n")
	for id := 1; id <= count; id++ {
		content = fmt.Appendf(content, "%d,%0250d\n", id, id)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), content, 0o644))
}
