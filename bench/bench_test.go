package bench

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/tidemark/tidemark/bench/harness"
)

var wide = flag.Bool("wide", false, "add the sweeps and a row for each feature to the benchmarks")

// chosen is the platform that TIDEMARK_DEVICE names. It stays open until the process ends.
var chosen = sync.OnceValues(func() (*platform, error) {
	p, err := openPlatform(os.Getenv("TIDEMARK_DEVICE"))
	if err != nil {
		return nil, err
	}
	for _, fact := range p.facts() {
		fmt.Printf("%s: %s\n", fact.Key, fact.Value)
	}
	return p, nil
})

// family runs the rows that are named after the calling benchmark.
func family(b *testing.B) {
	p, err := chosen()
	if err != nil {
		b.Fatal(err)
	}
	name, found := strings.TrimPrefix(b.Name(), "Benchmark"), false
	for _, row := range p.rows(*wide) {
		if familyOf(row.Name) == name {
			found = true
			for _, variant := range row.Variants {
				measure(b, strings.TrimPrefix(row.FullName(variant), name+"/"), variant)
			}
		}
	}
	if !found {
		b.Skipf("%s has no such row, or only with -wide", p.info.Name)
	}
}

// measure keeps one trial over the calls by which go test finds its b.N.
func measure(parent *testing.B, name string, variant harness.Variant) {
	var trial *harness.Trial
	parent.Run(name, func(b *testing.B) {
		var err error
		if trial == nil {
			if trial, err = harness.Start(parent.Context(), variant); err != nil {
				b.Fatal(err)
			}
			b.ResetTimer()
		}
		sample, err := trial.Sample(b.N)
		if err != nil {
			b.Fatal(err)
		}
		for _, metric := range sample.Metrics {
			b.ReportMetric(metric.Value, metric.Unit)
		}
	})
	if trial != nil {
		if err := trial.Close(); err != nil {
			parent.Errorf("%s: %v", name, err)
		}
	}
}

func BenchmarkQueryDone(b *testing.B)      { family(b) }
func BenchmarkQueryPending(b *testing.B)   { family(b) }
func BenchmarkAcquireRelease(b *testing.B) { family(b) }
func BenchmarkLazyMark(b *testing.B)       { family(b) }
func BenchmarkRecordQuery(b *testing.B)    { family(b) }
func BenchmarkAllocator(b *testing.B)      { family(b) }
func BenchmarkAllocatorLazy(b *testing.B)  { family(b) }
func BenchmarkBesidePollers(b *testing.B)  { family(b) }
func BenchmarkThroughput(b *testing.B)     { family(b) }
func BenchmarkWake(b *testing.B)           { family(b) }
func BenchmarkPingPong(b *testing.B)       { family(b) }
func BenchmarkLongWait(b *testing.B)       { family(b) }

func BenchmarkRecord(b *testing.B)          { family(b) }
func BenchmarkWaitDone(b *testing.B)        { family(b) }
func BenchmarkAwaitDone(b *testing.B)       { family(b) }
func BenchmarkQueryUnpolled(b *testing.B)   { family(b) }
func BenchmarkStreams(b *testing.B)         { family(b) }
func BenchmarkInFlight(b *testing.B)        { family(b) }
func BenchmarkCold(b *testing.B)            { family(b) }
func BenchmarkBurst(b *testing.B)           { family(b) }
func BenchmarkWaiters(b *testing.B)         { family(b) }
func BenchmarkChangeOver(b *testing.B)      { family(b) }
func BenchmarkBatch(b *testing.B)           { family(b) }
func BenchmarkAhead(b *testing.B)           { family(b) }
func BenchmarkReaper(b *testing.B)          { family(b) }
func BenchmarkSync(b *testing.B)            { family(b) }
func BenchmarkSyncIdle(b *testing.B)        { family(b) }
func BenchmarkGate(b *testing.B)            { family(b) }
func BenchmarkStreamOpenClose(b *testing.B) { family(b) }
func BenchmarkOpen(b *testing.B)            { family(b) }
func BenchmarkClose(b *testing.B)           { family(b) }
func BenchmarkFreeList(b *testing.B)        { family(b) }

func BenchmarkScope(b *testing.B)         { family(b) }
func BenchmarkRecordTimed(b *testing.B)   { family(b) }
func BenchmarkElapsed(b *testing.B)       { family(b) }
func BenchmarkTimes(b *testing.B)         { family(b) }
func BenchmarkDone(b *testing.B)          { family(b) }
func BenchmarkAfterFunc(b *testing.B)     { family(b) }
func BenchmarkWaitAll(b *testing.B)       { family(b) }
func BenchmarkWaitAny(b *testing.B)       { family(b) }
func BenchmarkAwaitAcross(b *testing.B)   { family(b) }
func BenchmarkCall(b *testing.B)          { family(b) }
func BenchmarkFlush(b *testing.B)         { family(b) }
func BenchmarkUnbound(b *testing.B)       { family(b) }
func BenchmarkRecordOnce(b *testing.B)    { family(b) }
func BenchmarkStats(b *testing.B)         { family(b) }
func BenchmarkHooks(b *testing.B)         { family(b) }
func BenchmarkInterprocess(b *testing.B)  { family(b) }
func BenchmarkCapture(b *testing.B)       { family(b) }
func BenchmarkReplay(b *testing.B)        { family(b) }
func BenchmarkQueryBorrowed(b *testing.B) { family(b) }
func BenchmarkNativeEvent(b *testing.B)   { family(b) }
func BenchmarkDefaultStream(b *testing.B) { family(b) }

func BenchmarkRecordAfterWork(b *testing.B) { family(b) }
