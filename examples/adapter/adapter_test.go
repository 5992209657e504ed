package adapter_test

import (
	"testing"

	"example.com/adapter"

	"github.com/tidemark/tidemark/queue/queuetest"
)

func TestConformance(t *testing.T) {
	queuetest.Run(t, queuetest.Target{Open: adapter.Open}, queuetest.Options{})
}
