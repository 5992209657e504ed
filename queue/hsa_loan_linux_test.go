package queue_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/hw/ffi"
	"github.com/tidemark/tidemark/hw/hsa"
	"github.com/tidemark/tidemark/hw/standin/amd/control"
	"github.com/tidemark/tidemark/pool"
)

func (hsaTest) carrying(packet aql.Packet) func(pool.Loan) error {
	return func(loan pool.Loan) error {
		*loan.Packet = control.Bytes(packet)
		return nil
	}
}

func TestHSACarriedDispatchIsItsOwnMarker(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		s, earlier := t.stream(t.open()), t.heldKernel()
		t.Submit(s.Native(), t.Dispatch(&earlier.work))
		carried := t.heldKernel()
		carried.letGo()
		m, err := s.Carry(t.carrying(t.Dispatch(&carried.work)), 0)
		t.check(err)
		if t.mark(s) != m || hsaPacketsOf(s) != 2 {
			t.Errorf("two kernels and their marks took %d packets", hsaPacketsOf(s))
		}
		if t.wantPending("a dispatch behind a running kernel", m); carried.ran() {
			t.Error("the dispatch overtook earlier work")
		}
		earlier.letGo()
		if t.check(m.Wait(t.ctx)); !earlier.ran() || !carried.ran() {
			t.Error("the mark is done before the kernels")
		}
	})
}

func TestHSACarriedDispatchWaitsForMarks(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		d := t.open()
		var (
			kernels []*hsaKernel
			marks   []pool.Mark
		)
		for range pool.MaxWaits + 2 {
			kernel := t.heldKernel()
			m, err := t.stream(d).Carry(t.carrying(t.Dispatch(&kernel.work)), 0)
			t.check(err)
			kernels, marks = append(kernels, kernel), append(marks, m)
		}
		last := t.heldKernel()
		last.letGo()
		m, err := t.stream(d).Carry(t.carrying(t.Dispatch(&last.work)), 0, marks...)
		t.check(err)
		for _, kernel := range kernels {
			if t.wantPending("a dispatch with a wait left", m); last.ran() {
				t.Fatal("the dispatch ran before its waits were met")
			}
			kernel.letGo()
		}
		if t.check(m.Wait(t.ctx)); !last.ran() {
			t.Error("the mark is done before the kernel")
		}
	})
}

func TestHSAOffloadedCopyKeepsStreamOrder(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		d := t.open()
		s, other := t.stream(d), t.stream(d)
		from, to := make([]byte, 1<<16), make([]byte, 1<<16)
		for round := range byte(8) {
			earlier, awaited := t.heldKernel(), t.heldKernel()
			t.Submit(s.Native(), t.Dispatch(&earlier.work))
			t.Submit(other.Native(), t.Dispatch(&awaited.work))
			misalign := round % 2 // ROCr has a kernel for each case
			copied, err := s.Offload(func(loan pool.Loan) error {
				return t.Copy(to[misalign:], from[:len(from)-1], loan.Waits, loan.Signal)
			}, 0, t.mark(other))
			t.check(err)
			first, second := earlier, awaited
			if round&2 != 0 {
				first, second = second, first
			}
			first.letGo()
			t.wantPending("a copy with a wait left", copied)
			copy(from, bytes.Repeat([]byte{round + 1}, len(from)))
			second.letGo()
			if t.check(copied.Wait(t.ctx)); !bytes.Equal(to[misalign:][:len(from)-1], from[:len(from)-1]) {
				t.Fatal("the copy ran too early, or its mark is done too early")
			}
		}
	})
}

func TestHSARefusedLoanLeavesTheStreamUsable(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		s, refusal := t.stream(t.open()), errors.New("no work")
		refuse := func(pool.Loan) error { return refusal }
		_, err := s.Carry(refuse, 0)
		t.want("Carry", err, refusal)
		_, err = s.Offload(refuse, 0)
		t.want("Offload", err, refusal)
		t.check(s.Sync(t.ctx))
	})
}

func TestHSAFailedCopyFailsItsMark(t *testing.T) {
	hsaEach(t, func(t hsaTest) {
		var signal *hsa.Signal
		copied, err := t.stream(t.open()).Offload(func(loan pool.Loan) error {
			signal = ffi.Pointer[hsa.Signal](loan.Signal)
			signal.Store(-1)
			return nil
		}, 0)
		t.check(err)
		t.want("the copy's mark", copied.Wait(t.ctx), pool.ErrDeviceLost)
		signal.Store(0) // lets the queue drain
	})
}

func TestHSAOffloadThatPanicsFailsTheDevice(outer *testing.T) {
	t := newHSATest(outer, "default")
	s := t.stream(t.open())
	func() {
		defer func() { _ = recover() }()
		_, _ = s.Offload(func(pool.Loan) error { panic("in work") }, 0)
	}()
	t.want("Sync", s.Sync(t.ctx), pool.ErrDeviceLost)
}

func TestHSAOffloadLetsNoKernelBetweenItsMarkerAndGate(outer *testing.T) {
	t := newHSATest(outer, "default")
	lock, kernel := new(stepLock), t.heldKernel()
	s := t.stream(t.open(), pool.WithLock(lock))
	defer kernel.letGo()
	lock.step = func() bool { t.Submit(s.Native(), t.Dispatch(&kernel.work)); return true }
	from, to := []byte{1, 1, 1, 1}, make([]byte, 4)
	copied, err := s.Offload(func(loan pool.Loan) error { return t.Copy(to, from, loan.Waits, loan.Signal) }, 0)
	t.check(err, copied.Wait(t.ctx)) // the kernel, which is held, lies after the mark
}
