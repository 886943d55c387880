package flow

import "sync"

// memoSize bounds a memo, whose keys can come from files and routes.
const memoSize = 20_000

// memo remembers what was compiled. It forgets a failure, which a database or a file may have caused.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, compile func() (V, error)) (V, error) {
	m.mu.Lock()
	entry, ok := m.entries[key]
	if !ok {
		if m.entries == nil || len(m.entries) >= memoSize {
			m.entries = map[K]func() (V, error){}
		}
		entry = sync.OnceValues(compile)
		m.entries[key] = entry
	}
	m.mu.Unlock()
	value, err := entry()
	if err != nil {
		m.mu.Lock()
		delete(m.entries, key)
		m.mu.Unlock()
	}
	return value, err
}
