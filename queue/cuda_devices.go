package queue

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidemark/tidemark/hw/cuda"
	"github.com/tidemark/tidemark/pool"
)

func init() {
	for _, api := range []cuda.API{cuda.CUDA, cuda.HIP} {
		register(cudaVendor(api, func() (*cuda.Driver, error) { return cuda.Load(api) }))
	}
}

// OpenDriver is [Open] for a GPU of the given CUDA or HIP driver, which may be a fake.
func OpenDriver(driver *cuda.Driver, index int, config Config) (pool.Adapter, error) {
	return cudaVendor(driver.API(), func() (*cuda.Driver, error) { return driver, nil }).openChecked(index, config)
}

func cudaVendor(api cuda.API, load func() (*cuda.Driver, error)) Vendor {
	return Vendor{
		Name: api.String(),
		List: func() ([]pool.Info, error) {
			driver, err := load()
			if err != nil {
				return nil, err
			}
			return cudaList(driver)
		},
		currentContext: func() (uintptr, error) {
			driver, err := load()
			if err != nil {
				return 0, err
			}
			context, err := driver.CurrentContext()
			return uintptr(context), err
		},
		open: func(index int, config Config) (pool.Adapter, error) {
			driver, err := load()
			if err != nil {
				return nil, err
			}
			return cudaOpen(driver, index, config)
		},
	}
}

func cudaList(driver *cuda.Driver) ([]pool.Info, error) {
	count, err := driver.DeviceCount()
	if err != nil {
		return nil, err
	}
	infos := make([]pool.Info, count)
	for index := range infos {
		if infos[index], err = cudaInfo(driver, index); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func cudaInfo(driver *cuda.Driver, index int) (pool.Info, error) {
	gpu, err := driver.Device(index)
	if err != nil {
		return pool.Info{}, err
	}
	model, nameErr := driver.DeviceName(gpu)
	canCount, err := driver.HasValueOps(gpu)
	variants := slices.Clone(cudaVariants)
	if !canCount {
		variants = slices.Delete(variants, int(cudaCounter), int(cudaCounter)+1)
	}
	vendor := driver.API().String()
	return pool.Info{Name: fmt.Sprintf("%s:%d", vendor, index), Vendor: vendor, Model: model, Variants: variants}, errors.Join(nameErr, err)
}
