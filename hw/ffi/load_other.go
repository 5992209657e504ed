//go:build !linux

package ffi

import (
	"errors"
	"fmt"
	"runtime"
)

var errPlatform = fmt.Errorf("GPU drivers on %s: %w", runtime.GOOS, errors.ErrUnsupported)

func dlopen(string) (uintptr, error) { return 0, errPlatform }

func dlsym(uintptr, string) (uintptr, error) { return 0, errPlatform }
