// Package porttest finds loopback ports for servers that tests stop and start again.
package porttest

import (
	"errors"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

// Systems lend out ports above this range, so none is lent to another while its server is down.
const first, count = 10_000, 20_000

// claims keeps a UDP socket on each number that was given out, so that no process gives it again.
var claims sync.Map

// Free returns a port that nothing listens on, and that no running test has been given.
func Free(t testing.TB) int {
	t.Helper()
	port, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// Find is Free outside a test.
func Find() (int, error) {
	loopback := net.IPv4(127, 0, 0, 1)
	for range 100 {
		port := first + rand.N(count)
		claim, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port})
		if err != nil {
			continue
		}
		claims.Store(port, claim)
		if listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port}); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("no loopback port is free")
}
