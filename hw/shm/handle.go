package shm

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
)

// HandleSize is the length of a handle, the same as CUDA's and HIP's.
const HandleSize = 64

// version covers the handle, and the layouts of the page and the hub.
const version = 1

var magic = [3]byte{'T', 'M', 'K'}

// A token tells a file from any other that gets its process id and descriptor. It is no secret.
type token [2]uint64

func newToken() token { return token{rand.Uint64(), rand.Uint64()} }

func (t token) String() string { return fmt.Sprintf("%016x%016x", t[0], t[1]) }

// An address finds a file in a process.
type address struct {
	Descriptor uint32
	Token      token
}

type vendorName [12]byte

func nameOf(vendor string) (name vendorName) {
	copy(name[:], vendor)
	return name
}

func (n vendorName) String() string { return string(bytes.TrimRight(n[:], "\x00")) }

// A handle is sent in little-endian order, followed by its CRC-32.
type handle struct {
	Magic     [3]byte
	Version   uint8
	Process   uint32
	Hub, Page address
	Vendor    vendorName
}

func (h handle) marshal() []byte {
	data, _ := binary.Append(make([]byte, 0, HandleSize), binary.LittleEndian, h) // every field has a fixed size
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func parseHandle(data []byte) (h handle, err error) {
	const body = HandleSize - crc32.Size
	switch {
	case len(data) <= len(magic) || !bytes.HasPrefix(data, magic[:]):
		return h, fmt.Errorf("%w: Export did not make it", ErrHandle)
	case data[len(magic)] != version:
		return h, fmt.Errorf("%w: it has version %d, and this library reads %d", ErrHandle, data[len(magic)], version)
	case len(data) != HandleSize:
		return h, fmt.Errorf("%w: it has %d bytes, not %d", ErrHandle, len(data), HandleSize)
	case binary.LittleEndian.Uint32(data[body:]) != crc32.ChecksumIEEE(data[:body]):
		return h, fmt.Errorf("%w: its checksum is wrong", ErrHandle)
	}
	_, err = binary.Decode(data, binary.LittleEndian, &h)
	return h, err
}

// The files' names carry the tokens, so a wrong file is refused before it is opened.
func (h handle) hubName() string { return fmt.Sprintf("tidemark-hub%d-%v", version, h.Hub.Token) }

func (h handle) pageName() string {
	return fmt.Sprintf("tidemark-event%d-%v-%v-%x", version, h.Hub.Token, h.Page.Token, h.Vendor[:])
}
