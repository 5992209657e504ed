package queue

import "time"

// cudaFillTime is less than the host needs to fill a stream, which takes about a thousand calls.
const cudaFillTime = time.Millisecond

// cudaEpoch lies so far back that a time of zero is never recent.
var cudaEpoch = time.Now().Add(-cudaFillTime)

// cudaRoom tells when a stream cannot be full, which the driver does not. A launch that waits for
// room holds up even the calls that need none. Only the holder of the stream's lock uses it.
type cudaRoom struct {
	// Times are since cudaEpoch, and before the call that they belong to.
	began     time.Duration      // of the call at hand
	idle      time.Duration      // of the last query that found the stream idle
	lazyTimes [128]time.Duration // about as many as a ping-pong sends in cudaFillTime
	lazyCount uint64             // markers that were sent for lazy marks
}

func (r *cudaRoom) begin() { r.began = time.Since(cudaEpoch) }

func (r *cudaRoom) foundIdle() { r.idle = r.began }

func (r *cudaRoom) sentLazy() {
	r.lazyCount++
	r.lazyTimes[r.lazyCount%uint64(len(r.lazyTimes))] = r.began
}

// sure reports whether all work that is older than cudaFillTime has finished, when so many markers are pending.
func (r *cudaRoom) sure(pending uint64) bool {
	const kept = uint64(len(r.lazyTimes))
	return r.began-r.idle < cudaFillTime || pending < kept && r.began-r.lazyTimes[(r.lazyCount-pending)%kept] < cudaFillTime
}
