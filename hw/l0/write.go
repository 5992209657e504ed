package l0

import "github.com/tidemark/tidemark/hw/ffi"

// A WordWriter is Intel's extension that appends the write of a word.
type WordWriter struct{ write *ffi.Func }

// WordWriter finds the extension. If the driver lacks it, the error matches errors.ErrUnsupported.
func (d Driver) WordWriter() (WordWriter, error) {
	write, err := d.function("zexCommandListAppendWriteToMemory")
	return WordWriter{write}, err
}

// A ListWriter appends writes to one list.
type ListWriter struct {
	write *ffi.Func
	list  List // the driver's own handle
}

// For returns the writer for one of the driver's lists.
func (w WordWriter) For(list List) (ListWriter, error) {
	list, err := unwrap(handleList, list)
	return ListWriter{w.write, list}, err
}

// Write appends a write, at host scope, to a word from NewWords.
func (w ListWriter) Write(word *uint64, value uint64) error {
	frame := ffi.NewFrame()
	defer frame.Free()
	frame.Words[0] = uint64(ScopeHost) // the whole of a zex_write_to_mem_desc_t
	return check(w.write, frame.Call(*w.write, uintptr(w.list), frame.Address(0), address(word), uintptr(value)))
}
