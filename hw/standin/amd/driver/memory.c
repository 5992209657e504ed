// Device memory. /dev/kfd and the render node are both one sparse file in RAM,
// so that ROCr's own mmap calls work on them unchanged.
#include "driver.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

// ROCr 5.2 drops the low 32 bits of the doorbell page's offset.
static const uint64_t DOORBELLS = 1ull << 32, ALLOCATIONS = 1ull << 33, FILE_SIZE = 1ull << 56;

struct allocation {
  uint64_t offset, size;
  // Host memory that was registered has a second address, for the GPU.
  uint64_t gpu_address, host_address;
  LIST_ENTRY(allocation) link;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards registered
static LIST_HEAD(, allocation) registered;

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
  struct allocation *allocation = calloc(1, sizeof *allocation);
  if (!allocation) return ENOMEM;
  uint64_t page = getpagesize();
  allocation->size = (args->size + page - 1) / page * page;
  allocation->offset = ALLOCATIONS + __atomic_fetch_add(&allocated, allocation->size, __ATOMIC_RELAXED);
  if (args->flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR && args->mmap_offset != args->va_addr) {
    allocation->gpu_address = args->va_addr;
    allocation->host_address = args->mmap_offset;
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&registered, allocation, link);
    pthread_mutex_unlock(&lock);
  }
  args->handle = (uintptr_t)allocation;
  args->mmap_offset = allocation->offset;
  return 0;
}

int memory_free(uint64_t handle) {
  struct allocation *allocation = (struct allocation *)handle;
  if (allocation->host_address) {
    pthread_mutex_lock(&lock);
    LIST_REMOVE(allocation, link);
    pthread_mutex_unlock(&lock);
  }
  int failed = fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, allocation->offset, allocation->size);
  int error = failed ? errno : 0;
  free(allocation);
  return error;
}

// Returns where the processor thread finds what a kernel knows by gpu_address.
void *memory_translate(const void *gpu_address) {
  uintptr_t address = (uintptr_t)gpu_address;
  struct allocation *allocation;
  pthread_mutex_lock(&lock);
  LIST_FOREACH(allocation, &registered, link) {
    if (address - allocation->gpu_address >= allocation->size) continue;
    address += allocation->host_address - allocation->gpu_address;
    break;
  }
  pthread_mutex_unlock(&lock);
  return (void *)address;
}

uint64_t doorbell_offset(unsigned queue) { return DOORBELLS + queue * sizeof *doorbells; }

uint64_t *doorbell_address(unsigned queue) { return &doorbells[queue]; }
