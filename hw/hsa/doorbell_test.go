package hsa

import "testing"

func TestRingStoresOneWholeWord(t *testing.T) {
	const index = 0x0123456789abcdef
	var registers [3]uint64
	Ring(&registers[1], index)
	if registers != [3]uint64{0, index, 0} {
		t.Errorf("registers are %#x", registers)
	}
}
