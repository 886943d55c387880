package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"

	"github.com/chute/chute/dynamic/queue"
	"github.com/chute/chute/internal/embedded"
	"github.com/chute/chute/internal/project"
)

// Broker is a connection to a project's NATS server, and that server itself if
// it runs in this process.
type Broker struct {
	*queue.Client
	server *embedded.Server
	owner  *owner // if the broker took the data folder for itself
}

// startBroker is for the owner of the data folder.
func startBroker(stores project.Stores, log *slog.Logger) (b *Broker, err error) {
	b, options := &Broker{}, queue.Options{Log: log}
	if stores.NATS.URL == "" {
		if stores.NATS, err = embedded.Guard(stores.NATS, stores.DataDir); err != nil {
			return nil, err
		}
		if b.server, err = embedded.Start(stores.NATS, filepath.Join(stores.DataDir, "nats"), log); err != nil {
			return nil, err
		}
		options.Local = b.server
	}
	if b.Client, err = queue.Connect(stores.NATS, options); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Visit connects a command to the project's queues. An embedded server is the
// running daemon's, or else is started until Close, without a listener.
func Visit(ctx context.Context, stores project.Stores, log *slog.Logger) (*Broker, error) {
	if stores.NATS.URL != "" {
		return startBroker(stores, log)
	}
	owner, err := own(ctx, stores)
	if running, ok := errors.AsType[*RunningError](err); ok {
		settings, err := running.server(stores)
		if err != nil {
			return nil, err
		}
		client, err := queue.Connect(settings, queue.Options{Log: log})
		return &Broker{Client: client}, err
	}
	if err != nil {
		return nil, err
	}
	stores.NATS.Listen = queue.ListenOff
	b, err := startBroker(stores, log)
	if err != nil {
		owner.release()
		return nil, err
	}
	b.owner = owner
	return b, nil
}

// server is how to reach the daemon's embedded server.
func (n Notice) server(stores project.Stores) (queue.Settings, error) {
	address, err := url.Parse(n.NATS)
	if err != nil || address.Host == "" {
		return queue.Settings{}, errors.New("the running daemon's NATS server has no listener; give nats.listen an address, or stop the daemon")
	}
	stores.NATS.Listen = address.Host
	return embedded.Guard(stores.NATS, stores.DataDir)
}

// ConsumersURL signs in to the embedded server: the running daemon's, or else the next one's.
func ConsumersURL(ctx context.Context, stores project.Stores) (string, error) {
	if stores.NATS.URL != "" {
		return "", fmt.Errorf("this project has no embedded server; connect to %s, with credentials from its owner", stores.NATS)
	}
	var settings queue.Settings
	owner, err := own(ctx, stores)
	if running, ok := errors.AsType[*RunningError](err); ok {
		settings, err = running.server(stores)
	} else if err == nil {
		defer owner.release()
		settings, err = embedded.Guard(stores.NATS, stores.DataDir)
	}
	if err != nil {
		return "", err
	}
	return embedded.SecretURL(settings)
}

// Borrowed reports whether no daemon can start until the broker is closed.
func (b *Broker) Borrowed() bool { return b.owner != nil }

// Close ends the connection, and stops the server if it is this process's.
func (b *Broker) Close() {
	if b.Client != nil {
		b.Client.Close()
	}
	if b.server != nil {
		b.server.Close()
	}
	if b.owner != nil {
		b.owner.release()
	}
}

func (b *Broker) localURL() string {
	if b.server == nil {
		return ""
	}
	return b.server.URL()
}
