/* Time. Each clock has its own type, so mixing two is a compile error. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* When the rig exposes. */
typedef struct {
    int64_t ns;
} PtpTime;

/* How long this host has waited. */
typedef struct {
    int64_t ns;
} MonoTime;

/* Frames per second as a fraction, so that 30000/1001 is exact. */
typedef struct {
    int64_t num;
    int64_t den;
} Rate;

/* value * num / den, rounded toward zero, with no overflow in between. */
static inline int64_t mul_div(int64_t value, int64_t num, int64_t den)
{
    return (int64_t)((__int128)value * num / den);
}

static inline int64_t rate_period_ns(Rate rate)
{
    return mul_div(NS_PER_S, rate.den, rate.num);
}

static inline double rate_fps(Rate rate)
{
    return (double)rate.num / (double)rate.den;
}

static inline double ns_to_ms(int64_t ns)
{
    return (double)ns / (double)NS_PER_MS;
}

static inline double ns_to_s(int64_t ns)
{
    return (double)ns / (double)NS_PER_S;
}

static inline MonoTime mono_after(MonoTime time, int64_t ns)
{
    return (MonoTime){time.ns + ns};
}

MonoTime mono_now(void);
void mono_sleep_until(MonoTime time);
/* CLOCK_REALTIME: UTC since 1970. */
int64_t utc_now_ns(void);
/* Reads any POSIX clock. */
int64_t clock_read_ns(int clock_id);
