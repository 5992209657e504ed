package shm

import (
	"fmt"
	"structs"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// MaxPages is how many pages a process may have open. Each is a mapping, of
// which Linux allows 65,530 by default, and the Go runtime needs its share.
const MaxPages = 16384

// probePeriod is how long it is remembered that a member lives.
const probePeriod = 10 * time.Millisecond

type hubLayout struct {
	_       structs.HostLayout
	members atomic.Uint64 // the last member number given out
	bell    atomic.Uint32 // a count of rings shifted left by one, with the sleeping bit below
	_       uint32
}

const (
	hubSize     = int(unsafe.Sizeof(hubLayout{}))
	sleepingBit = 1
	maxMember   = 1<<62 - 1 // a member's number is the offset of its lock
)

// A hub is this process's view of one hub file.
type hub struct {
	file   *file
	shared *hubLayout
	token  token
	member uint64 // this process holds the lock on that byte of the file
	users  int    // under registry.mu: pages, and the watcher

	mu       sync.Mutex
	watches  []func()
	watching bool
	alive    map[uint64]bool
	probed   time.Time
}

var registry struct {
	mu    sync.Mutex
	hubs  map[token]*hub
	home  *hub // of the pages that this process creates
	pages int
}

// join returns the hub for one more page: the one that h names, or the home hub if h is nil.
func join(h *handle) (*hub, error) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	if registry.pages >= MaxPages {
		return nil, fmt.Errorf("%w: %d interprocess events are open in this process", ErrLimit, MaxPages)
	}
	found := registry.home
	if h != nil {
		found = registry.hubs[h.Hub.Token]
	}
	if found == nil {
		var err error
		if found, err = newHub(h); err != nil {
			return nil, err
		}
		if registry.hubs == nil {
			registry.hubs = map[token]*hub{}
		}
		if registry.hubs[found.token] = found; h == nil {
			registry.home = found
		}
	}
	found.users++
	registry.pages++
	return found, nil
}

func newHub(from *handle) (*hub, error) {
	h := &hub{alive: map[uint64]bool{}}
	var err error
	if from == nil {
		h.token = newToken()
		h.file, err = createFile(handle{Hub: address{Token: h.token}}.hubName(), hubSize)
	} else {
		h.token = from.Hub.Token
		h.file, err = openFile(from.Process, from.Hub.Descriptor, from.hubName(), hubSize)
	}
	if err != nil {
		return nil, err
	}
	h.shared = (*hubLayout)(unsafe.Pointer(&h.file.memory[0]))
	h.member = max(h.shared.members.Add(1)&maxMember, 1)
	if err := h.file.lock(h.member); err != nil {
		h.file.close()
		return nil, err
	}
	return h, nil
}

// leave drops one user, which had that many pages.
func (h *hub) leave(pages int) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	registry.pages -= pages
	if h.users--; h.users > 0 {
		return
	}
	if delete(registry.hubs, h.token); registry.home == h {
		registry.home = nil
	}
	h.file.close()
}

// lives reports whether a member still has the hub open. It may say so for probePeriod too long.
func (h *hub) lives(member uint64) bool {
	if member == h.member {
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.probed) > probePeriod {
		clear(h.alive)
		h.probed = time.Now()
	}
	alive, known := h.alive[member]
	if !known {
		alive = h.file.locked(member & maxMember)
		h.alive[member] = alive
	}
	return alive
}
