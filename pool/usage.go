package pool

// A stream's usage word says what happened since its last marker, for the
// adapter's plan. It is a hint: racing updates may lose each other. Observers
// write it only while it changes, so that pollers share its cache line.
const (
	usagePolls   = MaxPolls
	usageWaited  = MaxPolls + 1
	usageAwaited = usageWaited << 1
)

func (s *Stream) noteObserver(why intent) {
	if why == waiting {
		s.noteUsage(usageWaited)
	} else if usage := s.usage.Load(); usage&usagePolls < MaxPolls {
		s.usage.Store(usage + 1)
	}
}

func (s *Stream) noteUsage(bit uint32) {
	if usage := s.usage.Load(); usage&bit == 0 {
		s.usage.Store(usage | bit)
	}
}

func (s *Stream) describeUsage(need *Need) {
	if s.counter == nil {
		return
	}
	s.look()
	progress := s.progress()
	need.Sent = s.sent.Load()
	need.Depth = max(need.Sent, progress) - progress
	if usage := s.usage.Load(); usage != 0 {
		s.usage.Store(0)
		need.Polls, need.Waited, need.Awaited = int(usage&usagePolls), usage&usageWaited != 0, usage&usageAwaited != 0
	}
}
