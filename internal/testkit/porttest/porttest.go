// Package porttest finds loopback ports for servers that tests stop and start again.
package porttest

import (
	"math/rand/v2"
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
	port, err := Find()
	if err != nil {
		t.Fatal(err)
	}
	return port
}
