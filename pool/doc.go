// Package pool holds tidemark's devices, streams, marks and events. It knows
// no vendor: an [Adapter] supplies the native queues and signals.
//
// A stream numbers its markers in queue order and keeps a watermark, the
// highest number known finished. A [Mark] is a stream and a number, so a query
// is one comparison. A native signal is recycled once the watermark has passed
// it, and no timed event or stream wait needs it.
//
// Everything may be called from any goroutine at any time, except that CUDA's
// per-thread stream takes submissions only on its thread.
package pool
