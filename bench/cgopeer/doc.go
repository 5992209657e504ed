// Package cgopeer calls the events of CUDA and HIP through cgo, as a Go program
// without tidemark would. It is empty without the build tag cgopeer. It needs a
// C compiler, but no vendor's headers or libraries, to build.
package cgopeer
