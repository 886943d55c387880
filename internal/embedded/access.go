package embedded

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/chute/chute/dynamic/queue"
)

// Guard gives settings that have no credentials the token that the data folder keeps, since every user
// of the machine can reach loopback. The first call makes it, so that one must come from the folder's owner.
func Guard(settings queue.Settings, dataDir string) (queue.Settings, error) {
	if settings.Creds+settings.Token+settings.Password != "" || settings.Listen == queue.ListenOff {
		return settings, nil
	}
	path := filepath.Join(dataDir, "nats.token")
	kept, err := os.ReadFile(path)
	if settings.Token = strings.TrimSpace(string(kept)); errors.Is(err, fs.ErrNotExist) || err == nil && settings.Token == "" {
		settings.Token = rand.Text()
		err = os.WriteFile(path, []byte(settings.Token+"\n"), 0o600)
	}
	if err != nil {
		return settings, fmt.Errorf("the embedded NATS server has no token: %w", err)
	}
	return settings, nil
}

// SecretURL is where a consumer on this machine connects, with the token or password that lets it in.
func SecretURL(settings queue.Settings) (string, error) {
	host, port, err := settings.ListenAddress()
	if err != nil || port == 0 {
		return "", errors.New("the embedded NATS server has no address; set nats.listen to one like 127.0.0.1:4222")
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	address := url.URL{Scheme: "nats", Host: net.JoinHostPort(host, strconv.Itoa(port))}
	if settings.TLS != (queue.TLS{}) {
		address.Scheme = "tls"
	}
	if settings.Token != "" {
		address.User = url.User(settings.Token)
	} else if settings.User != "" {
		address.User = url.UserPassword(settings.User, settings.Password)
	}
	return strings.ReplaceAll(address.String(), ",", "%2C"), nil // clients take a comma for the start of another URL
}
