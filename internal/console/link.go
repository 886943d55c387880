package console

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/chute/chute/internal/project"
)

func urlPath(dataDir string) string   { return filepath.Join(dataDir, "console.url") }
func tokenPath(dataDir string) string { return filepath.Join(dataDir, "console.token") }

// Link is the console's address, with the token if that is chute's own.
// A configured one lasts, and a container's terminal is often its log.
func (c *Console) Link() string {
	if c.Token != "" {
		return c.url
	}
	return link(c.url, c.token)
}

// FindLink returns the link that signs in to the console of a project's running daemon.
func FindLink(stores project.Stores) (string, error) {
	address, err := os.ReadFile(urlPath(stores.DataDir))
	if errors.Is(err, fs.ErrNotExist) {
		if stores.Console.Listen == project.ConsoleOff {
			return "", errors.New("the console is off; set console.listen in chute.yaml, and restart the daemon")
		}
		return "", errors.New("no daemon with a console is running in this project; start one with: chute run")
	} else if err != nil {
		return "", err
	}
	token, err := os.ReadFile(tokenPath(stores.DataDir))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil // the daemon's is configured
	}
	return link(strings.TrimSpace(string(address)), cmp.Or(strings.TrimSpace(string(token)), stores.Console.Token)), err
}

// link puts the token in the fragment, which a browser sends to no server and no proxy.
func link(address, token string) string {
	if token == "" {
		return address
	}
	fragment := url.Values{"token": {token}}
	if me, err := user.Current(); err == nil {
		fragment.Set("user", cmp.Or(os.Getenv("SUDO_USER"), me.Username))
	}
	return address + "#" + fragment.Encode()
}
