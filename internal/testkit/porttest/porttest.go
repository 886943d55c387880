// Package porttest finds loopback ports for servers that tests stop and start again.
package porttest

import (
	"math/rand/v2"
	"net"
	"sync/atomic"
	"testing"
)

// Systems lend out ports above this range, so none is lent to another while its server is down.
const first, count = 10_000, 20_000

var (
	offset = rand.N(count) // keeps test processes apart
	given  atomic.Int32
)

// Free returns a port that nothing listens on, and that this process has not been given before.
func Free(t testing.TB) int {
	t.Helper()
	for range 100 {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + (offset+int(given.Add(1)))%count}
		if listener, err := net.ListenTCP("tcp", address); err == nil {
			listener.Close()
			return address.Port
		}
	}
	t.Fatal("no loopback port is free")
	return 0
}
