package ring_test

import (
	"fmt"

	"github.com/tidemark/tidemark/ring"
)

func ExampleSlab() {
	slab := ring.NewSlab[string](1, nil)
	node := slab.Get()
	node.Value = "kept"
	fmt.Println(slab.At(node.Index()).Value, slab.Get() == nil)
	slab.Put(node)
	fmt.Println(slab.Len())
	// Output:
	// kept true
	// 0 1
}

func ExampleFreeList() {
	slab := ring.NewSlab[int](8, nil)
	warm := slab.NewFreeList()
	node := slab.Get()
	warm.Put(node)
	fmt.Println(warm.Len(), warm.Get() == node, warm.Get() == nil)
	// Output: 1 true true
}

func ExampleWindow() {
	window := ring.NewWindow(4)
	window.Put(1, 7)
	fmt.Println(window.Get(1), window.Get(5), window.Vacant(5)) // 5 has the slot of 1, a cycle later
	window.Drain(1, func(seq uint64, index ring.Index) { fmt.Println("retired", seq, index) })
	fmt.Println(window.Vacant(5))
	// Output:
	// 7 0 false
	// retired 1 7
	// true
}

func ExampleStamp() {
	stamp := ring.NewStamp(3, 9)
	again := stamp.Next(9)
	fmt.Println(again.Cycle(), again.Index(), again == stamp)
	// Output: 4 9 false
}

func ExampleCounter() {
	counter := ring.NewCounter()
	counter.Inc()
	fmt.Println(counter.Load())
	// Output: 1
}

func ExampleNode() {
	slab := ring.NewSlab(1, func(greeting *string) { *greeting = "prepared" })
	fmt.Println(slab.Get().Value)
	// Output: prepared
}

func ExampleIndex() {
	slab := ring.NewSlab[int](1, nil)
	node := slab.Get()
	fmt.Println(slab.At(node.Index()) == node, slab.At(ring.Index(0)) == nil)
	// Output: true true
}
