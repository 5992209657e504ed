package hsa

import (
	"fmt"
	"structs"
	"sync"

	"github.com/ebitengine/purego"
)

// queueOwners maps the handle of each queue from NewQueue to its queueOwner.
var queueOwners sync.Map

type queueOwner struct {
	gpu     Agent
	onError func(Status)
}

var queueErrorCallback = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(status, queue, _ uintptr) uintptr {
		if owner, ok := queueOwners.Load(queue); ok {
			owner.(queueOwner).onError(Status(status))
		}
		return 0
	})
})

// A Fault is an hsa_amd_event_t: a failure of a whole GPU.
type Fault struct {
	_     structs.HostLayout
	Kind  FaultKind
	Agent Agent
	// Address and Reasons are set in a MemoryFault.
	Address uint64
	Reasons uint32
}

// A FaultKind is an hsa_amd_event_type_t.
type FaultKind uint32

// The kinds that end all work on a GPU.
const (
	MemoryFault FaultKind = iota
	HardwareException
)

func (f Fault) Error() string {
	if f.Kind == MemoryFault {
		return fmt.Sprintf("GPU memory fault at %#x, reason mask %#x", f.Address, f.Reasons)
	}
	return "GPU hardware exception: the GPU was reset"
}

// OnFault adds a handler for the life of the process, at the cost of a callback
// slot. It runs on a thread of ROCr's. Unless some handler reports that it has
// dealt with the fault, ROCr aborts the process.
func (r *Runtime) OnFault(handler func(Fault) (handled bool)) error {
	return call(r.registerEventHandler, purego.NewCallback(func(event *Fault, _ uintptr) uintptr {
		if event.Kind <= HardwareException && handler(*event) {
			return uintptr(Success)
		}
		return uintptr(ErrGeneric)
	}), 0)
}
