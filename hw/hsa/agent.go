package hsa

import (
	"bytes"
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/tidemark/tidemark/hw/ffi"
)

// An Agent is an hsa_agent_t: a CPU or a GPU.
type Agent uintptr

// AgentInfo describes an agent.
type AgentInfo struct {
	Agent   Agent
	GPU     bool
	Name    string // of a GPU, its ISA, such as "gfx90a"
	Product string
	// The rest is set for GPUs.
	MinQueueSize, MaxQueueSize int
	ClockRate                  uint64 // stamp ticks in a second, or zero if this ROCr does not tell
}

// Attributes of agents and of the system.
const (
	agentName         = 0
	agentMinQueueSize = 13
	agentMaxQueueSize = 14
	agentDevice       = 17
	agentProduct      = 0xa009
	agentClockRate    = 0xa016

	systemClock     = 2
	systemClockRate = 3

	deviceGPU = 1
	nameSize  = 64
)

// visit collects the agents of one hsa_iterate_agents at a time, so that one
// callback slot, which is never freed, serves them all.
var visit struct {
	sync.Mutex
	agents []Agent
}

var visitAgent = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(agent Agent, _ uintptr) uintptr {
		visit.agents = append(visit.agents, agent)
		return uintptr(Success)
	})
})

// Agents lists the agents in ROCr's order.
func (r *Runtime) Agents() ([]AgentInfo, error) {
	visit.Lock()
	defer visit.Unlock()
	visit.agents = nil
	if err := call(r.iterateAgents, visitAgent(), 0); err != nil {
		return nil, err
	}
	infos := make([]AgentInfo, len(visit.agents))
	for i, agent := range visit.agents {
		var err error
		if infos[i], err = r.describe(agent); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

// GPUs lists the agents that are GPUs.
func (r *Runtime) GPUs() ([]AgentInfo, error) {
	agents, err := r.Agents()
	return slices.DeleteFunc(agents, func(agent AgentInfo) bool { return !agent.GPU }), err
}

func (r *Runtime) describe(agent Agent) (info AgentInfo, err error) {
	number := func(attribute uintptr) (value uint64) {
		if err == nil {
			value, err = get(r.agentInfo, uintptr(agent), attribute)
		}
		return value
	}
	name := func(attribute uintptr) string {
		frame := ffi.NewFrame()
		defer frame.Free()
		clear(frame.Words[:])
		if err == nil {
			err = check(r.agentInfo, frame.Call(r.agentInfo, uintptr(agent), attribute, frame.Address(0)))
		}
		text, _, _ := bytes.Cut((*[nameSize]byte)(unsafe.Pointer(&frame.Words))[:], []byte{0})
		return string(text)
	}
	info = AgentInfo{Agent: agent, GPU: number(agentDevice) == deviceGPU, Name: name(agentName), Product: name(agentProduct)}
	if info.GPU {
		info.MinQueueSize, info.MaxQueueSize = int(number(agentMinQueueSize)), int(number(agentMaxQueueSize))
	}
	if info.GPU && err == nil {
		if info.ClockRate = number(agentClockRate); errors.Is(err, ErrInvalidArgument) {
			err = nil
		}
	}
	return info, err
}

// SystemClock reads HSA's system clock.
func (r *Runtime) SystemClock() (uint64, error) { return get(r.systemInfo, systemClock) }

// SystemClockRate is the system clock's ticks in a second.
func (r *Runtime) SystemClockRate() (uint64, error) { return get(r.systemInfo, systemClockRate) }

// SystemTick converts a GPU's stamp to the system clock. It takes a lock and may enter the kernel.
func (r *Runtime) SystemTick(gpu Agent, stamp uint64) (uint64, error) {
	return get(r.convertTick, uintptr(gpu), uintptr(stamp))
}
