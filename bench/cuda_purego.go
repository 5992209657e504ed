//go:build !cgopeer

package bench

// bestCUDAEvents is the fastest way to call the driver that this build has.
var bestCUDAEvents = puregoCUDAEvents
