// The driver's calls, through a table that is filled at run time. Handles are
// passed as integers, which the ABIs of amd64 and arm64 treat as they do pointers.
#include <stdint.h>

typedef uintptr_t handle;

typedef struct {
	int (*enter)(handle context);
	int (*create)(handle *event, unsigned flags);
	int (*destroy)(handle event);
	int (*record)(handle event, handle stream);
	int (*query)(handle event);
	int (*synchronize)(handle event);
	int (*wait)(handle stream, handle event, unsigned flags);
	int (*elapsed)(float *milliseconds, handle start, handle end);
	int (*write)(handle stream, handle word, uint64_t value, unsigned flags);
	int (*launch)(handle kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
		      unsigned block_z, unsigned shared_bytes, handle stream, void **parameters, void **extra);
	handle context;
} driver;

enum { LAUNCH = 1, RECORD = 2, WRITE = 4, QUERY = 8, SYNCHRONIZE = 16, PASS = 32 };

// Only creating needs a current context. A thread is given it once, and keeps it.
static inline int event_create(const driver *d, handle *event, unsigned flags)
{
	static __thread const driver *entered;
	if (entered != d) {
		int status = d->enter(d->context);
		if (status)
			return status;
		entered = d;
	}
	return d->create(event, flags);
}

static inline int event_destroy(const driver *d, handle event) { return d->destroy(event); }
static inline int event_record(const driver *d, handle event, handle stream) { return d->record(event, stream); }
static inline int event_query(const driver *d, handle event) { return d->query(event); }
static inline int event_synchronize(const driver *d, handle event) { return d->synchronize(event); }
static inline int event_wait(const driver *d, handle stream, handle event) { return d->wait(stream, event, 0); }
static inline int event_elapsed(const driver *d, float *ms, handle start, handle end) { return d->elapsed(ms, start, end); }

static inline int repeat(const driver *d, long turns, int steps, handle kernel, handle stream, handle other, handle event, handle word)
{
	int status = 0;
	for (turns *= steps & PASS ? 2 : 1; turns > 0 && !status; turns--) {
		if (steps & LAUNCH)
			status = d->launch(kernel, 1, 1, 1, 1, 1, 1, 0, stream, 0, 0);
		if (steps & RECORD && !status)
			status = d->record(event, stream);
		if (steps & WRITE && !status)
			status = d->write(stream, word, 1, 0);
		if (steps & QUERY && !status)
			status = d->query(event);
		if (steps & SYNCHRONIZE && !status)
			status = d->synchronize(event);
		if (steps & PASS && !status) {
			handle next = other;
			other = stream;
			stream = next;
			status = d->wait(stream, event, 0);
		}
	}
	return status;
}
