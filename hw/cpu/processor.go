package cpu

import (
	"fmt"
	"runtime"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
)

// How often the processor lets others run before it sleeps.
const (
	idleYields = 32
	// barrierYields outlasts a kernel of 20 µs. The queue that ends a sleep pays several µs for it, with work waiting.
	barrierYields = 256
)

func (q *Queue) serve() {
	var running *aql.Packet
	var completion *Signal
	defer func() {
		if running == nil {
			q.packets, q.calls = nil, nil // marks keep a closed queue reachable
			close(q.exited)
			return
		}
		// A call ended the goroutine, as t.Fatal does. A panic ends the program all the same.
		if cause := recover(); cause != nil {
			panic(cause)
		}
		q.complete(running, completion)
		go q.serve()
	}()
	for {
		slot := q.readIndex.Load() & uint64(len(q.packets)-1)
		packet := &q.packets[slot]
		header, ok := q.fetch(packet)
		if !ok {
			return
		}
		var err error
		if completion, err = q.signal(uint64(packet.Completion)); completion != nil && completion.timed {
			completion.start = time.Since(q.agent.epoch)
		}
		if err == nil {
			running = packet
			err = q.execute(header, packet, slot)
			running = nil
		}
		if err != nil {
			q.handlers.Fault(fmt.Errorf("cpu: packet %d: %w", q.readIndex.Load(), err))
			q.idleUntilStopped()
		}
		if q.stopping.Load() {
			return
		}
		q.complete(packet, completion)
	}
}

func (q *Queue) idleUntilStopped() {
	for !q.stopping.Load() {
		<-q.bell
	}
}

// fetch waits for a packet to be published. It returns false if the queue is stopped.
func (q *Queue) fetch(packet *aql.Packet) (aql.Header, bool) {
	for idle := 0; !q.stopping.Load(); idle++ {
		if header := packet.LoadHeader(); header.Type() != aql.Invalid {
			return header, true
		}
		if idle < idleYields {
			runtime.Gosched()
			continue
		}
		q.asleep.Store(true)
		if packet.LoadHeader().Type() == aql.Invalid {
			<-q.bell
		}
		q.asleep.Store(false)
	}
	return 0, false
}

func (q *Queue) execute(header aql.Header, packet *aql.Packet, slot uint64) error {
	switch header.Kind() {
	case aql.BarrierAnd:
		for _, handle := range packet.Args[:aql.BarrierDependencies] {
			if handle == 0 {
				continue
			}
			if err := q.await(handle, -1, aql.Equal, 0); err != nil {
				return err
			}
		}
		return nil
	case aql.BarrierValue:
		return q.await(packet.Args[0], int64(packet.Args[2]), aql.Condition(packet.Args[3]), int64(packet.Args[1]))
	case aql.AgentDispatch:
		if call := q.calls[slot]; call != nil {
			q.calls[slot] = nil
			q.handlers.Run(call)
			return nil
		}
	}
	return fmt.Errorf("cannot run header %#x", uint32(header))
}

func (q *Queue) signal(handle uint64) (*Signal, error) {
	if handle == 0 {
		return nil, nil
	}
	if s := q.agent.find(aql.Signal(handle)); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("no signal has the handle %#x", handle)
}

// await returns when a signal meets the condition, or the queue is stopped.
func (q *Queue) await(handle uint64, mask int64, condition aql.Condition, value int64) error {
	s, err := q.signal(handle)
	if s == nil {
		return err
	}
	met := func() bool { return condition.Holds(s.Value()&mask, value) || q.stopping.Load() }
	for range barrierYields {
		if met() {
			return nil
		}
		runtime.Gosched()
	}
	s.watch(q)
	defer s.unwatch(q)
	for !met() {
		<-q.bell
	}
	return nil
}

func (q *Queue) complete(packet *aql.Packet, completion *Signal) {
	packet.Header = aql.Invalid // published by the read index
	q.readIndex.Inc()
	if completion != nil {
		if completion.timed {
			completion.end = time.Since(q.agent.epoch)
		}
		completion.value.Dec()
		completion.notify()
	}
	q.handlers.Interrupt()
}
