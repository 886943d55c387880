package folder

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chute/chute/definition"
	"github.com/chute/chute/internal/testkit/inetd"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// echo is a client of a server that sends back each byte, but hangs up at a 'q' and ignores a 0.
type echo struct {
	*Conn
	user string
	rig  *rig
}

func (e echo) ask(b byte) error {
	_, _ = e.Write([]byte{b})
	_, err := e.Read(make([]byte, 1))
	return err
}

func (e echo) Close() error {
	e.rig.open.Add(-1)
	return nil
}

type rig struct {
	*testing.T
	Pools
	address      string
	logins, open atomic.Int32
}

func newRig(t *testing.T) *rig {
	server, err := inetd.Serve(func(_ context.Context, conn *net.TCPConn) {
		b := make([]byte, 1)
		for _, err := conn.Read(b); err == nil && b[0] != 'q'; _, err = conn.Read(b) {
			if b[0] != 0 {
				_, _ = conn.Write(b)
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, address: server.Addr()}
	t.Cleanup(func() {
		if r.Close(); r.open.Load() != 0 {
			t.Errorf("%d clients were never closed", r.open.Load())
		}
		server.Close()
	})
	return r
}

func (r *rig) pool(user string, connections int, timeout time.Duration) *Pool[echo] {
	at, _ := ParseURL("echo://"+user+"@"+r.address, 0)
	return NewPool(&r.Pools, at, Server{Connections: connections, Timeout: definition.Duration(timeout)}, func(_ context.Context, conn *Conn) (echo, error) {
		if r.logins.Add(1); r.open.Add(1) > 2 {
			r.Error("more than two connections")
		}
		return echo{conn, user, r}, nil
	})
}

func hello(e echo) error { return e.ask('h') }

func TestBoundIsSharedAndLoginsAreNot(t *testing.T) {
	r := newRig(t)
	pools := map[string]*Pool[echo]{"a": r.pool("a", 9, time.Minute), "b": r.pool("b", 2, time.Minute), "c": r.pool("c", 9, time.Minute)}
	var running sync.WaitGroup
	for user, pool := range pools {
		for range 20 {
			running.Go(func() {
				err := pool.Do(t.Context(), func(e echo) error {
					if e.user != user {
						t.Errorf("%s got the connection of %s", user, e.user)
					}
					return hello(e)
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	running.Wait()
}

func TestConnectionIsReusedUntilItDies(t *testing.T) {
	r := newRig(t)
	pool, refusal := r.pool("a", 1, time.Minute), errors.New("no such thing")
	err := errors.Join(pool.Do(t.Context(), hello), pool.Do(t.Context(), func(echo) error { return refusal }))
	if !errors.Is(err, refusal) || IsOutage(err) {
		t.Errorf("got %v", err)
	}
	_ = pool.Do(t.Context(), func(e echo) error { _, err := e.Write([]byte("q")); return err })
	if err := pool.Do(t.Context(), hello); err != nil || r.logins.Load() != 2 {
		t.Errorf("%d logins, %v", r.logins.Load(), err)
	}
	if err := pool.Do(t.Context(), func(e echo) error { return e.ask('q') }); !IsOutage(err) || errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestRefusedLoginIsNotRepeatedByEveryFolder(t *testing.T) {
	r := newRig(t)
	at, _ := ParseURL("echo://a@"+r.address, 0)
	for range 20 {
		pool := NewPool(&r.Pools, at, Server{Connections: 1, Timeout: defaultTimeout}, func(context.Context, *Conn) (echo, error) {
			r.logins.Add(1)
			return echo{}, ErrLogin
		})
		if err := pool.Do(t.Context(), hello); !errors.Is(err, ErrLogin) || r.logins.Load() != 1 {
			t.Fatalf("%d logins, %v", r.logins.Load(), err)
		}
	}
}

func TestNothingHangs(t *testing.T) {
	unanswered := func(e echo) error { return e.ask(0) }
	if err := newRig(t).pool("a", 1, 50*time.Millisecond).Do(t.Context(), unanswered); !IsOutage(err) || !strings.Contains(err.Error(), "did not answer") {
		t.Errorf("got %v", err)
	}
	pool := newRig(t).pool("a", 1, time.Hour)
	lease, err := pool.Hold(t.Context(), hello)
	if err != nil {
		t.Fatal(err)
	}
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	waited, talked := pool.Do(brief, hello), lease.Conn.During(brief, func() error { return unanswered(lease.Client) })
	if !errors.Is(waited, context.DeadlineExceeded) || !errors.Is(talked, context.DeadlineExceeded) {
		t.Errorf("got %v and %v", waited, talked)
	}
	lease.Release()
	if err := pool.Do(t.Context(), hello); err != nil {
		t.Error(err)
	}
}
