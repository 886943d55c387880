package porttest

import (
	"errors"
	"net"
)

// Find is Free outside a test.
func Find() (int, error) {
	for range 100 {
		address := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: first + (offset+int(given.Add(1)))%count}
		if listener, err := net.ListenTCP("tcp", address); err == nil {
			return address.Port, listener.Close()
		}
	}
	return 0, errors.New("no loopback port is free")
}
