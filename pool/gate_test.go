package pool

import (
	"testing"
	"testing/synctest"
	"time"
)

// No call lies between the two steps, so nothing can stall there. But a stream
// without a device stops open at the guard, and the gate shows what came before.
func TestAGateIsNotOpenedBeforeItsGuardIsEntered(t *testing.T) {
	g := &gate{stream: &Stream{}}
	defer func() {
		if recover() == nil {
			t.Error("open did not stop at the guard")
		} else if g.opened.Load() {
			t.Error("a close could find the gate opened, and shut the guard before the driver knows")
		}
	}()
	g.open()
}

func TestCloseWaitsUntilTheDriverKnowsOfAnOpenedGate(t *testing.T) {
	scripted(t, func(t *testing.T, sc *script) {
		d := sc.open(Config{})
		s, _ := sc.stream(d)
		g, returned := must(s.Hold()), make(chan struct{})
		sc.during("Open", func() error {
			time.Sleep(lostPatience / 2)
			close(returned)
			return nil
		})
		go g.Open()
		synctest.Wait()
		d.Fail(nil)
		_ = d.Close()
		select {
		case <-returned:
		default:
			t.Error("the gate's signal was destroyed under the driver's call")
			<-returned
		}
	})
}
