package control

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/hsa"
)

// A rig is one queue on a GPU that hangs, so that a test decides what the processor sees when.
type rig struct {
	*StandIn
	t     *testing.T
	queue *hsa.Queue
}

func newRig(t *testing.T) rig {
	s, err := Load()
	if err != nil {
		t.Fatal(err)
	}
	queue, err := s.Runtime.NewQueue(s.GPU.Agent, 64, func(status hsa.Status) { t.Error(status) })
	if err != nil {
		t.Fatal(err)
	}
	s.Hang()
	return rig{s, t, queue}
}

func (r rig) signal(value int64) *hsa.Signal {
	signal, err := r.Runtime.NewSignal(value, true)
	if err != nil {
		r.t.Fatal(err)
	}
	return signal
}

// submit returns once the processor has read the packet.
func (r rig) submit(packet aql.Packet) {
	r.Submit(r.queue.Handle(), packet)
	r.Hang()
}

func (r rig) await(signal *hsa.Signal) {
	r.Resume()
	limit := hsa.Limit{Signal: signal, Below: 1}
	for signal.Load() != 0 {
		r.Runtime.WaitEither(limit, limit)
	}
}

func marker(header aql.Header, completion *hsa.Signal) aql.Packet {
	return aql.Packet{Header: aql.BarrierAnd | header, Completion: aql.Signal(completion.Handle())}
}

func waitFor(signal *hsa.Signal) aql.Packet {
	return aql.Packet{Header: aql.BarrierAnd, Args: [6]uint64{uint64(signal.Handle())}}
}

var misuses = map[string]func(rig){
	"malformed packet type": func(r rig) { r.submit(aql.Packet{Header: aql.AgentDispatch}) },
	"malformed header":      func(r rig) { r.submit(aql.Packet{Header: aql.BarrierAnd | 3<<aql.ReleaseShift}) },
	"malformed barrier-AND": func(r rig) { r.submit(aql.Packet{Header: aql.BarrierAnd, Extra: 1}) },
	"malformed dispatch":    func(r rig) { r.submit(aql.Packet{Header: aql.KernelDispatch}) },
	"malformed signal":      func(r rig) { r.submit(aql.Packet{Header: aql.BarrierAnd, Completion: 1}) },
	"ISA that lacks it":     func(r rig) { r.submit(aql.Packet{Header: aql.BarrierValue}) },
	"ahead of the write index": func(r rig) {
		r.queue.Packets()[0].Publish(&aql.Packet{Header: aql.BarrierAnd})
		r.Runtime.Store(r.queue.Doorbell, 0)
		r.Hang()
	},
	"ahead of its header": func(r rig) {
		r.queue.Advance(0, 1)
		r.Runtime.Store(r.queue.Doorbell, 0)
		r.Hang()
	},
	"changed after its header": func(r rig) {
		r.submit(aql.Packet{Header: aql.BarrierAnd})
		r.queue.Packets()[0].Args[0] = uint64(r.signal(0).Handle())
	},
	"armed again": func(r rig) {
		signal, gate := r.signal(1), r.signal(1)
		r.submit(marker(0, signal))
		r.submit(waitFor(gate))
		r.submit(waitFor(signal))
		r.await(signal)
		signal.Store(1)
		gate.Store(0)
	},
	"signal that does not exist": func(r rig) {
		signal := r.signal(1)
		r.submit(waitFor(signal))
		_ = r.Runtime.DestroySignal(signal)
	},
}

func needStandIn(t *testing.T) {
	if os.Getenv("TIDEMARK_DEVICE") != "hsa:0" {
		t.Skip(ErrAbsent)
	}
}

func TestMisuseEndsTheRun(t *testing.T) {
	needStandIn(t)
	if name := os.Getenv("TIDEMARK_TEST_MISUSE"); name != "" {
		r := newRig(t)
		last := r.signal(1)
		misuses[name](r)
		r.submit(marker(aql.Barrier, last))
		r.await(last)
		return
	}
	for name := range misuses {
		t.Run(name, func(t *testing.T) {
			child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestMisuseEndsTheRun$", "-test.timeout=30s")
			child.Env = append(os.Environ(), "TIDEMARK_TEST_MISUSE="+name, "TIDEMARK_AMD_ISA=gfx908", "TIDEMARK_AMD_DOORBELL=")
			output, err := child.CombinedOutput()
			var exit *exec.ExitError
			if !errors.As(err, &exit) || exit.ExitCode() != 70 || !strings.Contains(string(output), name) {
				t.Errorf("got %v:\n%s", err, output)
			}
		})
	}
}

func TestOnlyTheBarrierBitWaitsForKernels(t *testing.T) {
	needStandIn(t)
	r := newRig(t)
	work := &Work{Until: new(uint64), Target: new(uint64), Value: 7}
	loose, ordered := r.signal(1), r.signal(1)
	r.submit(r.Dispatch(work))
	r.submit(marker(0, loose))
	r.submit(marker(aql.Barrier, ordered))
	r.await(loose)
	time.Sleep(10 * time.Millisecond)
	if ordered.Load() != 1 {
		t.Error("a packet with the barrier bit overtook a kernel")
	}
	*work.Until = 1
	r.await(ordered)
	if *work.Target != 7 {
		t.Errorf("the kernel stored %d", *work.Target)
	}
}

func TestLowerDoorbellLosesNoPacket(t *testing.T) {
	needStandIn(t)
	r := newRig(t)
	signal := r.signal(2)
	packet := marker(aql.Barrier, signal)
	r.queue.Advance(0, 2)
	r.queue.Packets()[0].Publish(&packet)
	r.queue.Packets()[1].Publish(&packet)
	r.Runtime.Store(r.queue.Doorbell, 1)
	r.Runtime.Store(r.queue.Doorbell, 0)
	r.await(signal)
}
