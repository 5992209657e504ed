package pool_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidemark/tidemark"
	"github.com/tidemark/tidemark/pool"
)

// The test binary, started with this variable naming a device, is the other process.
const peerVariable = "TIDEMARK_TEST_PEER"

func init() {
	if name := os.Getenv(peerVariable); name != "" {
		if err := servePeer(name); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// peerErrors are the kinds of error that a peer reports by name.
var peerErrors = map[string]error{"permission": fs.ErrPermission, "gone": pool.ErrPeerGone, "lost": pool.ErrDeviceLost}

// A peerState obeys one command a line, and answers each with one line.
type peerState struct {
	device *pool.Device
	stream *pool.Stream
	event  pool.Event
	mark   pool.Mark
	gate   pool.Gate
}

func servePeer(name string) (err error) {
	var p peerState
	if p.device, err = tidemark.Open(name); err != nil {
		return err
	}
	if p.stream, err = p.device.NewStream(); err != nil {
		return err
	}
	for commands := bufio.NewScanner(os.Stdin); commands.Scan(); {
		verb, argument, _ := strings.Cut(commands.Text(), " ")
		answer, err := p.obey(verb, argument)
		if err != nil {
			answer = "error: " + strconv.Quote(err.Error())
		}
		for kind, known := range peerErrors {
			if errors.Is(err, known) {
				answer = kind
			}
		}
		fmt.Println(cmp.Or(answer, "ok"))
	}
	return p.device.Close()
}

func (p *peerState) obey(verb, argument string) (answer string, err error) {
	var data []byte
	switch verb {
	case "export":
		if p.event, err = p.device.NewEvent(pool.Interprocess); err == nil {
			data, err = p.event.Export()
		}
		answer = hex.EncodeToString(data)
	case "import":
		if data, err = hex.DecodeString(argument); err == nil {
			p.event, err = p.device.ImportEvent(data)
		}
	case "hold":
		p.gate, err = p.stream.Hold()
	case "open":
		p.gate.Open()
	case "record":
		err = p.event.Record(p.stream)
	case "mark":
		p.mark, err = p.event.Mark()
	case "block":
		if err = p.event.Block(p.stream); err == nil {
			p.mark, err = p.stream.Mark()
		}
	case "query":
		return queryAnswer(p.event.Query())
	case "query-mark":
		return queryAnswer(p.mark.Query())
	case "wait":
		err = p.event.Wait(context.Background())
	case "wait-then-read":
		if err = p.mark.Wait(context.Background()); err == nil {
			data, err = os.ReadFile(argument)
		}
		answer = string(data)
	case "release":
		err = p.event.Release()
	case "fail":
		p.device.Fail(errors.New(argument))
	case "pid":
		answer = strconv.Itoa(os.Getpid())
	default:
		err = fmt.Errorf("unknown command %q", verb)
	}
	return answer, err
}

func queryAnswer(done bool, err error) (string, error) {
	if done {
		return "done", err
	}
	return "pending", err
}

// A peer is the test's side of the other process.
type peer struct {
	t        *testing.T
	process  *exec.Cmd
	commands io.WriteCloser
	answers  *bufio.Scanner
}

func peerDevice() string { return cmp.Or(os.Getenv("TIDEMARK_DEVICE"), "cpu") }

// peerContext tells a hang from a slow machine.
func peerContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func startPeer(t *testing.T) *peer { return succeed(startPeerWith(t, peerDevice(), nil))(t) }

func startPeerWith(t *testing.T, device string, attributes *syscall.SysProcAttr) (*peer, error) {
	process := exec.CommandContext(peerContext(t), "/proc/self/exe")
	process.Env = append(os.Environ(), peerVariable+"="+device, "GORACE=atexit_sleep_ms=0 halt_on_error=1")
	process.Stderr, process.SysProcAttr, process.Dir = os.Stderr, attributes, "/"
	p := &peer{t: t, process: process, commands: succeed(process.StdinPipe())(t)}
	p.answers = bufio.NewScanner(succeed(process.StdoutPipe())(t))
	if err := process.Start(); err != nil {
		return nil, err
	}
	t.Cleanup(p.kill)
	return p, nil
}

func (p *peer) send(command string) {
	p.t.Helper()
	succeed(fmt.Fprintln(p.commands, command))(p.t)
}

func (p *peer) answer() string {
	p.t.Helper()
	if !p.answers.Scan() {
		p.t.Fatal("the peer ended, or hung until it was killed")
	}
	return p.answers.Text()
}

func (p *peer) expect(command, want string) {
	p.t.Helper()
	p.send(command)
	if got := p.answer(); got != want {
		p.t.Fatalf("the peer answered %q with %q, want %q", command, got, want)
	}
}

func (p *peer) do(commands ...string) {
	p.t.Helper()
	for _, command := range commands {
		p.expect(command, "ok")
	}
}

func (p *peer) export() []byte {
	p.t.Helper()
	p.send("export")
	return succeed(hex.DecodeString(p.answer()))(p.t)
}

func importCommand(t *testing.T, e pool.Event) string {
	return "import " + hex.EncodeToString(succeed(e.Export())(t))
}

func (p *peer) kill() {
	_ = p.process.Process.Kill() // it may have ended
	_ = p.process.Wait()         // and reports the kill
}

// exit has the peer close its device and end by itself.
func (p *peer) exit() {
	p.t.Helper()
	wantError(p.t, errors.Join(p.commands.Close(), p.process.Wait()), nil)
}

func succeed[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		wantError(t, err, nil)
		return value
	}
}

func wantError(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}
