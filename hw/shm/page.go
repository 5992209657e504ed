package shm

import (
	"fmt"
	"structs"
	"sync/atomic"
	"unsafe"
)

// Lanes is how many streams may have pending recordings of one event at once.
// A lane in which a recording failed stays taken.
const Lanes = 1024

// Only the parts of a page that are used take memory.
type pageLayout struct {
	_      structs.HostLayout
	latest atomic.Uint64 // a Point
	_      [120]byte
	lanes  [Lanes]laneLayout
}

const pageSize = int(unsafe.Sizeof(pageLayout{}))

// A Page is this process's view of one event. Its methods are for one goroutine
// at a time, and none but Close may follow Close.
type Page struct {
	file   *file
	shared *pageLayout
	hub    *hub
	handle handle

	announced map[int]Point // by lane, the highest point that was published while pending
}

// Create makes the page of a new event, which has no recording.
func Create(vendor string) (*Page, error) {
	hub, err := join(nil)
	if err != nil {
		return nil, err
	}
	h := handle{
		Magic: magic, Version: version, Vendor: nameOf(vendor),
		Hub: address{Token: hub.token}, Page: address{Token: newToken()},
	}
	file, err := createFile(h.pageName(), pageSize)
	return newPage(h, hub, file, err)
}

// Open maps the page that a handle names. It needs nothing of the exporter but that it exists.
func Open(data []byte, vendor string) (*Page, error) {
	h, err := parseHandle(data)
	if err != nil {
		return nil, err
	}
	if h.Vendor != nameOf(vendor) {
		return nil, fmt.Errorf("%w, %q", ErrVendor, h.Vendor)
	}
	hub, err := join(&h)
	if err != nil {
		return nil, err
	}
	file, err := openFile(h.Process, h.Page.Descriptor, h.pageName(), pageSize)
	return newPage(h, hub, file, err)
}

func newPage(h handle, hub *hub, file *file, err error) (*Page, error) {
	if err != nil {
		hub.leave(1)
		return nil, err
	}
	h.Hub.Descriptor, h.Page.Descriptor = uint32(hub.file.descriptor), uint32(file.descriptor)
	return &Page{file: file, shared: (*pageLayout)(unsafe.Pointer(&file.memory[0])), hub: hub, handle: h}, nil
}

// Handle returns bytes by which Open finds the page through this process, until Withdraw.
func (p *Page) Handle() (_ []byte, err error) {
	h := p.handle
	if h.Process, err = processID(); err != nil {
		return nil, err
	}
	return h.marshal(), nil
}

// Withdraw ends this process's handle. Whoever has the page keeps it.
func (p *Page) Withdraw() { p.file.closeDescriptor() }

// Close unmaps the page. Every lane that was claimed through it must be free or failed.
func (p *Page) Close() {
	if p.shared != nil {
		p.shared = nil
		p.file.close()
		p.hub.hurry()
		p.hub.leave(1)
	}
}

// Latest returns the latest recording, or zero.
func (p *Page) Latest() Point { return Point(p.shared.latest.Load()) }

// Publish makes at the latest recording. It is for the lane's holder.
func (p *Page) Publish(at Point) {
	p.announce(at)
	p.shared.latest.Store(uint64(at))
}

// PublishFirst does so only if there is none, and reports whether it did.
func (p *Page) PublishFirst(at Point) bool {
	p.announce(at)
	return p.shared.latest.CompareAndSwap(0, uint64(at))
}

// Watch has look called once, on another goroutine: at the latest when a lane
// moves, or when it is time to look for a death. Call it before Look, and no
// change is missed. It must not block, and may run after Close.
func (p *Page) Watch(look func()) { p.hub.watch(look) }
