package ring

import (
	"iter"
	"sync"

	"go.uber.org/atomic"
)

const chunkSize = 256

// A Node is a value with a fixed index and address.
type Node[T any] struct {
	Value T
	link  atomic.Uint64 // written only by the node's owner, before it enters a free list
	index Index
	home  uint32 // the shard of its taker, who writes it
}

// Index returns the node's index in its slab.
func (n *Node[T]) Index() Index { return n.index }

type chunk[T any] [chunkSize]Node[T]

// A table finds nodes by index. It grows by replacing its slice. Chunk zero
// never exists, so the zero Index needs no test of its own.
type table[T any] struct {
	chunks atomic.Pointer[[]atomic.Pointer[chunk[T]]]
}

func (t *table[T]) at(index Index) *Node[T] {
	chunks := *t.chunks.Load()
	if int(index/chunkSize) < len(chunks) {
		if chunk := chunks[index/chunkSize].Load(); chunk != nil {
			return &chunk[index%chunkSize]
		}
	}
	return nil
}

// A Slab owns nodes. It grows in chunks up to a limit, and gives idle chunks
// back to the collector when trimmed. Get and Put are lock-free unless Get
// finds no idle node.
type Slab[T any] struct {
	table table[T]
	idle  FreeList[T]

	mu       sync.Mutex // held to add or drop chunks
	limit    int
	capacity int
	vacant   int // no chunk before this one is missing
	init     func(*T)
}

// NewSlab returns an empty slab of at most limit nodes. Unless init is nil, it
// prepares each value once, before any use.
func NewSlab[T any](limit int, init func(*T)) *Slab[T] {
	s := &Slab[T]{limit: min(limit, MaxIndex+1-chunkSize), vacant: 1, init: init}
	s.table.chunks.Store(&[]atomic.Pointer[chunk[T]]{{}})
	s.idle = s.NewFreeList()
	return s
}

// NewFreeList returns an empty list for nodes that the caller got from s.
func (s *Slab[T]) NewFreeList() FreeList[T] { return FreeList[T]{table: &s.table, heads: newShards()} }

// At returns the node of an index, or nil for the zero Index. For a node that
// was put back, it may return nil or another node.
func (s *Slab[T]) At(index Index) *Node[T] { return s.table.at(index) }

// Get returns an idle node with its last value, or nil at the limit.
func (s *Slab[T]) Get() *Node[T] {
	if node := s.idle.Get(); node != nil {
		return node
	}
	return s.growAndGet()
}

func (s *Slab[T]) growAndGet() *Node[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		if node := s.idle.Get(); node != nil || !s.grow() {
			return node
		}
	}
}

// Put takes a node back, and returns what [FreeList.Put] does.
func (s *Slab[T]) Put(node *Node[T]) (depth int) { return s.idle.Put(node) }

// Len returns how many nodes are in use and how many are idle.
func (s *Slab[T]) Len() (live, idle int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	idle = min(s.idle.Len(), s.capacity)
	return s.capacity - idle, idle
}

// All visits every node, idle or not.
func (s *Slab[T]) All() iter.Seq[*Node[T]] {
	return func(yield func(*Node[T]) bool) {
		for index := range len(*s.table.chunks.Load()) * chunkSize {
			if node := s.At(Index(index)); node != nil && !yield(node) {
				return
			}
		}
	}
}

// usable is how many nodes of a chunk lie within the limit.
func (s *Slab[T]) usable(number int) int { return min(chunkSize, s.limit-(number-1)*chunkSize) }

func (s *Slab[T]) grow() bool {
	chunks := *s.table.chunks.Load()
	for s.vacant < len(chunks) && chunks[s.vacant].Load() != nil {
		s.vacant++
	}
	number := s.vacant
	if s.usable(number) <= 0 {
		return false
	}
	if number == len(chunks) {
		larger := make([]atomic.Pointer[chunk[T]], 2*number)
		for i := range chunks {
			larger[i].Store(chunks[i].Load())
		}
		s.table.chunks.Store(&larger)
		chunks = larger
	}
	fresh := new(chunk[T])
	for i := range s.usable(number) {
		fresh[i].index = Index(number*chunkSize + i)
		if s.init != nil {
			s.init(&fresh[i].Value)
		}
	}
	chunks[number].Store(fresh)
	s.capacity += s.usable(number)
	s.offer(fresh, number == 1)
	return true
}

// offer lists a new chunk's nodes with a stride, so that those handed out in a
// row share no cache line. The first chunk is dealt to all processors.
func (s *Slab[T]) offer(fresh *chunk[T], deal bool) {
	const stride = 5
	heads := s.idle.heads
	home := heads.home()
	for i := range chunkSize {
		if deal {
			home = i * len(heads) / chunkSize
		}
		if node := &fresh[i*stride%chunkSize]; node.index != 0 {
			s.idle.putAt(home, node)
		}
	}
}

// Trim drops wholly idle chunks for as long as keep nodes stay idle. Pointers
// to dropped nodes stay valid, and those nodes are never handed out again.
func (s *Slab[T]) Trim(keep int) { s.TrimFunc(keep, nil) }

// TrimFunc is Trim, but first passes the value of every idle node to strip, unless that is nil.
// Nobody else gets a node meanwhile, and strip must not use the slab. It returns how many of those nodes stay.
func (s *Slab[T]) TrimFunc(keep int, strip func(*T)) (left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	chunks := *s.table.chunks.Load()
	nodes := s.idle.takeAll()
	idleIn := make([]int, len(chunks))
	for _, node := range nodes {
		if idleIn[node.index/chunkSize]++; strip != nil {
			strip(&node.Value)
		}
	}
	left = len(nodes)
	for number := len(chunks) - 1; number >= 0; number-- {
		if size := idleIn[number]; size > 0 && size == s.usable(number) && left-size >= keep {
			chunks[number].Store(nil)
			left -= size
			s.capacity -= size
			s.vacant = min(s.vacant, number)
		}
	}
	for i, node := range nodes {
		if s.At(node.index) != nil {
			s.idle.putAt(i*len(s.idle.heads)/len(nodes), node)
		}
	}
	return left
}
