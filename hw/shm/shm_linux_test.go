package shm

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func create(t *testing.T) (*Page, handle) {
	page, err := Create("cpu")
	check(t, err, nil)
	t.Cleanup(page.Close)
	data, err := page.Handle()
	check(t, err, nil)
	h, err := parseHandle(data)
	check(t, err, nil)
	return page, h
}

func TestOpenRefusesImpostors(t *testing.T) {
	_, h := create(t)
	memory := func(size int64, seal int) (int, error) {
		descriptor, err := unix.MemfdCreate(h.pageName(), unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
		check(t, errors.Join(err, unix.Ftruncate(descriptor, size)), nil)
		_, err = unix.FcntlInt(uintptr(descriptor), unix.F_ADD_SEALS, seal)
		return descriptor, err
	}
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, unix.Mkfifo(pipe, 0o600), nil)
	for name, c := range map[string]struct {
		open func() (int, error)
		want error
	}{
		"unsealed":  {func() (int, error) { return memory(int64(pageSize), 0) }, ErrHandle},
		"truncated": {func() (int, error) { return memory(8, seals) }, ErrHandle},
		"read-only": {func() (int, error) { return memory(int64(pageSize), seals|unix.F_SEAL_WRITE) }, unix.EPERM},
		"pipe":      {func() (int, error) { return unix.Open(pipe, unix.O_PATH, 0) }, ErrGone},
		"directory": {func() (int, error) { return unix.Open(t.TempDir(), unix.O_RDONLY, 0) }, ErrGone},
		"the hub":   {func() (int, error) { return unix.Dup(int(h.Hub.Descriptor)) }, ErrGone},
	} {
		t.Run(name, func(t *testing.T) {
			descriptor, err := c.open()
			check(t, err, nil)
			defer unix.Close(descriptor)
			forged := h
			forged.Page.Descriptor = uint32(descriptor)
			_, err = Open(forged.marshal(), "cpu")
			check(t, err, c.want)
			if registry.pages != 1 {
				t.Errorf("%d pages are counted, want 1", registry.pages)
			}
		})
	}
}

func TestOpenRefusesOtherVersionsAndVendors(t *testing.T) {
	_, h := create(t)
	_, err := Open(h.marshal(), "cuda")
	check(t, err, ErrVendor)
	h.Vendor = nameOf("cuda")
	_, err = Open(h.marshal(), "cuda")
	check(t, err, ErrGone)
	h.Version++
	_, err = Open(h.marshal(), "cuda")
	check(t, err, ErrHandle)
}

func TestLanesRunOutAndComeBack(t *testing.T) {
	page, _ := create(t)
	var held []Point
	for range Lanes {
		at, err := page.Claim()
		check(t, err, nil)
		held = append(held, at+1)
	}
	_, err := page.Claim()
	check(t, err, ErrLimit)

	failed, finished := held[3], held[5]
	page.Fail(failed, Lost, "why")
	page.Finish(failed)
	page.Finish(finished)
	page.Fail(finished, Lost, "too late")
	page.Free(failed)
	page.Free(finished)
	if at, err := page.Claim(); at != finished || err != nil {
		t.Errorf("Claim gave %#x, %v; want the finished lane's last point %#x", at, err, finished)
	}
	if watermark, cause := page.Look(failed); watermark != 0 || cause != Lost || page.Reason(failed) != "why" {
		t.Errorf("the failed lane is at %d, with cause %d and reason %q", watermark, cause, page.Reason(failed))
	}
}

// asMember has another member claim a lane, use it and die without freeing it. It returns the claimed point.
func asMember(t *testing.T, page *Page, h handle, use func(theirs *Page, at Point)) Point {
	t.Helper()
	member, err := newHub(&h)
	check(t, err, nil)
	defer member.file.close()
	theirs := &Page{file: page.file, shared: page.shared, hub: member}
	at, err := theirs.Claim()
	check(t, err, nil)
	use(theirs, at)
	return at
}

func TestLanesOfEndedMembersComeBack(t *testing.T) {
	page, h := create(t)
	for range 2 * Lanes {
		asMember(t, page, h, func(theirs *Page, at Point) {
			theirs.Publish(at + 1)
			theirs.Finish(at + 1)
		})
	}
	if watermark, cause := page.Look(page.Latest()); watermark != 2*Lanes || cause != Sound {
		t.Errorf("the last lane is at %d, with cause %d", watermark, cause)
	}
}

