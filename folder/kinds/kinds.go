// Package kinds lists the kinds of server that a folder can be on.
package kinds

import (
	"maps"
	"slices"
	"strings"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/folder"
	"github.com/chute/chute/folder/ftp"
	"github.com/chute/chute/folder/sftp"
	"github.com/chute/chute/folder/smb"
)

type opener func(folder.URL, folder.Server, *folder.Pools) (folder.Folder, error)

type kind struct {
	usualPort int
	open      opener
}

// all is by scheme.
var all = map[string]kind{
	"ftp":   {21, opens(ftp.New)},
	"ftpes": {21, opens(ftp.New)},
	"ftps":  {990, opens(ftp.New)},
	"sftp":  {22, opens(sftp.New)},
	"smb":   {445, opens(smb.New)},
}

func opens[F folder.Folder](open func(folder.URL, folder.Server, *folder.Pools) (F, error)) opener {
	return func(at folder.URL, server folder.Server, pools *folder.Pools) (folder.Folder, error) {
		opened, err := open(at, server, pools)
		if err != nil {
			return nil, err
		}
		return opened, nil
	}
}

// Parse reads the URL of a folder on a known kind of server.
func Parse(url string) (folder.URL, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(url), "://")
	if _, known := all[scheme]; !known {
		return folder.URL{}, definition.Unknown("kind of server", scheme, slices.Sorted(maps.Keys(all)))
	}
	return folder.ParseURL(url, all[scheme].usualPort)
}

// Open takes a URL from Parse and resolved settings. It checks them, but
// contacts nobody. An error in a key says so by definition.At.
func Open(at folder.URL, server folder.Server, pools *folder.Pools) (folder.Folder, error) {
	return all[at.Scheme].open(at, server, pools)
}
