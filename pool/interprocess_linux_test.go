package pool_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

func openSharing(t testing.TB, name string) (*pool.Device, *pool.Stream) {
	d := succeed(tidemark.Open(name))(t)
	t.Cleanup(func() { wantError(t, d.Close(), nil) })
	return d, succeed(d.NewStream())(t)
}

func wantQuery(t *testing.T, point interface{ Query() (bool, error) }, want bool) {
	t.Helper()
	if done := succeed(point.Query())(t); done != want {
		t.Fatalf("Query says %v, want %v", done, want)
	}
}

func TestInterprocessOrderHoldsOverReimports(t *testing.T) {
	d, s := openSharing(t, peerDevice())
	e, p := succeed(d.NewEvent(pool.Interprocess))(t), startPeer(t)
	payload := succeed(os.Create(filepath.Join(t.TempDir(), "payload")))(t)
	defer payload.Close()
	for round := range 1000 {
		text := fmt.Sprintf("round %4d", round)
		gate := succeed(s.Hold())(t)
		wantError(t, s.Call(func() { _, _ = payload.WriteAt([]byte(text), 0) }), nil) // the reader checks
		wantError(t, e.Record(s), nil)
		p.do(importCommand(t, e), []string{"mark", "block"}[round%2])
		p.expect("query-mark", "pending")
		p.send("wait-then-read " + payload.Name())
		gate.Open()
		if got := p.answer(); got != text {
			t.Fatalf("after its wait the importer read %q, want %q", got, text)
		}
		p.do("release")
	}
	p.exit()
}

func TestInterprocessBothSidesRecord(t *testing.T) {
	d, s := openSharing(t, peerDevice())
	e, p := succeed(d.NewEvent(pool.Interprocess))(t), startPeer(t)
	p.do(importCommand(t, e), "hold", "record")
	theirs := succeed(e.Mark())(t)
	wantQuery(t, e, false)

	wantError(t, e.Record(s), nil)
	wantError(t, e.Wait(peerContext(t)), nil)
	p.expect("query", "done")
	wantQuery(t, theirs, false)
	p.do("open")
	wantError(t, theirs.Wait(peerContext(t)), nil)
}

func TestInterprocessKilledExporter(t *testing.T) {
	d, s := openSharing(t, peerDevice())
	p := startPeer(t)
	handle := p.export()
	e := succeed(d.ImportEvent(handle))(t)
	p.do("record")
	finished := succeed(e.Mark())(t)
	p.do("wait", "hold", "record")
	doomed := succeed(e.Mark())(t)
	wantError(t, e.Block(s), nil)
	behind, sleeper := succeed(s.Mark())(t), doomed.Done()
	p.kill()

	select {
	case <-sleeper:
	case <-peerContext(t).Done():
		t.Fatal("the waiter slept through the exporter's death")
	}
	wantError(t, e.Wait(peerContext(t)), pool.ErrPeerGone)
	wantError(t, behind.Wait(peerContext(t)), pool.ErrPeerGone)
	wantQuery(t, finished, true)
	_, err := d.ImportEvent(handle)
	wantError(t, err, pool.ErrPeerGone)

	wantError(t, e.Record(succeed(d.NewStream())(t)), nil)
	wantError(t, e.Wait(peerContext(t)), nil)
	wantError(t, doomed.Wait(peerContext(t)), pool.ErrPeerGone)
}

// The killed importer is left a zombie, and the exporter only polls.
func TestInterprocessKilledImporter(t *testing.T) {
	d, _ := openSharing(t, peerDevice())
	e, p, ctx := succeed(d.NewEvent(pool.Interprocess))(t), startPeer(t), peerContext(t)
	p.do(importCommand(t, e), "hold", "record")
	wantError(t, p.process.Process.Kill(), nil)
	done, err := e.Query()
	for ; !done && err == nil && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		done, err = e.Query()
	}
	wantError(t, err, pool.ErrPeerGone)
}

func TestInterprocessFinishedRecordingOutlivesExporter(t *testing.T) {
	d, _ := openSharing(t, peerDevice())
	p := startPeer(t)
	e := succeed(d.ImportEvent(p.export()))(t)
	p.do("record", "release")
	p.exit()
	wantQuery(t, e, true)
	if !e.Recorded() {
		t.Error("the recording was lost")
	}
}