func TestOnlyAnIdleLaneOfTheDeadIsTakenOver(t *testing.T) {
	for name, c := range map[string]struct {
		use       func(p *Page, at Point)
		taken     bool
		watermark uint64
		cause     Cause // of the second point, if the lane is not taken
	}{
		"unused":            {func(*Page, Point) {}, true, 0, Sound},
		"finished":          {func(p *Page, at Point) { p.Publish(at + 1); p.Publish(at + 2); p.Finish(at + 2) }, true, 2, Sound},
		"published late":    {func(p *Page, at Point) { p.Finish(at + 2); p.Publish(at + 2) }, true, 2, Sound},
		"pending":           {func(p *Page, at Point) { p.Publish(at + 2) }, false, 0, Dead},
		"pending, as first": {func(p *Page, at Point) { p.PublishFirst(at + 2) }, false, 0, Dead},
		"half finished":     {func(p *Page, at Point) { p.Publish(at + 2); p.Publish(at + 1); p.Finish(at + 1) }, false, 1, Dead},
		"pending again":     {func(p *Page, at Point) { p.Publish(at + 1); p.Finish(at + 1); p.Publish(at + 2) }, false, 1, Dead},
		"failed":            {func(p *Page, at Point) { p.Fail(at+2, Lost, ""); p.Publish(at + 2) }, false, 0, Lost},
		"without the flags": {func(p *Page, at Point) {
			p.lane(at).owner.Store(p.hub.member)
			p.shared.latest.Store(uint64(at + 2))
		}, false, 0, Dead},
	} {
		t.Run(name, func(t *testing.T) {
			page, h := create(t)
			theirs := asMember(t, page, h, c.use)
			ours, err := page.Claim()
			check(t, err, nil)
			if taken := ours.Lane() == theirs.Lane(); taken != c.taken {
				t.Fatalf("taken over: %v", taken)
			}
			page.Publish(ours + 3)
			if watermark, cause := page.Look(theirs + 2); watermark != c.watermark || cause != c.cause {
				t.Errorf("the lane is at %d with cause %d, want %d and %d", watermark, cause, c.watermark, c.cause)
			}
		})
	}
}

func TestIdleLaneOfTheLivingIsLeft(t *testing.T) {
	page, h := create(t)
	asMember(t, page, h, func(_ *Page, theirs Point) {
		if ours, err := page.Claim(); err != nil || ours.Lane() == theirs.Lane() {
			t.Errorf("Claim gave lane %d, %v", ours.Lane(), err)
		}
	})
}

func TestPagesHaveALimit(t *testing.T) {
	var files unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &files), nil)
	for _, descriptors := range []uint64{64, files.Cur} {
		var pages []*Page
		check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: descriptors, Max: files.Max}), nil)
		page, err := Create("cpu")
		for ; err == nil; page, err = Create("cpu") {
			pages = append(pages, page)
		}
		for _, page := range pages {
			page.Close()
		}
		check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &files), nil)
		check(t, err, ErrLimit)
		if len(pages) > MaxPages || uint64(len(pages))+32 < min(descriptors, MaxPages) {
			t.Errorf("%d pages with %d descriptors", len(pages), descriptors)
		}
	}
}

// The watcher's naps would hide a lost wake-up, so this sleeps without one.
func TestRingWakesASleeper(t *testing.T) {
	page, _ := create(t)
	bell := &page.hub.shared.bell
	for round := range 200 {
		rings, woken := bell.Or(sleepingBit)|sleepingBit, make(chan struct{})
		go func() {
			sleepOn(bell, rings, time.Hour)
			close(woken)
		}()
		time.Sleep(time.Duration(round) * time.Microsecond)
		page.Finish(Point(round + 1))
		select {
		case <-woken:
		case <-time.After(30 * time.Second):
			t.Fatal("the sleeper missed the ring")
		}
	}
}

func TestFilesAreForTheirOwnerAlone(t *testing.T) {
	page, _ := create(t)
	for _, file := range []*file{page.file, page.hub.file} {
		var stat unix.Stat_t
		check(t, unix.Fstat(file.descriptor, &stat), nil)
		if mode := os.FileMode(stat.Mode).Perm(); mode != 0o600 || stat.Nlink != 0 {
			t.Errorf("a file has mode %v and %d names", mode, stat.Nlink)
		}
	}
}
