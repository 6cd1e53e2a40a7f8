package ledger

// SetMaxBytes lowers the cap, so that a test can fill it.
func (l *Ledger) SetMaxBytes(n int64) {
	l.shared.lock()
	defer l.shared.unlock()
	l.shared.book.maxBytes = n
}
