package ring

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"go.uber.org/atomic"
)

// nearWrap returns a slab whose stacks are a few removals short of the wrap of their cycles.
func nearWrap[T any](limit int) *Slab[T] {
	s := NewSlab[T](limit, nil)
	for i := range s.idle.heads {
		s.idle.heads[i].Store(uint64(NewStamp(1<<cycleBits-3, 0)))
	}
	return s
}

func drain[T any](s *Slab[T]) (nodes []*Node[T]) {
	for node := s.Get(); node != nil; node = s.Get() {
		nodes = append(nodes, node)
	}
	return nodes
}

func TestSlabHandsOutEachNodeOnceUpToItsLimit(t *testing.T) {
	for _, limit := range []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 5*chunkSize + 7} {
		s := nearWrap[int](limit)
		seen := map[Index]bool{}
		for _, node := range drain(s) {
			if seen[node.Index()] || node.Index() == 0 || s.At(node.Index()) != node {
				t.Fatalf("limit %d: node %d is repeated or misplaced", limit, node.Index())
			}
			seen[node.Index()] = true
		}
		if live, idle := s.Len(); len(seen) != limit || live != limit || idle != 0 {
			t.Errorf("limit %d: got %d nodes, Len() = %d, %d", limit, len(seen), live, idle)
		}
	}
}

func TestTrimKeepsLiveNodesAndTheReserve(t *testing.T) {
	const limit = 8 * chunkSize
	s := nearWrap[int](limit)
	var survivor *Node[int]
	for _, node := range drain(s) {
		if node.Index() == limit+chunkSize-1 {
			survivor = node
			continue
		}
		s.Put(node)
	}
	dropped := s.At(6 * chunkSize)
	s.Trim(chunkSize)
	if live, idle := s.Len(); live != 1 || idle != 2*chunkSize-1 || s.At(survivor.Index()) != survivor {
		t.Fatalf("after Trim: %d live and %d idle nodes", live, idle)
	}
	again := drain(s)
	for _, node := range again {
		if node == dropped || node == survivor {
			t.Fatalf("node %d came back", node.Index())
		}
	}
	if len(again) != limit-1 {
		t.Errorf("the slab grew back to %d nodes, want %d", len(again), limit-1)
	}
}

// A goroutine that stalls inside a removal must fail its swap, though the same node is on top again.
func TestRemovalChangesTheCycle(t *testing.T) {
	s := nearWrap[int](3)
	list := s.NewFreeList()
	head := &list.heads[0]
	head.Store(uint64(NewStamp(1<<cycleBits-1, 0)))
	for _, node := range drain(s) {
		list.putAt(0, node)
	}
	for name, churn := range map[string]func(){
		"pop":     func() { list.putAt(0, list.pop(head)) },
		"takeAll": func() { list.putAt(0, list.takeAll()[0]) },
	} {
		stalled := Stamp(head.Load())
		churn()
		if now := Stamp(head.Load()); now.Index() != stalled.Index() || now == stalled {
			t.Errorf("%s: head went from %#x to %#x", name, stalled, now)
		}
	}
}

func TestNoNodeHasTwoOwners(t *testing.T) {
	const workers, rounds, limit = 8, 300, 3 * chunkSize
	s := nearWrap[atomic.Int32](limit)
	var group sync.WaitGroup
	for worker := range workers {
		group.Go(func() {
			held := make([]*Node[atomic.Int32], 0, limit/workers)
			for round := range rounds {
				for range 1 + round%cap(held) {
					node := s.Get()
					if node == nil || node.Value.Inc() != 1 {
						t.Errorf("got %v below the limit: missing or already owned", node)
						return
					}
					held = append(held, node)
				}
				for _, node := range held {
					node.Value.Dec()
					s.Put(node)
				}
				if held = held[:0]; worker == 0 {
					s.Trim(0)
				}
			}
		})
	}
	group.Wait()
	if live, _ := s.Len(); live != 0 || len(drain(s)) != limit {
		t.Errorf("%d nodes were lost", live)
	}
}

// A free list is a set: Get removes any member, and finds none only in an empty set.
func TestFreeListIsLinearizable(t *testing.T) {
	type call struct{ put Index }
	model := porcupine.Model{
		Init: func() any { return uint64(0b111) },
		Step: func(state, input, output any) (bool, any) {
			set := state.(uint64)
			if put := input.(call).put; put != 0 {
				return true, set | 1<<(put%chunkSize)
			}
			got := output.(Index)
			if got == 0 {
				return set == 0, set
			}
			member := uint64(1) << (got % chunkSize)
			return set&member != 0, set &^ member
		},
	}
	for range 50 {
		s := nearWrap[int](3)
		list := s.NewFreeList()
		for i, node := range drain(s) {
			list.putAt(i%len(list.heads), node)
		}
		history := record(5, func(log func(input any, run func() any)) {
			for range 20 {
				var node *Node[int]
				log(call{}, func() any {
					if node = list.Get(); node == nil {
						return Index(0)
					}
					return node.Index()
				})
				if runtime.Gosched(); node != nil {
					log(call{node.Index()}, func() any { return list.Put(node) })
				}
			}
		})
		requireLinearizable(t, model, history)
	}
}

// record runs clients at once, and returns the calls that they logged.
func record(clients int, client func(log func(input any, run func() any))) (history []porcupine.Operation) {
	var clock atomic.Int64
	var mu sync.Mutex
	var group sync.WaitGroup
	for id := range clients {
		group.Go(func() {
			client(func(input any, run func() any) {
				op := porcupine.Operation{ClientId: id, Input: input, Call: clock.Inc()}
				op.Output = run()
				op.Return = clock.Inc()
				mu.Lock()
				defer mu.Unlock()
				history = append(history, op)
			})
		})
	}
	group.Wait()
	return history
}

func requireLinearizable(t *testing.T, model porcupine.Model, history []porcupine.Operation) {
	t.Helper()
	if result := porcupine.CheckOperationsTimeout(model, history, time.Minute); result != porcupine.Ok {
		t.Fatalf("%s: %+v", result, history)
	}
}

func TestCounterAddsUp(t *testing.T) {
	counter := NewCounter()
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 1000 {
				counter.Inc()
			}
		})
	}
	group.Wait()
	if got := counter.Load(); got != 8000 {
		t.Errorf("Load() = %d, want 8000", got)
	}
}
