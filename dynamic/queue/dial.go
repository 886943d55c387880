package queue

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

// dialer knows where the servers are, and how to sign in.
type dialer struct {
	settings   Settings
	local      Local
	urls       []*url.URL
	discovered []string // the rest of the cluster, as its members told us
}

func newDialer(settings Settings, local Local) (*dialer, error) {
	address := settings.URL
	if local != nil {
		address = "in-process"
	} else if address == "" {
		host, port, err := settings.ListenAddress()
		if err != nil || port == 0 {
			return nil, refuse("the embedded NATS server can't be reached from another process; " +
				"set nats.listen to a fixed address like 127.0.0.1:4222")
		}
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		address = net.JoinHostPort(host, strconv.Itoa(port))
	}
	urls, err := parseURLs(address)
	if err != nil {
		return nil, refuse("nats.url %v", err)
	}
	return &dialer{settings: settings, local: local, urls: urls}, nil
}

// connect tries each server once. Of their errors it prefers a refusal.
func (d *dialer) connect(ctx context.Context, log *slog.Logger) (*link, error) {
	var failure error
	for _, u := range d.urls {
		l, err := d.connectTo(ctx, log, u, u.Host)
		if err == nil {
			return l, nil
		}
		if err = d.explain(err); failure == nil || isRefusal(err) {
			failure = err
		}
	}
	for _, address := range d.discovered {
		if peer, err := url.Parse(address); err == nil {
			if l, err := d.connectTo(ctx, log, d.urls[0], peer.Host); err == nil {
				return l, nil
			}
		}
	}
	return nil, failure
}

// connectTo reaches host with the scheme, credentials and certificate name of configured.
func (d *dialer) connectTo(ctx context.Context, log *slog.Logger, configured *url.URL, host string) (*link, error) {
	options := []nats.Option{
		nats.Name("chute"), nats.NoReconnect(), nats.SkipHostLookup(), nats.SkipSubjectValidation(),
		nats.Timeout(patience), nats.PingInterval(patience), nats.FlusherTimeout(30 * time.Second), nats.ReconnectOnFlusherError(),
		nats.Token(d.settings.Token), nats.UserInfo(d.settings.User, d.settings.Password),
	}
	if d.settings.Creds != "" {
		options = append(options, nats.UserCredentials(d.settings.Creds))
	}
	config, err := d.tlsConfig(configured)
	if err != nil {
		return nil, refuse("nats.tls: %v", err)
	}
	if config != nil {
		options = append(options, nats.Secure(config))
	}
	target := *configured
	target.Host = host
	return openLink(ctx, target.String(), d.local, log, options)
}

// tlsConfig reads the files anew, so that a renewed certificate needs no restart.
func (d *dialer) tlsConfig(configured *url.URL) (*tls.Config, error) {
	if d.local != nil {
		return nil, nil
	}
	files := d.settings.TLS
	files.Required = files.Required || configured.Scheme == "tls"
	config, err := files.Config()
	if config == nil {
		return nil, err
	}
	config.ServerName = configured.Hostname()
	if d.settings.URL == "" && len(config.Certificates) > 0 {
		// The certificate is the embedded server's own, whatever address we reach it by.
		leaf := config.Certificates[0].Leaf
		config.RootCAs, config.Certificates = x509.NewCertPool(), nil
		config.RootCAs.AddCert(leaf)
		if len(leaf.DNSNames) > 0 {
			config.ServerName = leaf.DNSNames[0]
		} else if len(leaf.IPAddresses) > 0 {
			config.ServerName = leaf.IPAddresses[0].String()
		}
	}
	return config, nil
}

// explain sorts a failure to connect into a refusal or an outage.
func (d *dialer) explain(err error) error {
	untrusted, _ := errors.AsType[*tls.CertificateVerificationError](err)
	alert, _ := errors.AsType[*net.OpError](err)
	switch {
	case isRefusal(err):
		return err
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired),
		errors.Is(err, nats.ErrAuthRevoked), errors.Is(err, nats.ErrAccountAuthExpired):
		return refuse("%s refused the credentials (%v); check creds, token, or user and password under nats", d.settings, err)
	case untrusted != nil:
		return refuse("the certificate of %s is not trusted (%v); set nats.tls.ca_file to its issuer's certificate, "+
			"and use a host name that it lists", d.settings, untrusted.Err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return refuse("%s does not offer TLS; turn it on there, or remove nats.tls", d.settings)
	case alert != nil && alert.Op == "remote error":
		return refuse("%s refused the TLS connection (%v); check nats.tls.cert_file and key_file", d.settings, alert.Err)
	case errors.Is(err, nats.ErrTLS):
		return fmt.Errorf("TLS with %s broke off (%w); if it asks clients for a certificate, set nats.tls.cert_file and key_file", d.settings, err)
	case d.local != nil:
		return fmt.Errorf("%s has stopped (%w); restart chute", d.settings, err)
	case d.settings.URL == "":
		return fmt.Errorf("can't reach %s at %s (%w); it runs only while `chute run` does", d.settings, d.urls[0].Host, err)
	}
	return fmt.Errorf("can't reach %s (%w); start the server, or correct nats.url", d.settings, err)
}

// checkVersion refuses a server that has no fast ingest.
func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major < 2 || major == 2 && minor < 14 {
		return refuse("the NATS server is version %q, and chute needs 2.14 or later to deliver exactly once; "+
			"upgrade it, or remove nats.url to use the embedded server", version)
	}
	return nil
}
