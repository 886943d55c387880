package main

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/internal/testkit/sshtest"
	"github.com/chute/chute/wait"
)

const (
	farAway = 20 * time.Millisecond
	// The smallest request for a file is five times this, with SSH's own framing.
	mostBytesForAFile = 8
)

// serverWorkloads need OpenSSH's sshd and sftp.
func serverWorkloads(o options) []workload {
	download := func(name string, delay time.Duration, where string) workload {
		return workload{
			name: name, title: fmt.Sprintf("%s MB from OpenSSH, %s", comma(o.megabytes), where),
			columns: rateColumns("MB/s", func(job) int { return o.megabytes }),
			contestants: []contestant{
				{name: "chute", method: downloading(delay, chuteDownload), note: "from its start until the file is hashed, synced and in the ledger"},
				{name: "sftp", baseline: true, method: downloading(delay, sftpDownload()), note: "neither hashed nor synced"},
				{name: "sftp -f", baseline: true, method: downloading(delay, sftpDownload("-f")), note: "synced, but not hashed"},
			},
		}
	}
	return []workload{
		download("download", 0, "on loopback"),
		download("far-download", farAway, fmt.Sprintf("with %v added to each round trip", farAway)),
		{
			name: "poll", title: fmt.Sprintf("one poll of %s known files on OpenSSH", comma(o.knownFiles)),
			contestants: []contestant{{name: "chute", method: polling, note: "run --once, from its start to its end"}},
			columns: []column{
				{"Time", func(r *row, _ []*row) string { return seconds(r.elapsed(0.5)) }},
				{"Bytes sent for each file", func(r *row, _ []*row) string {
					return fmt.Sprintf("%.2f", float64(r.runs[0].sentBytes)/float64(o.knownFiles))
				}},
				peakColumn, cpuColumn, runsColumn,
			},
		},
		{
			name: "idle", title: fmt.Sprintf("%d flows with a trigger each, and no file for %v", o.triggers, o.idle),
			contestants: []contestant{
				{name: "local folders", method: idling(false), once: true},
				{name: "SFTP folders", method: idling(true), once: true},
			},
			columns: []column{
				{"Of one core", func(r *row, _ []*row) string {
					return fmt.Sprintf("%.2f%%", 100*r.runs[0].cpu.Seconds()/o.idle.Seconds())
				}},
				peakColumn,
			},
		},
	}
}

// partnerServer is an sshd that serves a trial's inbox, with NATS beside it.
type partnerServer struct {
	*trial
	sshd    *sshtest.OpenSSH
	address string
	natsURL string
}

func (t *trial) startPartner(ctx context.Context) (*partnerServer, error) {
	stream, err := t.startStream(ctx)
	if err != nil {
		return nil, err
	}
	sshd, err := sshtest.Launch(t.staging())
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, sshd.Close)
	return &partnerServer{t, sshd, sshd.Addr(), stream.url}, nil
}

func (p *partnerServer) behindProxy() (*proxytest.Proxy, error) {
	proxy, err := proxytest.Listen(p.address)
	if err == nil {
		p.address, p.cleanups = proxy.Addr(), append(p.cleanups, proxy.Close)
	}
	return proxy, err
}

// trigger is the keys for one of the server's folders.
func (p *partnerServer) trigger(dir string) string {
	return fmt.Sprintf("from: %q, %s", p.sshd.URL(p.address, dir), p.sshd.Keys())
}

// configure makes a project with a flow for each trigger, and its ledger.
func (p *partnerServer) configure(ctx context.Context, triggers ...string) error {
	settings := fmt.Appendf(nil, "nats: {url: %q}\nflows:\n", p.natsURL)
	for i, trigger := range triggers {
		settings = fmt.Appendf(settings, "  flow%d: {trigger: {%s}, schema: card_transactions, queue: cards.%s}\n", i, trigger, partner)
	}
	err := errors.Join(p.copyExample(), os.WriteFile(p.path("chute.yaml"), settings, 0o600))
	if err == nil {
		_, err = p.chute(ctx, "runs", "list")
	}
	return err
}

// runUntil runs the daemon until its log has some text, and then for longer.
func (p *partnerServer) runUntil(ctx context.Context, text string, longer time.Duration) (usage, error) {
	daemon, err := p.start(command{program: "chute", args: []string{"run"}})
	if err != nil {
		return usage{}, err
	}
	if err := daemon.AwaitLog(ctx, text); err != nil {
		return usage{}, err
	}
	if err := wait.For(ctx, longer); err != nil {
		return usage{}, err
	}
	if troubled, _ := daemon.Logs("can't be read"); troubled {
		return usage{}, daemon.Explain(errors.New("a trigger failed"))
	}
	return daemon.stop()
}

// fetch downloads a file, and returns the SHA-256 of its copy.
type fetch func(ctx context.Context, p *partnerServer, source string) (usage, string, error)

