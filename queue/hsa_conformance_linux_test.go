package queue_test

import (
	"testing"

	"github.com/tidemark/tidemark/pool"
	"github.com/tidemark/tidemark/queue"
	"github.com/tidemark/tidemark/queue/queuetest"
	"github.com/tidemark/tidemark/queue/queuetest/targets"
)

func (t hsaTest) target() queuetest.Target {
	target := targets.HSA(t.Runtime, "hsa:0", t.GPU.Agent, t.variant)
	target.OpenPeer = func(config pool.Config) (*pool.Device, error) {
		adapter, err := queue.Open("cpu", queue.Config{})
		if err != nil {
			return nil, err
		}
		return pool.NewDevice(adapter, config)
	}
	return target
}

func TestHSAConformance(t *testing.T) {
	hsaEach(t, func(t hsaTest) { queuetest.Run(t.T, t.target(), queuetest.Options{}) })
}

func TestHSAConformanceOnBorrowedQueues(t *testing.T) {
	hsaEach(t, func(t hsaTest) { queuetest.Run(t.T, t.target(), queuetest.Options{Borrowed: true}) })
}