func TestInterprocessStoppedExporterIsNotDead(t *testing.T) {
	d, _ := openSharing(t, peerDevice())
	p := startPeer(t)
	handle := p.export()
	p.do("hold", "record")
	wantError(t, p.process.Process.Signal(syscall.SIGSTOP), nil)
	e := succeed(d.ImportEvent(handle))(t)
	select {
	case <-succeed(e.Mark())(t).Done():
		t.Fatal("the wait ended while the exporter was only stopped")
	case <-time.After(120 * time.Millisecond):
	}
	wantError(t, p.process.Process.Signal(syscall.SIGCONT), nil)
	p.do("open")
	wantError(t, e.Wait(peerContext(t)), nil)
}

func TestInterprocessFaultCarriesItsReason(t *testing.T) {
	d, _ := openSharing(t, peerDevice())
	p := startPeer(t)
	e := succeed(d.ImportEvent(p.export()))(t)
	p.do("hold", "record", "fail \x1b[2Jtoo hot")
	_, err := e.Query()
	wantError(t, errors.Join(err, d.Err()), pool.ErrDeviceLost)
	if text := err.Error(); d.Err() != nil || !strings.Contains(text, `\x1b[2Jtoo hot`) {
		t.Errorf("the importer got %q, and its device has the fault %v", text, d.Err())
	}
}

func TestInterprocessExportersWithOneProcessID(t *testing.T) {
	d, _ := openSharing(t, "cpu")
	attributes := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID}
	var peers [2]*peer
	var events [2]pool.Event
	for i := range peers {
		p, err := startPeerWith(t, "cpu", attributes)
		if errors.Is(err, fs.ErrPermission) {
			t.Skip("making a PID namespace needs root")
		}
		peers[i] = succeed(p, err)(t)
		p.expect("pid", "1")
		events[i] = succeed(d.ImportEvent(p.export()))(t)
		p.do("hold", "record")
	}
	peers[0].do("open", "wait")
	wantQuery(t, events[0], true)
	wantQuery(t, events[1], false)
}

// withChecksum repairs a handle's last four bytes after a change.
func withChecksum(handle []byte) []byte {
	body := slices.Clone(handle[:max(len(handle)-crc32.Size, 0)])
	return binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
}

// The second peer does as the first did, so it has the same descriptors.
func TestInterprocessReusedProcessID(t *testing.T) {
	d, _ := openSharing(t, "cpu")
	first, second := succeed(startPeerWith(t, "cpu", nil))(t), succeed(startPeerWith(t, "cpu", nil))(t)
	stale, current := first.export(), second.export()
	first.exit()
	copy(stale[4:8], current[4:8])
	_, err := d.ImportEvent(withChecksum(stale))
	wantError(t, err, pool.ErrPeerGone)
}

func TestInterprocessRefusesOtherUsers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("starting a process as another user needs root")
	}
	const nobody = 65534
	as := func(user uint32) *peer {
		return succeed(startPeerWith(t, "cpu", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}))(t)
	}
	d, _ := openSharing(t, "cpu")
	owner, same, other := as(nobody), as(nobody), as(nobody-1)
	handle := owner.export()
	same.do(fmt.Sprintf("import %x", handle))
	other.expect(fmt.Sprintf("import %x", handle), "permission")
	other.expect(importCommand(t, succeed(d.NewEvent(pool.Interprocess))(t)), "permission")
	_, err := d.ImportEvent(handle)
	wantError(t, err, fs.ErrPermission)
}

// sharedFiles counts this process's descriptors and mappings of events and hubs, which have no name on any disk.
func sharedFiles(t testing.TB) int {
	const prefix = "/memfd:tidemark-"
	count := strings.Count(string(succeed(os.ReadFile("/proc/self/maps"))(t)), prefix)
	for _, link := range succeed(filepath.Glob("/proc/self/fd/*"))(t) {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, prefix) { // the listing's own is gone
			count++
		}
	}
	return count
}

func wantNoSharedFiles(t *testing.T) {
	t.Helper()
	for ctx := peerContext(t); sharedFiles(t) > 0; time.Sleep(time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("%d descriptors and mappings are left", sharedFiles(t))
		}
	}
}

