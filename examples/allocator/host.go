package main

import (
	"context"

	"github.com/tidemark/tidemark/examples/internal/contest"
	"github.com/tidemark/tidemark/pool"
)

// hostMemory serves every device: its kernel is a call on the host.
type hostMemory []uint64

func openHostMemory(_ *pool.Device, blocks int) (memory, error) { return make(hostMemory, blocks), nil }

func (m hostMemory) bump(s *pool.Stream, blocks [blocksPerLaunch]Block) error {
	return s.Call(func() {
		for _, block := range blocks {
			m[block]++
		}
	})
}

func (m hostMemory) sum() (sum uint64, err error) {
	for _, count := range m {
		sum += count
	}
	return sum, nil
}

func (hostMemory) rivals(context.Context, *job) ([]contest.Side, error) { return nil, nil }
func (hostMemory) close() error                                         { return nil }
