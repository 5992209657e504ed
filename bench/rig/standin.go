package rig

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
)

// StandIn starts a rig whose processor is a goroutine that follows the
// kernel's protocol. It tests the host's side, and says nothing of a device.
func StandIn() (*Rig, error) {
	// The clock starts far from the host's, as a GPU's does.
	p := &standIn{memory: new(memory), epoch: time.Now().Add(-time.Hour)}
	return start(p.memory, p, "stand-in for the rig's kernel, in Go")
}

type standIn struct {
	*memory
	epoch time.Time
	taken []aql.Signal // the completions of a round
}

func (p *standIn) close() error { return nil }

func (p *standIn) run(l launch) error {
	const yields = 64 // before it naps
	began := time.Now()
	atomic.StoreInt64(&p.control.skew, int64(began.Sub(p.epoch)-l.hostTime))
	for lastBusy, idle := began, 0; ; idle++ {
		leaving := atomic.LoadUint64(&p.control.stop) != 0 || time.Since(lastBusy) > l.quiet || time.Since(began) > l.lease
		for q := range l.queues {
			published, moved := p.round(q)
			if published {
				lastBusy = time.Now()
			}
			if moved {
				idle = 0
			}
		}
		switch {
		case leaving:
			return nil
		case idle < yields:
			runtime.Gosched()
		default:
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// round completes in the order that is worst for the host: the last packet first.
func (p *standIn) round(q int) (published, moved bool) {
	queue := &p.control.queues[q]
	size, read := atomic.LoadUint64(&queue.size), atomic.LoadUint64(&queue.read)
	p.taken = p.taken[:0]
	for index := read; index < read+min(size, roundPackets); index++ {
		packet := &p.rings[q][index&(size-1)]
		if packet.LoadHeader().Type() == aql.Invalid {
			break
		}
		if published = true; !p.execute(packet, queue) {
			break
		}
		p.taken, *packet = append(p.taken, packet.Completion), vacant
	}
	if len(p.taken) == 0 {
		return published, false
	}
	stamp := int64(time.Since(p.epoch))
	for i, handle := range slices.Backward(p.taken) {
		switch cell := p.cell(handle); {
		case handle&counterBit != 0:
			atomic.AddInt64(&cell.value, -1)
		case handle != 0:
			atomic.StoreInt64(&cell.stamp, stamp)
			atomic.StoreInt64(&cell.value, 0)
		}
		if i > 0 && i == len(p.taken)-1 {
			runtime.Gosched()
		}
	}
	atomic.StoreUint64(&queue.read, read+uint64(len(p.taken)))
	return true, true
}

// execute runs a packet, or reports that it must wait.
func (p *standIn) execute(packet *aql.Packet, queue *descriptor) bool {
	value := func(handle uint64) int64 { return atomic.LoadInt64(&p.cell(aql.Signal(handle)).value) }
	switch args := &packet.Args; packet.Header.Kind() {
	case aql.KernelDispatch:
		atomic.StoreUint64(&p.payload[args[0]%PayloadWords], args[1])
		return true
	case aql.BarrierAnd:
		return !slices.ContainsFunc(args[:aql.BarrierDependencies], func(handle uint64) bool { return value(handle) != 0 })
	case aql.BarrierValue:
		return args[0] == 0 || aql.Condition(args[3]).Holds(value(args[0])&int64(args[2]), int64(args[1]))
	}
	atomic.StoreUint64(&queue.refused, refusedBit|uint64(packet.Header))
	return false
}
