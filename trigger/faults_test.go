package trigger

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/user"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chute/chute/folder"
	"github.com/chute/chute/internal/testkit/inetd"
	"github.com/chute/chute/internal/testkit/proxytest"
	"github.com/chute/chute/internal/testkit/smbtest"
	"github.com/chute/chute/internal/testkit/sshtest"
)

// These tests talk to servers, in real time.

type server interface {
	Addr() string
	URL(address, dir string) string
	Keys() string
}

// served is a world whose inbox is behind a server and a proxy.
type served struct {
	*world
	*proxytest.Proxy
}

func serve(t *testing.T, s server, settings string) served {
	w, proxy := newWorld(t, ""), proxytest.New(t, s.Addr())
	if !strings.Contains(settings, "settle") {
		settings = "settle: 0s, " + settings
	}
	var err error
	w.settings, err = resolve(w.project, fmt.Sprintf("{from: %q, %s, %s}", s.URL(proxy.Addr(), w.at(".")), s.Keys(), settings))
	w.must(err)
	w.pools = new(folder.Pools)
	t.Cleanup(w.pools.Close)
	return served{w, proxy}
}

// together runs subtests at once, however few processors there are, as they mostly wait.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// large takes several requests, and no two of them have the same bytes.
var large = sync.OnceValue(func() string {
	content := make([]byte, 5<<20+123)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return string(content)
})

func TestRealServers(t *testing.T) {
	t.Parallel()
	tests := map[string]func(*testing.T){}
	for kind, s := range map[string]server{"sftp": sshtest.Start(t), "smb": smbtest.Start(t, "unix charset = ISO-8859-1")} {
		for name, test := range map[string]func(*testing.T, server){
			"cut": cutDownload, "frozen": frozenDownload, "outage": outage, "silent": silentServer, "clock and names": clockAndNames,
			"move": moveWithMarkers, "rewritten": rewrittenDownload, "bound": boundedConnections, "slow upload": slowUpload,
		} {
			tests[kind+" "+name] = func(t *testing.T) { test(t, s) }
		}
	}
	together(t, tests)
}

func TestShareThatRefusesARemoval(t *testing.T) {
	t.Parallel()
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	w := serve(t, smbtest.Start(t, "read list = "+me.Username), "after: remove")
	w.drop("a", "A", 1)
	for range 2 {
		if err := w.trigger().Once(t.Context(), 0); !says(err, "could not remove a") || !says(err, "permission denied") {
			t.Errorf("got %v", err)
		}
	}
	w.wantTaken("a=A")
	w.wantLeft("a")
}

// slowUpload has a file grow between its listing and its download, twice.
func slowUpload(t *testing.T, s server) {
	w := serve(t, s, "after: remove")
	w.write("a", "1")
	w.on(func(call, _ string) error {
		if tries := w.count("Add"); call == "Add" && tries <= 2 {
			w.write("a", "123"[:tries+1])
		}
		return nil
	})
	w.once()
	w.wantTaken("a=123")
	w.wantLeft()
}

func (w served) wantBothOnce() {
	w.Helper()
	w.wantTaken("a="+large(), "b=B")
	w.wantLeft()
}

func (w served) dropBoth() {
	w.drop("a", large(), 1)
	w.drop("b", "B", 2)
}

func cutDownload(t *testing.T, s server) {
	w := serve(t, s, "after: remove")
	w.dropBoth()
	w.Replies.CutAfter(len(large()) - 1000)
	w.once()
	w.wantBothOnce()
}

func frozenDownload(t *testing.T, s server) {
	w := serve(t, s, "after: remove, timeout: 2s")
	w.dropBoth()
	frozen := w.Replies.FreezeAfter(len(large()) / 2)
	w.once()
	<-frozen
	w.wantBothOnce()
}

