package main

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tidemark/tidemark/examples/internal/gpu"
	"github.com/tidemark/tidemark/examples/internal/gpu/gputest"
	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/hw/cuda/kernels"
	"github.com/tidemark/tidemark/pool"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnCPU(t *testing.T) {
	j := job{workers: 8, launches: 500, rounds: 2}
	check(t, j.run(t.Context(), io.Discard, gputest.Open(t, "cpu"), openHostMemory))
}

func TestBesideDriverEventsOnAStandIn(t *testing.T) {
	loadKernel = func(g *gpu.GPU) (kernel, error) {
		set, err := kernels.Load(g.Context)
		check(t, err)
		g.Defer(set.Close)
		return func(s cuda.Stream, blocks [blocksPerLaunch]uint64) (err error) {
			for _, block := range blocks {
				err = errors.Join(err, set.Accumulate(s, 0, cuda.DevicePtr(block), cuda.DevicePtr(block), 1))
			}
			return err
		}, nil
	}
	var out strings.Builder
	j := job{workers: 3, launches: 150, rounds: 1}
	check(t, j.run(t.Context(), &out, gputest.Open(t, "cuda"), openGPUMemory))
	if ratios := strings.Count(out.String(), "x as long"); ratios != 3 {
		t.Errorf("%d ratios in:\n%s", ratios, &out)
	}
}

func TestABlockReachesAnotherStreamOnlyAfterItsWork(t *testing.T) {
	s, err := gputest.Open(t, "cpu").NewStream()
	check(t, err)
	heap := NewHeap(2)
	owner, other := NewAllocator(heap, s.LazyMark), NewAllocator(heap, func() pool.Mark { return pool.Mark{} })
	seenElsewhere := func(block Block) bool {
		blocks := make([]Block, 1)
		for range 4 * maxHeld {
			check(t, owner.Alloc(t.Context(), nil))
			check(t, other.Alloc(t.Context(), blocks))
			if other.Free(blocks[0]); slices.Contains(blocks, block) {
				return true
			}
		}
		return false
	}

	gate, err := s.Hold()
	check(t, err)
	held := make([]Block, maxHeld)
	check(t, owner.Alloc(t.Context(), held))
	check(t, s.Call(func() {}))
	for _, block := range held {
		owner.Free(block)
	}
	if seenElsewhere(held[0]) {
		t.Error("another stream got a block whose work stands behind a gate")
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := owner.Alloc(cancelled, make([]Block, 1)); !errors.Is(err, context.Canceled) {
		t.Errorf("a stream that holds its most got another block: %v", err)
	}
	gate.Open()
	if check(t, owner.Drain(t.Context())); !seenElsewhere(held[0]) {
		t.Error("a finished block never reached another stream")
	}
}

func TestALostCountIsAnError(t *testing.T) {
	j := job{workers: 1, launches: 1, memory: hostMemory{blocksPerLaunch - 1}}
	if j.check() == nil {
		t.Error("the check passed")
	}
}
