package project

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/chute/chute/definition"
)

// ConsoleOff is the Listen of a daemon without a console.
const ConsoleOff = "off"

const minTokenLength = 16

// Console is `console` in chute.yaml.
type Console struct {
	Listen       string     `yaml:"listen"`
	Token        string     `yaml:"token"`
	MetricsToken string     `yaml:"metrics_token"`
	Hosts        []string   `yaml:"hosts"`
	TLS          ConsoleTLS `yaml:"tls"`
}

// ConsoleTLS is the console's certificate. It is zero for plain HTTP.
type ConsoleTLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Certificate reads the files as they are now.
func (t ConsoleTLS) Certificate() (*tls.Certificate, error) {
	pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
	return &pair, err
}

func (p *Project) resolveConsole() error {
	c := &p.Console
	c.Listen = cmp.Or(c.Listen, "127.0.0.1:8420")
	c.Token, c.MetricsToken = strings.TrimSpace(c.Token), strings.TrimSpace(c.MetricsToken)
	var errs []error
	_, port, err := net.SplitHostPort(c.Listen)
	if _, notNumber := strconv.ParseUint(port, 10, 16); cmp.Or(err, notNumber) != nil && c.Listen != ConsoleOff {
		errs = append(errs, definition.At(errors.New("must be a host and port like 127.0.0.1:8420, or off"), "listen"))
	}
	for _, host := range c.Hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			errs = append(errs, definition.At(fmt.Errorf("%q must be a name alone, like chute.example.com", host), "hosts"))
		}
	}
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		errs = append(errs, definition.At(errors.New("needs both cert_file and key_file"), "tls"))
	}
	for _, path := range []*string{&c.TLS.CertFile, &c.TLS.KeyFile} {
		*path, err = p.localPath(*path)
		errs = append(errs, definition.At(err, "tls"))
	}
	return errors.Join(errs...)
}

// OnLoopback reports whether only this machine can reach the console.
func (c Console) OnLoopback() bool {
	host, _, _ := net.SplitHostPort(c.Listen)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// Check says what keeps the console from starting. Loading leaves that out, as other commands need none of these secrets.
func (c Console) Check() error {
	if c.Listen == ConsoleOff {
		return nil
	}
	var errs []error
	if !c.OnLoopback() && c.Token == "" {
		errs = append(errs, fmt.Errorf("console.listen: other machines can reach %s; set console.token or CHUTE_CONSOLE_TOKEN, or listen on 127.0.0.1", c.Listen))
	}
	for _, token := range [][2]string{{"token", c.Token}, {"metrics_token", c.MetricsToken}} {
		if token[1] != "" && (len(token[1]) < minTokenLength || strings.ContainsFunc(token[1], func(r rune) bool { return r <= ' ' || r > '~' })) {
			errs = append(errs, fmt.Errorf("console.%s: needs at least %d ASCII characters, without spaces; make one with: openssl rand -hex 24", token[0], minTokenLength))
		}
	}
	if c.Token != "" && c.Token == c.MetricsToken {
		errs = append(errs, errors.New("console.metrics_token: is the same as console.token, so it would open the whole console; give it its own"))
	}
	if c.TLS != (ConsoleTLS{}) {
		if _, err := c.TLS.Certificate(); err != nil {
			errs = append(errs, fmt.Errorf("console.tls: %w", err))
		}
	}
	return errors.Join(errs...)
}