func outage(t *testing.T, s server) {
	w := serve(t, s, "after: remove, every: 50ms")
	w.dropBoth()
	frozen := w.Replies.FreezeAfter(len(large()) / 2)
	w.run()
	<-frozen
	w.SetDown(true)
	w.await("two more tries", func() bool { tries, _ := w.Connections(); return tries >= 3 })
	w.wantLeft("a", "b")
	w.SetDown(false)
	w.await("an empty folder", func() bool { return len(w.files(".")) == 0 })
	w.wantBothOnce()
	w.wantLogged("level=ERROR", 1)
}

type elsewhere struct {
	server
	address string
}

func (e elsewhere) Addr() string { return e.address }

func silentServer(t *testing.T, s server) {
	silent, err := inetd.Serve(func(_ context.Context, conn *net.TCPConn) { _, _ = io.Copy(io.Discard, conn) })
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	w := serve(t, elsewhere{s, silent.Addr()}, "timeout: 2s")
	if err := w.trigger().Once(t.Context(), 0); !says(err, "did not answer") || !says(err, "check that the port") {
		t.Errorf("got %v", err)
	}
}

func clockAndNames(t *testing.T, s server) {
	w := serve(t, s, "settle: 100ms")
	var want []string
	add := func(name string, off time.Duration) {
		w.write(name, name)
		w.must(os.Chtimes(w.at(name), time.Time{}, time.Now().Add(off)))
		want = append(want, name+"="+name)
	}
	add("two  words", -5*time.Hour)
	add("caf\xe9", 5*time.Hour)
	if _, isSMB := s.(*smbtest.Samba); isSMB {
		want[1] = "café=caf\xe9"
	}
	var same []string
	for i := range 100 {
		w.drop(fmt.Sprint(100+i), "same time", 0)
		same = append(same, fmt.Sprint(100+i, "=same time"))
	}
	w.once()
	w.drop("099", "late", 0)
	w.once()
	w.wantTaken(slices.Concat(same, want, []string{"099=late"})...)
	if connections, _ := w.Connections(); connections != 1 {
		t.Errorf("%d connections", connections)
	}
}

func moveWithMarkers(t *testing.T, s server) {
	w := serve(t, s, `match: "**/*.csv", marker: "{name}.ok", after: move, move_to: ../done`)
	w.drop("x/y/a.csv", "A", 1)
	w.drop("x/y/a.csv.ok", "", 2)
	w.drop("b.csv", "B", 1)
	w.drop("../done/x/y/a.csv", "earlier", 0)
	w.once()
	w.wantTaken("x/y/a.csv=A")
	w.wantLeft("b.csv")
	w.same("moved", w.files("../done"), "x/y/a.20010909T014641Z.csv", "x/y/a.csv", "x/y/a.csv.ok")
}

func rewrittenDownload(t *testing.T, s server) {
	w := serve(t, s, "every: 100ms")
	w.drop("a", large(), 1)
	w.Delay(50 * time.Millisecond)
	w.run()
	w.await("the download", func() bool { return w.Replies.Passed() > 100_000 })
	other := large()[1:] + "x"
	file, err := os.OpenFile(w.at("a"), os.O_WRONLY, 0)
	w.must(err)
	_, err = file.WriteString(other)
	w.must(err, file.Close())
	w.await("the new version", func() bool { return slices.Contains(w.taken(), "a="+other) })
	if taken := w.taken(); len(taken) > 1 { // the old one may have been sent in time
		w.wantTaken("a="+large(), "a="+other)
	}
}

func boundedConnections(t *testing.T, s server) {
	first := serve(t, s, "connections: 2")
	first.drop("a", "A", 1)
	var running sync.WaitGroup
	for range 20 {
		w := newWorld(t, "")
		w.settings, w.pools = first.settings, first.pools
		running.Go(func() { w.once(); w.wantTaken("a=A") })
	}
	running.Wait()
	if connections, _ := first.Connections(); connections > 2 {
		t.Errorf("%d connections", connections)
	}
}
