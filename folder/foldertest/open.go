package foldertest

import (
	"testing"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
)

// Open calls a kind's constructor with a URL and the keys that stand beside it
// in YAML. The folder's connections end with the test.
func Open[F folder.Folder](t testing.TB, open func(folder.URL, folder.Server, *folder.Pools) (F, error), url, keys string) (F, error) {
	t.Helper()
	var server folder.Server
	at, err := folder.ParseURL(url, 0)
	if err == nil {
		_, err = definition.Read("chute.yaml", []byte("{"+keys+"}"), &server, nil)
	}
	if err == nil {
		err = server.Resolve(".", at)
	}
	if err != nil {
		t.Fatal(err)
	}
	pools := new(folder.Pools)
	t.Cleanup(pools.Close)
	return open(at, server, pools)
}
