package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// longestIdle outlasts the usual time between polls, but not the patience of most servers and firewalls.
	longestIdle = 90 * time.Second
	// loginRest is how long a refused login is not tried again, by any folder.
	loginRest = 30 * time.Second
	// farewell is how long a client may take to say goodbye.
	farewell = time.Second
)

// ErrDialAgain lets a pool's connect ask for another try on a new connection.
var ErrDialAgain = errors.New("dial again")

// Pools holds the connections of a whole process. Its zero value is ready.
type Pools struct {
	mu    sync.Mutex
	hosts map[string]*host // by address
}

// Close ends the idle connections, and each of the others when it is released.
func (p *Pools) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, h := range p.hosts {
		closing.Go(h.close)
	}
	closing.Wait()
}

// Pool lends connections to one folder. C is a protocol's logged-in client.
//
// Folders with the same login share connections. All folders on one host and
// port share a bound, the lowest of their `connections`, and wait their turn.
// A connection is dropped once its Conn has an Err, or after a long rest.
type Pool[C io.Closer] struct {
	host    *host
	login   string
	address string
	timeout time.Duration
	connect func(context.Context, *Conn) (C, error)
}

// NewPool takes resolved settings. connect greets the server and logs in, within
// the timeout. Its errors say what to do, and wrap ErrLogin where that applies.
// The client must keep no context: each call brings its own.
func NewPool[C io.Closer](pools *Pools, at URL, server Server, connect func(context.Context, *Conn) (C, error)) *Pool[C] {
	pools.mu.Lock()
	defer pools.mu.Unlock()
	if pools.hosts == nil {
		pools.hosts = map[string]*host{}
	}
	h := pools.hosts[at.Address()]
	if h == nil {
		h = &host{limit: server.Connections}
		pools.hosts[at.Address()] = h
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.limit = min(h.limit, server.Connections)
	return &Pool[C]{h, server.login(at), at.Address(), time.Duration(server.Timeout), connect}
}

// Lease is the sole use of a connection. Talk to Client only within Conn.During.
type Lease[C io.Closer] struct {
	Client C
	Conn   *Conn
	// Release gives the connection back. It may be called more than once.
	Release func()
}

// Do runs talk within Conn.During. If a connection turns out to have died while
// it rested, talk is run again on another, so it must bear repeating.
func (p *Pool[C]) Do(ctx context.Context, talk func(C) error) error {
	lease, err := p.Hold(ctx, talk)
	if err == nil {
		lease.Release()
	}
	return err
}

// Hold is Do, but after success the caller keeps the connection, as for a
// transfer that talk has begun. Whoever holds one must not ask for another.
func (p *Pool[C]) Hold(ctx context.Context, talk func(C) error) (*Lease[C], error) {
	for fresh := false; ; fresh = true {
		l, reused, err := p.get(ctx, fresh)
		if err != nil {
			return nil, err
		}
		lease := &Lease[C]{l.client.(C), l.conn, sync.OnceFunc(func() { p.host.put(l) })}
		if err = l.conn.During(ctx, func() error { return talk(lease.Client) }); err == nil {
			return lease, nil
		}
		broken := l.conn.Err() != nil
		if lease.Release(); !reused || !broken || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (p *Pool[C]) get(ctx context.Context, fresh bool) (l *link, reused bool, err error) {
	asked := time.Now()
	if l, err = p.host.take(ctx, p.login); err != nil {
		return nil, false, err
	}
	if !fresh && l.login == p.login && l.conn.Err() == nil {
		return l, true, nil
	}
	l.close()
	// Those who waited behind a failed login share its fate, rather than each try in turn.
	if last, ok := p.host.failures.Load(p.login); ok && asked.Before(last.(failure).until) {
		p.host.put(&link{})
		return nil, false, last.(failure).err
	}
	for l, err = p.dial(ctx); errors.Is(err, ErrDialAgain); {
		l, err = p.dial(ctx)
	}
	if err == nil {
		return l, false, nil
	}
	if last := (failure{err, time.Now()}); ctx.Err() == nil {
		if errors.Is(err, ErrLogin) {
			last.until = last.until.Add(loginRest)
		}
		p.host.failures.Store(p.login, last)
	}
	p.host.put(&link{})
	return nil, false, err
}

// failure is the answer to all who ask for a connection before a time.
type failure struct {
	err   error
	until time.Time
}

func (p *Pool[C]) dial(ctx context.Context) (*link, error) {
	conn, err := Dial(ctx, p.address, p.timeout)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, silence(p.timeout))
	defer cancel()
	var client C
	_ = conn.During(ctx, func() error {
		client, err = p.connect(ctx, conn)
		return nil
	})
	if err == nil {
		return &link{login: p.login, conn: conn, client: client}, nil
	}
	// A failed login also ends the connection, and then connect knows best why.
	if broken := conn.Err(); ctx.Err() != nil || errors.As(broken, new(silence)) {
		err = cmp.Or(broken, err)
	}
	if errors.As(err, new(silence)) {
		err = fmt.Errorf("%w; otherwise check that the port is for this kind of server, as SFTP is not FTPS", err)
	}
	_ = conn.Close()
	return nil, Outage{err}
}
