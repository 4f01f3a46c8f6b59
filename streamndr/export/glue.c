/* The library's public functions. They set a state up and hand on to the kernel, which does all the rest. */
#define _DEFAULT_SOURCE

#ifdef _WIN32
#define STREAMNDR_API __declspec(dllexport)
#define HIDDEN
#else
#define STREAMNDR_API __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#endif

#include <string.h>

#include "streamndr.h"

struct first_state {
    int32_t rate;
    int64_t size, head_lines;
    const uint32_t *head; /* Which of `lines` it begins with. All that follows them is zero. */
};

#include "tables.h"

#define ADDRESS(pointer) ((int64_t)(intptr_t)(pointer))
#define LENGTH(array) (sizeof(array) / sizeof *(array))

HIDDEN int64_t streamndr_kernel_push(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);
HIDDEN int64_t streamndr_kernel_finish(int64_t, int64_t, int64_t, int64_t, int64_t);
HIDDEN int64_t streamndr_kernel_mark_gap(int64_t, int64_t);
HIDDEN int64_t streamndr_kernel_latest(int64_t, int64_t, int64_t, int64_t, int64_t);
HIDDEN int64_t streamndr_kernel_summary(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t);

#ifdef __x86_64__
#include <cpuid.h>

static int can_run_here(void) {
    unsigned a, b, c, d, found[4] = {0};
    if (__get_cpuid(1, &a, &b, &c, &d)) found[0] = c;
    if (__get_cpuid_count(7, 0, &a, &b, &c, &d)) found[1] = b;
    if (__get_cpuid(0x80000001, &a, &b, &c, &d)) found[2] = c;
    if (found[0] & bit_OSXSAVE) __asm__ volatile("xgetbv" : "=a"(found[3]), "=d"(d) : "c"(0));
    for (int word = 0; word < 4; word++) {
        if (required_bits[word] & ~found[word]) return 0;
    }
    return 1;
}
#else
static int can_run_here(void) { return 1; }
#endif

#ifdef __linux__
#include <sys/mman.h>

/* Most of a start is page faults. It is only a hint, so a refusal does no harm. */
static void ask_for_huge_pages(void *state, int64_t size) {
    const int64_t huge = 2 << 20, first = (ADDRESS(state) + huge - 1) & -huge, end = (ADDRESS(state) + size) & -huge;
    if (end > first) madvise((void *)first, end - first, MADV_HUGEPAGE);
}
#else
static void ask_for_huge_pages(void *state, int64_t size) {}
#endif

static const struct first_state *first_state_at(int32_t rate) {
    for (size_t index = 0; index < LENGTH(first_states); index++) {
        if (first_states[index].rate == rate) return &first_states[index];
    }
    return NULL;
}

int64_t streamndr_size(int32_t rate) {
    const struct first_state *first = first_state_at(rate);
    return first ? first->size : STREAMNDR_BAD_RATE;
}

int64_t streamndr_init(void *state, int64_t state_bytes, int32_t rate) {
    const struct first_state *first = first_state_at(rate);
    if (!can_run_here()) return STREAMNDR_BAD_CPU;
    if (!first) return STREAMNDR_BAD_RATE;
    if (!state || ADDRESS(state) % STREAMNDR_ALIGNMENT || state_bytes < first->size) return STREAMNDR_BAD_STATE;
    ask_for_huge_pages(state, first->size);
    memset(state, 0, first->size);
    for (int64_t line = 0; line < first->head_lines; line++) {
        memcpy((char *)state + LINE * line, lines[first->head[line]], LINE);
    }
    return 0;
}

int64_t streamndr_push(void *state, int64_t state_bytes, const float *clean, int64_t clean_count,
                       const float *processed, int64_t processed_count, streamndr_reading *out, int64_t out_bytes) {
    return streamndr_kernel_push(ADDRESS(state), state_bytes, ADDRESS(clean), clean_count, ADDRESS(processed),
                                 processed_count, ADDRESS(out), out_bytes, sizeof *out);
}

int64_t streamndr_mark_gap(void *state, int64_t state_bytes) {
    return streamndr_kernel_mark_gap(ADDRESS(state), state_bytes);
}

int64_t streamndr_finish(void *state, int64_t state_bytes, streamndr_reading *out, int64_t out_bytes) {
    return streamndr_kernel_finish(ADDRESS(state), state_bytes, ADDRESS(out), out_bytes, sizeof *out);
}

int64_t streamndr_latest(const void *state, int64_t state_bytes, streamndr_reading *out, int64_t out_bytes) {
    double scratch[VALUES];
    return streamndr_kernel_latest(ADDRESS(state), state_bytes, ADDRESS(out), out_bytes, ADDRESS(scratch));
}

int64_t streamndr_summary(const void *state, int64_t state_bytes, int32_t speech_only, streamndr_scores *out,
                          int64_t out_bytes) {
    return streamndr_kernel_summary(ADDRESS(state), state_bytes, speech_only, ADDRESS(measure_slots),
                                    LENGTH(measure_slots), ADDRESS(out), out_bytes, sizeof *out);
}
