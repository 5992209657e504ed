package l0

import "github.com/tidemark/tidemark/hw/ffi"

// A WordWriter appends writes of a word through Intel's extension.
type WordWriter struct {
	write *ffi.Func
	list  List // the driver's own handle
}

// WordWriter returns a writer for one of the driver's lists.
func (d Driver) WordWriter(list List) (WordWriter, error) {
	write, err := d.function("zexCommandListAppendWriteToMemory")
	if err != nil {
		return WordWriter{}, err
	}
	list, err = unwrap(handleList, list)
	return WordWriter{write, list}, err
}

// Write appends a write, at host scope, to a word from NewWords.
func (w WordWriter) Write(word *uint64, value uint64) error {
	frame := ffi.NewFrame()
	defer frame.Free()
	frame.Words[0] = uint64(ScopeHost) // the whole of a zex_write_to_mem_desc_t
	return check(w.write, frame.Call(*w.write, uintptr(w.list), frame.Address(0), address(word), uintptr(value)))
}
