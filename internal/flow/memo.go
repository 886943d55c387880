package flow

import "sync"

// memoSize bounds a memo, whose keys can come from files and routes.
const memoSize = 20_000

// memo remembers what was compiled. It forgets a failure, which a database or a file may have caused.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*memoEntry[V]
}

type memoEntry[V any] struct {
	mu    sync.Mutex // held while it is compiled, which may ask a database
	value V
	known bool
}

func (m *memo[K, V]) get(key K, compile func() (V, error)) (_ V, err error) {
	entry := m.entry(key)
	entry.mu.Lock()
	defer entry.mu.Unlock()
	if !entry.known {
		entry.value, err = compile()
		entry.known = err == nil
	}
	return entry.value, err
}

func (m *memo[K, V]) entry(key K) *memoEntry[V] {
	m.mu.Lock()
	defer m.mu.Unlock()
	entry := m.entries[key]
	if entry == nil {
		if m.entries == nil || len(m.entries) >= memoSize {
			m.entries = map[K]*memoEntry[V]{}
		}
		entry = new(memoEntry[V])
		m.entries[key] = entry
	}
	return entry
}
