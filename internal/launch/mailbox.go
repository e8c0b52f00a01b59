package launch

import "sync"

// mailbox is a queue whose writers never wait. Whoever sends in bulk waits for a reply instead.
type mailbox struct {
	filled chan struct{} // receives when there may be something to take

	mu      sync.Mutex
	letters []letter
}

func newMailbox() *mailbox { return &mailbox{filled: make(chan struct{}, 1)} }

func (m *mailbox) put(host int, body any) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = append(m.letters, letter{host, body})
	select {
	case m.filled <- struct{}{}:
	default:
	}
}

func (m *mailbox) take() (letters []letter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	letters, m.letters = m.letters, nil
	return letters
}
