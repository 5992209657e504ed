package ring

// A FreeList is a lock-free set of idle nodes of one slab: a stack for each
// processor, which the others steal from. It never drops a node.
//
// A stack's head is a [Stamp] whose cycle counts removals. A node's link may be
// read after another goroutine took the node; the cycle then fails the swap.
type FreeList[T any] struct {
	table *table[T]
	heads shards
}

// A link holds the node below, and the depth of the stack from this node down.
type link uint64

func (l link) below() Index { return Index(l) }
func (l link) depth() int   { return int(l >> 32) }

// Get removes a node. It returns nil only if the list was empty at some moment during the call.
func (l *FreeList[T]) Get() *Node[T] {
	home := l.heads.home()
	node := l.pop(&l.heads[home])
	if node == nil {
		if node = l.steal(home); node == nil {
			return nil
		}
	}
	node.home = uint32(home)
	return node
}

// steal gives up after two sweeps that find every stack empty with no removal
// between them: a node that moved behind one sweep would show in the other.
func (l *FreeList[T]) steal(home int) *Node[T] {
	for previous := ^uint64(0); ; {
		var removals uint64
		for i := range l.heads {
			head := &l.heads[(home+i)&(len(l.heads)-1)]
			stamp := Stamp(head.Load())
			for ; stamp.Index() != 0; stamp = Stamp(head.Load()) {
				if node := l.pop(head); node != nil {
					return node
				}
			}
			removals += stamp.Cycle()
		}
		if removals == previous {
			return nil
		}
		previous = removals
	}
}

func (l *FreeList[T]) pop(head *shard) *Node[T] {
	for {
		stamp := Stamp(head.Load())
		if stamp.Index() == 0 {
			return nil
		}
		node := l.table.at(stamp.Index())
		if node != nil && head.CompareAndSwap(uint64(stamp), uint64(stamp.Next(link(node.link.Load()).below()))) {
			return node
		}
	}
}

// Put adds a node that the caller owns, where it was last wanted. It returns the
// depth of that stack, by which a caller notices that much has become idle.
func (l *FreeList[T]) Put(node *Node[T]) (depth int) {
	head := &l.heads[int(node.home)&(len(l.heads)-1)]
	for {
		stamp := Stamp(head.Load())
		depth = 1
		if top := l.table.at(stamp.Index()); top != nil {
			depth += link(top.link.Load()).depth()
		}
		// An atomic store costs as much as a swap, and a node often returns to the place it left.
		if below := uint64(depth)<<32 | uint64(stamp.Index()); node.link.Load() != below {
			node.link.Store(below)
		}
		if head.CompareAndSwap(uint64(stamp), uint64(stamp&^MaxIndex|Stamp(node.index))) {
			return depth
		}
	}
}

// putAt is Put on a given stack.
func (l *FreeList[T]) putAt(home int, node *Node[T]) {
	node.home = uint32(home)
	l.Put(node)
}

// Len counts the nodes. It is exact when nobody else uses the list.
func (l *FreeList[T]) Len() int {
	total := 0
	for i := range l.heads {
		if top := l.table.at(Stamp(l.heads[i].Load()).Index()); top != nil {
			total += link(top.link.Load()).depth()
		}
	}
	return total
}

// Removals counts the nodes taken so far, modulo 2^40 for each processor.
func (l *FreeList[T]) Removals() int64 {
	var total uint64
	for i := range l.heads {
		total += Stamp(l.heads[i].Load()).Cycle()
	}
	return int64(total)
}

// takeAll empties the list into a slice.
func (l *FreeList[T]) takeAll() []*Node[T] {
	var nodes []*Node[T]
	for i := range l.heads {
		stamp := Stamp(l.heads[i].Load())
		for !l.heads[i].CompareAndSwap(uint64(stamp), uint64(stamp.Next(0))) {
			stamp = Stamp(l.heads[i].Load())
		}
		for node := l.table.at(stamp.Index()); node != nil; node = l.table.at(link(node.link.Load()).below()) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
