package queue

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

const (
	cudaWordStride   = 8    // a cache line for each word
	cudaWordsAtFirst = 4096 // each later block is as large as all before it
)

// cudaWords hands out words of mapped Go memory, for counters and gates.
//
// Unmapping waits for all work in the context, also for work behind another
// device's gate, so the devices of one context share their words.
type cudaWords struct {
	key   cudaWordsKey
	users int  // guarded by cudaSharedWords
	kept  bool // likewise

	mu     sync.Mutex
	blocks []*cuda.HostMemory
	free   []cudaWord
	made   int
}

type cudaWordsKey struct {
	driver  *cuda.Driver
	context cuda.ContextHandle
}

var cudaSharedWords = struct {
	sync.Mutex
	of map[cudaWordsKey]*cudaWords
}{of: map[cudaWordsKey]*cudaWords{}}

// shareCUDAWords returns words that must be released, also after an error.
func shareCUDAWords(context *cuda.Context) (*cudaWords, error) {
	key := cudaWordsKey{context.Driver, context.Handle}
	cudaSharedWords.Lock()
	w := cudaSharedWords.of[key]
	if w == nil {
		w = &cudaWords{key: key}
		cudaSharedWords.of[key] = w
	}
	w.users++
	cudaSharedWords.Unlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	return w, w.stock(context)
}

// release unmaps the words with their last user, unless any user left work that may write them.
func (w *cudaWords) release(working bool) (err error) {
	if w == nil {
		return nil
	}
	var unused []*cuda.HostMemory
	cudaSharedWords.Lock()
	w.kept = w.kept || working
	if w.users--; w.users == 0 {
		delete(cudaSharedWords.of, w.key)
		if !w.kept {
			unused = w.blocks
		}
	}
	cudaSharedWords.Unlock()
	for _, block := range unused {
		err = errors.Join(err, block.Close())
	}
	return err
}

// stock makes sure of a free word.
func (w *cudaWords) stock(context *cuda.Context) error {
	if len(w.free) > 0 {
		return nil
	}
	count := max(cudaWordsAtFirst, w.made)
	block, err := context.NewHostMemory(count * cudaWordStride)
	if err != nil {
		return err
	}
	w.blocks, w.made = append(w.blocks, block), w.made+count
	for i := 0; i < len(block.Words); i += cudaWordStride {
		w.free = append(w.free, cudaWord{words: w, host: &block.Words[i], device: block.Address(i)})
	}
	return nil
}

func (a *cudaAdapter) newWord() (pool.NativeSignal, error) {
	w := a.words
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.stock(a.Context); err != nil {
		return nil, cudaError(err)
	}
	word := w.free[len(w.free)-1]
	w.free = w.free[:len(w.free)-1]
	return &word, word.Reset()
}

// cudaWord is a counter or a gate. Its memory never falls: each use counts on
// from where the last one ended, so a wait that was met once stays met.
type cudaWord struct {
	words  *cudaWords
	host   *uint64
	device cuda.DevicePtr
	base   uint64 // what stands for zero in this use
}

func (w *cudaWord) count() uint64 { return atomic.LoadUint64(w.host) - w.base }

func (w *cudaWord) Handle() uintptr { return uintptr(w.device) }

func (w *cudaWord) Reset() error {
	w.base = atomic.LoadUint64(w.host)
	return nil
}

func (w *cudaWord) Done() (bool, error) { return w.count() > 0, nil }

func (w *cudaWord) Open() error {
	atomic.StoreUint64(w.host, w.base+1)
	return nil
}

func (w *cudaWord) Destroy(inFlight bool) error {
	if !inFlight {
		w.words.mu.Lock()
		defer w.words.mu.Unlock()
		w.words.free = append(w.words.free, *w)
	}
	return nil
}