// downloading has a file of noise fetched, and checks the copy.
func downloading(delay time.Duration, fetch fetch) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		p, err := t.startPartner(ctx)
		if err != nil {
			return m, err
		}
		if delay > 0 {
			proxy, err := p.behindProxy()
			if err != nil {
				return m, err
			}
			proxy.Delay(delay)
		}
		source := filepath.Join(t.inbox(), "noise.csv")
		if _, err := document(noise).save(source, 1, t.megabytes); err != nil {
			return m, err
		}
		want, err := hashFile(source)
		if err != nil {
			return m, err
		}
		var got string
		if m.usage, got, err = fetch(ctx, p, source); err == nil && got != want {
			err = errors.New("the download differs from the file")
		}
		return m, err
	}
}

// chuteDownload leaves parsing out: the file fails at its first line, once it is archived.
func chuteDownload(ctx context.Context, p *partnerServer, source string) (u usage, sum string, err error) {
	if err := p.configure(ctx, p.trigger(p.inbox())+", settle: 0s"); err != nil {
		return u, "", err
	}
	if u, err = p.runUntil(ctx, filepath.Base(source), 0); err != nil {
		return u, "", err
	}
	var run struct {
		ID      string
		Started time.Time
	}
	if _, err = p.run(ctx, command{program: "chute", args: []string{"runs", "list", "--json"}, stdout: p.output()}); err != nil {
		return u, "", err
	}
	listed, err := os.ReadFile(p.output())
	if err = errors.Join(err, json.Unmarshal(listed, &run)); err != nil {
		return u, "", err
	}
	if _, err = p.run(ctx, command{program: "chute", args: []string{"runs", "file", run.ID}, stdout: p.output()}); err != nil {
		return u, "", err
	}
	u.elapsed = run.Started.Sub(u.started)
	sum, err = hashFile(p.output())
	return u, sum, err
}

func sftpDownload(flags ...string) fetch {
	return func(ctx context.Context, p *partnerServer, source string) (u usage, sum string, err error) {
		host, port, _ := net.SplitHostPort(p.address)
		known := knownhosts.Line([]string{p.address}, p.sshd.HostKeys[0]) + "\n"
		if err := errors.Join(p.find("sftp", "sftp"), p.writeFiles(map[string]string{"known_hosts": known})); err != nil {
			return u, "", err
		}
		options := strings.Fields("-q -F none -o BatchMode=yes -o IdentitiesOnly=yes -o UserKnownHostsFile=./known_hosts")
		args := append(append(options, flags...), "-i", p.sshd.KeyFile, "-P", port, p.sshd.User+"@"+host+":"+source, p.output())
		if u, err = p.run(ctx, command{program: "sftp", args: args}); err != nil {
			return u, "", err
		}
		sum, err = hashFile(p.output())
		return u, sum, err
	}
}

func noise(out *bufio.Writer, _, megabytes int) error {
	_, err := io.CopyN(out, io.MultiReader(strings.NewReader("noise\n"), rand.NewChaCha8([32]byte{})), int64(megabytes)*1e6)
	return err
}

func hashFile(name string) (string, error) {
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return string(hash.Sum(nil)), err
}

// polling fails if so much was sent that it could hold a request for each file.
func polling(ctx context.Context, t *trial) (m measurement, err error) {
	p, err := t.startPartner(ctx)
	if err != nil {
		return m, err
	}
	proxy, err := p.behindProxy()
	for i := 0; i < t.knownFiles && err == nil; i++ {
		err = os.WriteFile(filepath.Join(t.inbox(), fileName(i)), nil, 0o600)
	}
	if err == nil {
		err = p.configure(ctx, p.trigger(t.inbox())+", existing: ignore")
	}
	for run := 0; run < 2 && err == nil; run++ { // the first makes the files known
		before := proxy.Passed()
		m.usage, err = t.chute(ctx, "run", "--once")
		m.sentBytes = proxy.Passed() - before
	}
	const login = 8 << 10
	if err == nil && m.sentBytes > login+int64(t.knownFiles)*mostBytesForAFile {
		err = fmt.Errorf("it sent %d bytes, which is more than a listing takes", m.sentBytes)
	}
	return m, err
}

// idling takes the CPU time of a daemon that only starts and stops from that of one that also idles.
func idling(onServer bool) method {
	return func(ctx context.Context, t *trial) (m measurement, err error) {
		p, err := t.startPartner(ctx)
		triggers := make([]string, t.triggers)
		for i := 0; i < t.triggers && err == nil; i++ {
			dir := filepath.Join(t.inbox(), fmt.Sprint(i))
			if triggers[i], err = fmt.Sprintf("from: %q", dir), os.Mkdir(dir, 0o700); onServer {
				triggers[i] = p.trigger(dir)
			}
		}
		if err == nil {
			err = p.configure(ctx, triggers...)
		}
		if err == nil { // a trigger's first listing ever is recorded
			_, err = t.chute(ctx, "run", "--once")
		}
		var brief usage
		firstListings := t.idle / 20
		if err == nil {
			brief, err = p.runUntil(ctx, "ready", firstListings)
		}
		if err == nil {
			m.usage, err = p.runUntil(ctx, "ready", firstListings+t.idle)
		}
		m.cpu = max(0, m.cpu-brief.cpu)
		return m, err
	}
}
