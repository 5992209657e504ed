// Command allocator is a stream-ordered caching allocator that frees by marks,
// across streams. allocator.go is the part to read.
//
// Each worker has a stream. It takes four blocks, launches a short kernel that
// adds one to a count in each, and frees them at once. The addition is not
// atomic, so a block that reached another stream too early loses a count. On an
// NVIDIA GPU the same program also runs on the driver's events.
//
//	go run ./examples/allocator -device cuda:0
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/examples/internal/contest"
	"github.com/tidemark/tidemark/pool"
)

const blocksPerLaunch = 4

// A job is the size of a run, and where it runs.
type job struct {
	workers, launches, rounds int

	memory  memory
	streams []*pool.Stream
	counted uint64 // the sum that the blocks should have
}

// A memory is the heap's blocks on some device.
type memory interface {
	// bump launches the kernel.
	bump(*pool.Stream, [blocksPerLaunch]Block) error
	// sum adds up all counts. No kernel is running then.
	sum() (uint64, error)
	// rivals returns other ways to run the job.
	rivals(context.Context, *job) ([]contest.Side, error)
	close() error
}

func main() {
	var j job
	name := flag.String("device", "", "cpu, cuda:0 and so on; the default is the first GPU, or cpu")
	flag.IntVar(&j.workers, "workers", 8, "goroutines, each with a stream")
	flag.IntVar(&j.launches, "launches", 2000, "kernels that each worker launches in a round")
	flag.IntVar(&j.rounds, "rounds", 10, "timed rounds")
	flag.Parse()
	log.SetFlags(0)

	device, err := tidemark.Open(*name)
	if err != nil {
		log.Fatal(err)
	}
	open := openHostMemory
	if device.Info().Vendor == "cuda" {
		open = openGPUMemory
	}
	if err := errors.Join(j.run(context.Background(), os.Stdout, device, open), device.Close()); err != nil {
		log.Fatal(err)
	}
}

func (j *job) run(ctx context.Context, w io.Writer, device *pool.Device, open func(*pool.Device, int) (memory, error)) (err error) {
	if min(j.workers, j.launches, j.rounds) < 1 || j.workers > 256 {
		return errors.New("launches and rounds must be positive, and workers from 1 to 256")
	}
	if j.memory, err = open(device, j.workers*maxHeld); err != nil {
		return err
	}
	defer func() { // closing a stream waits for its work, which must end before the memory does
		for _, s := range j.streams {
			err = errors.Join(err, s.Close())
		}
		err = errors.Join(err, j.memory.close())
	}()
	var marks []func() pool.Mark
	for range j.workers {
		s, err := device.NewStream()
		if err != nil {
			return err
		}
		j.streams, marks = append(j.streams, s), append(marks, s.LazyMark)
	}
	rivals, err := j.memory.rivals(ctx, j)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "%s (%s): %d workers, %d blocks a launch\n", device.Info().Name, device.Info().Model, j.workers, blocksPerLaunch)
	sides := append([]contest.Side{side(ctx, j, "tidemark", marks)}, rivals...)
	return contest.Run(w, j.rounds, j.workers*j.launches, "launch", sides...)
}

// side runs the job with one way to mark each stream.
func side[M Mark](ctx context.Context, j *job, name string, marks []func() M) contest.Side {
	return contest.Side{Name: name, Run: func() error {
		heap, errs := NewHeap(j.workers), make([]error, j.workers)
		var workers sync.WaitGroup
		for i, s := range j.streams {
			workers.Go(func() { errs[i] = work(ctx, j, s, NewAllocator(heap, marks[i])) })
		}
		workers.Wait()
		if err := errors.Join(errs...); err != nil {
			return err
		}
		return j.check()
	}}
}

func work[M Mark](ctx context.Context, j *job, s *pool.Stream, allocator *Allocator[M]) error {
	var blocks [blocksPerLaunch]Block
	for range j.launches {
		if err := allocator.Alloc(ctx, blocks[:]); err != nil {
			return err
		}
		if err := j.memory.bump(s, blocks); err != nil {
			return err
		}
		for _, block := range blocks {
			allocator.Free(block)
		}
	}
	return allocator.Drain(ctx)
}

func (j *job) check() error {
	j.counted += uint64(j.workers * j.launches * blocksPerLaunch)
	sum, err := j.memory.sum()
	if err == nil && sum != j.counted {
		err = fmt.Errorf("the counts add up to %d and not %d: a block was reused too early", sum, j.counted)
	}
	return err
}
