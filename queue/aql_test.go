package queue

import (
	"encoding/binary"
	"math"
	"reflect"
	"testing"

	"github.com/tidemark/tidemark/hw/aql"
	"github.com/tidemark/tidemark/pool"
)

// stillRing is a ring that no processor serves.
type stillRing struct {
	t           *testing.T
	packets     []aql.Packet
	read, write uint64
	rung        uint64
}

func (r *stillRing) Packets() []aql.Packet { return r.packets }
func (r *stillRing) ReadIndex() uint64     { return r.read }
func (r *stillRing) WriteIndex() uint64    { return r.write }

func (r *stillRing) Advance(_, end uint64) bool {
	r.write = end
	return true
}

func (r *stillRing) Ring(place, end uint64) {
	for index := place; index != end; index++ {
		if r.packets[index%uint64(len(r.packets))].Header == aql.Invalid {
			r.t.Errorf("the doorbell came before the header of packet %d", index)
		}
	}
	r.rung = end
}

func stillWriter(t *testing.T, start uint64) (*AQLWriter, *stillRing) {
	ring := &stillRing{t: t, packets: make([]aql.Packet, minAQLDepth), read: start, write: start}
	for i := range ring.packets {
		ring.packets[i].Header = aql.Invalid
	}
	writer, err := NewAQLWriter(ring, AQLKinds{}, pool.Host{})
	if err != nil {
		t.Fatal(err)
	}
	writer.count = 99
	return writer, ring
}

type namedSignal struct {
	pool.NativeSignal
	handle uintptr
}

func (s namedSignal) Handle() uintptr { return s.handle }

func userPacket(header uint32, completion uint64) *[64]byte {
	var packet [64]byte
	binary.LittleEndian.PutUint32(packet[0:], header)
	binary.LittleEndian.PutUint64(packet[8:], 7)
	binary.LittleEndian.PutUint64(packet[56:], completion)
	return &packet
}

func TestAQLPackets(t *testing.T) {
	signal := func(handle uintptr) namedSignal { return namedSignal{handle: handle} }
	for name, c := range map[string]struct {
		op   pool.Op
		want []aql.Packet
	}{
		"record": {
			pool.Op{Signal: signal(1), Scope: pool.ScopeSystem},
			[]aql.Packet{{Header: 0x1503, Completion: 1}},
		},
		"device scope": {
			pool.Op{Counted: true, Scope: pool.ScopeDevice},
			[]aql.Packet{{Header: 0xb03, Completion: 99}},
		},
		"waits": {
			pool.Op{Counted: true, Waits: []pool.Dependency{{Signal: signal(2)}, {Signal: signal(3), Count: 4}, {Signal: signal(5)}}},
			[]aql.Packet{
				{Header: 0x20100, Args: [6]uint64{3, AQLCounterStart - 3, math.MaxUint64, 2}},
				{Header: 0x103, Args: [6]uint64{2, 5}, Completion: 99},
			},
		},
		"a timed dispatch on a counting queue": {
			pool.Op{Signal: signal(1), Counted: true, Scope: pool.ScopeSystem, Packet: userPacket(0x30202, 0)},
			[]aql.Packet{{Header: 0x31502, Args: [6]uint64{7}, Completion: 1}, {Header: 0x1503, Completion: 99}},
		},
	} {
		const start = 1<<32 - 1 // the last slot
		writer, ring := stillWriter(t, start)
		place, end, _ := writer.Reserve(c.op)
		c.op.Place = place
		if err := writer.Submit(c.op); err != nil {
			t.Fatal(err)
		}
		var got []aql.Packet
		for index := place; index != end; index++ {
			got = append(got, *writer.slot(index))
		}
		if !reflect.DeepEqual(got, c.want) || ring.rung != end {
			t.Errorf("%s: rang %d of %d, and wrote\n%x, want\n%x", name, ring.rung, end, got, c.want)
		}
	}
}

func TestAQLReservesOnlyFreeSlots(t *testing.T) {
	writer, ring := stillWriter(t, 5)
	reserve := func() (count int) {
		for ; count < 100; count++ {
			if _, _, ok := writer.Reserve(pool.Op{}); !ok {
				break
			}
		}
		return count
	}
	first := reserve()
	ring.read += 3
	if second := reserve(); first != minAQLDepth || second != 3 {
		t.Errorf("reserved %d slots of %d, and %d when 3 had been read", first, minAQLDepth, second)
	}
}

func TestAQLRefusesPacketsThatWouldStopTheQueue(t *testing.T) {
	writer, _ := stillWriter(t, 0)
	for packet, valid := range map[*[64]byte]bool{
		userPacket(0x2, 0): true, userPacket(0x20000, 0): true,
		userPacket(0, 0): false, userPacket(0x1501, 0): false, userPacket(0x6, 0): false, userPacket(0x2, 1): false,
	} {
		if err := writer.CheckPacket(packet); (err == nil) != valid {
			t.Errorf("%x: %v", *packet, err)
		}
	}
}
