// Device memory. /dev/kfd and the render node are both one sparse file in RAM,
// so that ROCr's own mmap calls work on them unchanged.
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// ROCr 5.2 drops the low 32 bits of the doorbell page's offset.
static const uint64_t DOORBELLS = 1ull << 32, ALLOCATIONS = 1ull << 33, FILE_SIZE = 1ull << 56;

struct allocation {
  uint64_t offset, size;
};

static int file = -1;
static struct stat identity;
static uint64_t *doorbells;
static uint64_t allocated; // offsets are never reused

static void create_file(void) {
  int fd = memfd_create("amd-stand-in", MFD_CLOEXEC);
  if (fd < 0 || ftruncate(fd, FILE_SIZE) || fstat(fd, &identity)) fail("create device memory: %s", strerror(errno));
  doorbells = mmap(NULL, MAX_QUEUES * sizeof *doorbells, PROT_READ | PROT_WRITE, MAP_SHARED, fd, DOORBELLS);
  if (doorbells == MAP_FAILED) fail("map doorbells: %s", strerror(errno));
  STORE(&file, fd);
}

int memory_open(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, create_file);
  return fcntl(file, F_DUPFD_CLOEXEC, 0);
}

bool memory_owns(int fd) {
  struct stat other;
  return LOAD(&file) >= 0 && !fstat(fd, &other) && other.st_dev == identity.st_dev && other.st_ino == identity.st_ino;
}

int memory_allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args) {
  struct allocation *allocation = malloc(sizeof *allocation);
  if (!allocation) return ENOMEM;
  uint64_t page = getpagesize();
  allocation->size = (args->size + page - 1) / page * page;
  allocation->offset = ALLOCATIONS + __atomic_fetch_add(&allocated, allocation->size, __ATOMIC_RELAXED);
  args->handle = (uintptr_t)allocation;
  args->mmap_offset = allocation->offset;
  return 0;
}

int memory_free(uint64_t handle) {
  struct allocation *allocation = (struct allocation *)handle;
  int failed = fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, allocation->offset, allocation->size);
  int error = failed ? errno : 0;
  free(allocation);
  return error;
}

uint64_t doorbell_offset(unsigned queue) { return DOORBELLS + queue * sizeof *doorbells; }

uint64_t *doorbell_address(unsigned queue) { return &doorbells[queue]; }