func TestInterprocessLeavesNothing(t *testing.T) {
	d, s := openSharing(t, peerDevice())
	p := startPeer(t)
	imported, own := succeed(d.ImportEvent(p.export()))(t), succeed(d.NewEvent(pool.Interprocess))(t)
	p.do("hold", "record")
	gate, forgotten := succeed(s.Hold())(t), succeed(imported.Mark())(t)
	wantError(t, errors.Join(own.Record(s), own.Release(), imported.Release()), nil)
	if sharedFiles(t) == 0 {
		t.Fatal("the pending recordings hold no memory")
	}
	gate.Open()
	p.do("open")
	wantNoSharedFiles(t)
	wantQuery(t, forgotten, true)

	succeed(d.ImportEvent(p.export()))(t)
	succeed(d.NewEvent(pool.Interprocess))(t)
	wantError(t, d.Close(), nil)
	wantNoSharedFiles(t)
}

// There are more rounds than lanes.
func TestInterprocessLanesAreReused(t *testing.T) {
	d, _ := openSharing(t, "cpu")
	e := succeed(d.NewEvent(pool.Interprocess))(t)
	for range 1500 {
		visitor := succeed(tidemark.Open("cpu"))(t)
		imported := succeed(visitor.ImportEvent(succeed(e.Export())(t)))(t)
		wantError(t, imported.Record(succeed(visitor.NewStream(pool.WithDepth(8)))(t)), nil)
		wantError(t, visitor.Close(), nil)
		wantQuery(t, e, true)
	}
}

// A live handle differs from run to run, so the input is a change to it. It is tried as it stands, too.
func FuzzImportEvent(f *testing.F) {
	d, _ := openSharing(f, "cpu")
	live := succeed(succeed(d.NewEvent(pool.Interprocess))(f).Export())(f)
	f.Add([]byte{})
	f.Add(live[:4])
	for i := range live {
		f.Add(append(make([]byte, i), 1))
	}
	f.Fuzz(func(t *testing.T, change []byte) {
		changed := slices.Clone(live)
		for i, bits := range change[:min(len(change), len(live))] {
			changed[i] ^= bits
		}
		// The process id stays ours, so that the test looks into no other process.
		copy(changed[4:8], live[4:8])
		for _, handle := range [][]byte{change, changed, withChecksum(changed)} {
			e, err := d.ImportEvent(handle)
			if err != nil {
				wantError(t, err, pool.ErrInvalidHandle)
				continue
			}
			if again := succeed(e.Export())(t); !slices.Equal(again[len(again)-32:len(again)-4], live[len(live)-32:len(live)-4]) {
				t.Errorf("the handle %x opened an event that it does not name", handle)
			}
			wantQuery(t, e, true)
			wantError(t, e.Release(), nil)
		}
	})
}

// Any process that has the page can write anything to it.
func FuzzImportedPage(f *testing.F) {
	f.Add([]byte{1}, []byte{})
	f.Add([]byte{1}, []byte{7, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0, 0, 0, 'x'})
	f.Add(slices.Repeat([]byte{0xff}, 8), slices.Repeat([]byte{0xff}, 128))
	f.Add([]byte{0, 0, 0, 0, 0, 0, 0, 0x40}, []byte{0xf8, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff})
	f.Fuzz(func(t *testing.T, latest, lanes []byte) {
		d, s := openSharing(t, "cpu")
		own := succeed(d.NewEvent(pool.Interprocess))(t)
		handle := succeed(own.Export())(t)
		page := succeed(os.OpenFile(fmt.Sprint("/proc/self/fd/", binary.LittleEndian.Uint32(handle[28:])), os.O_RDWR, 0))(t)
		defer page.Close()
		wantError(t, page.Truncate(0), fs.ErrPermission)
		succeed(page.WriteAt(latest[:min(len(latest), 128)], 0))(t)
		succeed(page.WriteAt(lanes[:min(len(lanes), 4096)], 128))(t)

		imported := succeed(d.ImportEvent(handle))(t)
		if done, err := imported.Query(); done && err != nil {
			t.Errorf("done, and failed with %v", err)
		}
		_ = imported.Block(succeed(d.NewStream())(t)) // it may report the page's failure
		wantError(t, own.Record(s), nil)
		wantError(t, own.Wait(peerContext(t)), nil)
		wantError(t, imported.Release(), nil)
	})
}
