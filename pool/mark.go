package pool

// A Mark is a point in one stream: a small comparable value that needs no
// release. The zero Mark is done.
type Mark struct {
	line *timeline
	// key is the sequence number shifted left by one, like the timeline's word,
	// with the Blocking flag below.
	key uint64
}

const blockingBit = 1

func (t *timeline) mark(seq uint64, flags Flags) Mark {
	if flags&Blocking != 0 {
		return Mark{t, seq<<1 | blockingBit}
	}
	return Mark{t, seq << 1}
}

func (m Mark) seq() uint64 { return m.key >> 1 }

func (m Mark) blocking() bool { return m.key&blockingBit != 0 }

func (m Mark) knownDone() bool { return m.line == nil || m.key <= m.line.word.Load()|1 }

// Query reports whether all work before the mark has finished. It never waits
// for the device. A mark that is done stays done, and one that has failed keeps
// its error. Only a lazy mark can give a passing error: that of sending its marker.
func (m Mark) Query() (done bool, err error) {
	if m.knownDone() {
		return true, nil
	}
	return m.poll(querying)
}

func (m Mark) poll(why intent) (done bool, err error) {
	t, seq := m.line, m.seq()
	if s := t.stream; why == querying && s != nil && t == &s.timeline && s.plainlyPending(seq) {
		return false, nil
	}
	var attempt error
	if t.pending(seq) {
		attempt = t.source.poll(seq, why)
	}
	if done, err = t.outcome(seq); done || err != nil {
		return done, err
	}
	return false, attempt
}

// Stream returns the mark's stream. It is nil for the zero Mark, and for a
// recording that was made outside this process or this package.
func (m Mark) Stream() *Stream {
	if m.line == nil {
		return nil
	}
	return m.line.stream
}

// Seq returns the mark's place in its stream. It never falls along one stream.
func (m Mark) Seq() uint64 {
	if point := m.captured(); point != nil {
		return point.after
	}
	return m.seq()
}

var closedChannel = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Done returns a channel that is closed when the mark is done or has failed; Query tells which.
func (m Mark) Done() <-chan struct{} {
	if m.knownDone() || m.line.sealed() {
		return closedChannel
	}
	t, seq := m.line, m.seq()
	t.mu.Lock()
	channel, shared := t.channels[seq]
	if !shared {
		if t.channels == nil {
			t.channels = map[uint64]chan struct{}{}
		}
		channel = make(chan struct{})
		t.channels[seq] = channel
	}
	t.mu.Unlock()
	if !shared {
		t.enlist(&waiter{seq: seq, eager: !m.blocking(), notify: func() {
			close(channel)
			if delete(t.channels, seq); len(t.channels) == 0 {
				t.channels = nil // a map never shrinks
			}
		}})
	}
	return channel
}

// AfterFunc runs fn on a goroutine of its own once the mark is done or has
// failed. Calling stop keeps fn from running, and reports whether it did so.
func (m Mark) AfterFunc(fn func(error)) (stop func() bool) {
	if fn == nil {
		return func() bool { return false }
	}
	if m.knownDone() {
		go fn(nil)
		return func() bool { return false }
	}
	w := &waiter{seq: m.seq(), eager: !m.blocking(), notify: func() {
		_, err := m.line.outcome(m.seq())
		go fn(err)
	}}
	m.line.enlist(w)
	return func() bool { return m.line.dismiss(w) }
}
