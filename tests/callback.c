/* Pushes from a thread that Python knows nothing of, as a sound card's callback would. */
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t (*push_function)(void *state, int64_t state_bytes, const float *clean, int64_t clean_count,
                                 const float *processed, int64_t processed_count, void *out, int64_t out_bytes);

struct job {
    push_function push;
    void *state;
    int64_t state_bytes;
    const float *clean, *processed;
    int64_t samples, block;
    char *out;
    int64_t out_bytes, row_bytes;
    int64_t rows, allocations;
};

/* These count only when this library is preloaded, and so stands in front of the C library. */
static __thread __attribute__((tls_model("initial-exec"))) int64_t allocations;

#ifdef __GLIBC__
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *malloc(size_t size) { return allocations++, __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return allocations++, __libc_calloc(count, size); }
void *realloc(void *old, size_t size) { return allocations++, __libc_realloc(old, size); }
#endif

static void *work(void *argument) {
    struct job *job = argument;
    int64_t before = allocations;
    for (int64_t start = 0; start + job->block <= job->samples; start += job->block) {
        int64_t used = job->rows * job->row_bytes;
        int64_t count = job->push(job->state, job->state_bytes, job->clean + start, job->block,
                                  job->processed + start, job->block, job->out + used, job->out_bytes - used);
        if (count < 0) {
            job->rows = count;
            break;
        }
        job->rows += count;
    }
    job->allocations = allocations - before;
    return NULL;
}

/* Returns the rows written, or the first error. `counted` receives the number of allocations. */
int64_t run(push_function push, void *state, int64_t state_bytes, const float *clean, const float *processed,
            int64_t samples, int64_t block, char *out, int64_t out_bytes, int64_t row_bytes, int64_t *counted) {
    struct job job = {push, state, state_bytes, clean, processed, samples, block, out, out_bytes, row_bytes, 0, 0};
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, &job) != 0) return INT64_MIN;
    pthread_join(thread, NULL);
    *counted = job.allocations;
    return job.rows;
}
