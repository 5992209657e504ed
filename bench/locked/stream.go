package locked

import (
	"sync"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/queue"
)

// retireEvery spares most barriers a read of the cache lines that the processor writes.
const retireEvery = 16

// A Stream is the only producer of a ring.
type Stream struct {
	signals *Signals
	ring    queue.AQLRing
	packets []aql.Packet
	alarm   *Alarm

	mu        sync.Mutex
	next      uint64 // the write index
	roomUntil uint64
	slots     []slot // of the barriers after retired, up to issued
	issued    uint64
	retired   uint64
}

// A slot holds a barrier's signals until it has finished.
type slot struct{ output, input *signal }

// NewStream writes to ring. If alarm is nil, waits never sleep.
func NewStream(signals *Signals, ring queue.AQLRing, alarm *Alarm) *Stream {
	packets := ring.Packets()
	return &Stream{
		signals: signals, ring: ring, packets: packets, alarm: alarm,
		next: ring.WriteIndex(), slots: make([]slot, 2*len(packets)),
	}
}

// Dispatch sends a packet of work. Unless before is nil, it is told the packet's index first.
func (s *Stream) Dispatch(packet aql.Packet, before func(index uint64)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.push(&packet, before)
}

// Hold makes later work wait until open is called.
func (s *Stream) Hold() (open func(), err error) {
	gate, err := s.signals.plain.get()
	if err != nil {
		return nil, err
	}
	_, _, err = s.barrier(&s.signals.plain, gate, false)
	return sync.OnceFunc(func() { gate.Store(0) }), err
}

// Sync waits for all work sent so far.
func (s *Stream) Sync() error {
	var e Event
	if err := e.Record(s); err != nil {
		return err
	}
	e.Wait()
	return nil
}

// barrier sends a barrier behind input, whose use it takes over, and returns its
// number. If keep is set, the caller is a user of its output too.
func (s *Stream) barrier(pool *signalPool, input *signal, keep bool) (number uint64, output *signal, err error) {
	if output, err = pool.get(); err != nil {
		input.release()
		return 0, nil, err
	}
	if keep {
		output.users.Inc()
	}
	packet := aql.Packet{Header: aql.BarrierAnd.Widen(aql.ScopeSystem), Completion: output.handle}
	if input != nil {
		packet.Args[0] = uint64(input.handle)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.issued%retireEvery == 0 {
		s.retire()
	}
	for s.issued-s.retired == uint64(len(s.slots)) {
		s.alarm.await(spinTime, s.slot(s.retired+1).output.done)
		s.retire()
	}
	s.issued++
	*s.slot(s.issued) = slot{output, input}
	s.push(&packet, nil)
	return s.issued, output, nil
}

func (s *Stream) slot(number uint64) *slot { return &s.slots[number&uint64(len(s.slots)-1)] }

func (s *Stream) retire() {
	for s.retired < s.issued && s.slot(s.retired+1).output.done() {
		s.retired++
		s.slot(s.retired).output.release()
		s.slot(s.retired).input.release()
	}
}

func (s *Stream) push(packet *aql.Packet, before func(index uint64)) {
	for s.next >= s.roomUntil {
		size := uint64(len(s.packets))
		if s.roomUntil = s.ring.ReadIndex() + size; s.next >= s.roomUntil {
			s.alarm.await(spinTime, func() bool { return s.ring.ReadIndex()+size-size/8 >= s.next })
		}
	}
	index := s.next
	s.next++
	s.ring.Advance(index, s.next)
	if before != nil {
		before(index)
	}
	packet.Header |= aql.Barrier
	s.packets[index&uint64(len(s.packets)-1)].Publish(packet)
	s.ring.Ring(index, s.next)
}

// pending returns a barrier's signal, or nil if it has finished. If use is set, the caller must release it.
func (s *Stream) pending(number uint64, use bool) (output *signal) {
	s.mu.Lock()
	if number > s.retired && !s.slot(number).output.done() {
		if output = s.slot(number).output; use {
			output.users.Inc()
		}
	}
	s.mu.Unlock()
	return output
}
