/* Samples to windows, and windows to answers. */
#include "driftkeep.h"

static void begin_stretch(dk_state *dk)
{
    dk->origin = dk->pushed;
    dk->count = 0;
    dk->next_window = DK_FIRST_WINDOW;
    dk->missing = dk->oldest = dk->waiting = 0;
    dk->ended = dk->has_past = dk->teachable = false;
}

void dk_init(dk_state *dk, int lag)
{
    for (int label = 0; label < DK_LABELS; label++) dk_forget(dk, label);
    dk->lag = lag < 0 ? 0 : lag > DK_MOST_LAG ? DK_MOST_LAG : lag;
    dk->pushed = dk->middle = dk->last_taught = 0;
    dk->last_label = -1;
    begin_stretch(dk);
}

static float bounded(float x)
{
    return x > DK_LARGEST_SAMPLE    ? DK_LARGEST_SAMPLE
           : x < -DK_LARGEST_SAMPLE ? -DK_LARGEST_SAMPLE
                                    : x;
}

static float calibrated(const float *sample, int channel)
{
#if DK_CALIBRATED
    float sum = 0;
    for (int c = 0; c < DK_CHANNELS; c++)
        sum += dk_matrix[channel][c] * (bounded(sample[c]) - dk_offset[c]);
    return bounded(sum);
#else
    return bounded(sample[channel]);
#endif
}

/* Read from the bits, since -ffast-math lets a compiler take isfinite() to be always true. */
static bool is_finite(float x)
{
    union {
        float number;
        uint32_t bits;
    } both;
    both.number = x;
    return (both.bits & 0x7f800000u) != 0x7f800000u;
}

void dk_push(dk_state *dk, const float sample[DK_CHANNELS])
{
    bool whole = true;
    for (int c = 0; c < DK_CHANNELS; c++) whole = whole && is_finite(sample[c]);
    if (!whole) {
        if (!dk->ended && ++dk->missing > DK_LONGEST_GAP) dk_end(dk);
        dk->pushed++;
        return;
    }
    if (dk->ended || !dk->count) begin_stretch(dk);
    /* A few missing samples are bridged by a straight line. */
    int slot = (int)(dk->count % DK_RING);
    for (; dk->missing >= 0; dk->missing--, dk->count++, slot = (slot + 1) % DK_RING) {
        const float *before = dk->ring[(slot + DK_RING - 1) % DK_RING];
        for (int c = 0; c < DK_CHANNELS; c++) {
            float x = calibrated(sample, c);
            dk->ring[slot][c] =
                dk->missing ? before[c] + (x - before[c]) / (float)(dk->missing + 1) : x;
        }
    }
    dk->missing = 0;
    dk->pushed++;
}

void dk_end(dk_state *dk)
{
    dk->ended = true;
}

static int64_t floor_divide(int64_t a, int b)
{
    return (a - (a < 0 ? b - 1 : 0)) / b;
}

/* Finds the start of the next window that can be cut. A stretch no longer than a window is a clip.
 */
static bool next_start(dk_state *dk, int64_t *start)
{
    if (dk->count <= DK_LENGTH) {
        if (!dk->ended || dk->count < DK_SHORTEST_CLIP || dk->next_window != DK_FIRST_WINDOW)
            return false;
        dk->next_window++;
        *start = floor_divide(dk->count - DK_LENGTH, 2);
        return true;
    }
    do {
        *start = floor_divide(dk->next_window * DK_STEP, DK_PER_HOP);
        if (*start + DK_LENGTH > dk->count + (dk->ended ? DK_OVERHANG : 0)) return false;
        dk->next_window++;
    } while (dk->count > DK_RING && *start < dk->count - DK_RING);
    return true;
}

/* Copies a window's channels into the signals. The stretch is mirrored at both ends. */
static void cut(dk_state *dk, int64_t start)
{
    int kept = dk->count < DK_RING ? (int)dk->count : DK_RING, period = 2 * kept - 2;
    int oldest = (int)((dk->count - kept) % DK_RING), first = (int)(start - (dk->count - kept));
    for (int t = 0; t < DK_LENGTH; t++) {
        int at = (first + t < 0 ? -first - t : first + t) % period;
        const float *sample = dk->ring[(oldest + (at < kept ? at : period - at)) % DK_RING];
        for (int k = 0; k < DK_TRIADS; k++)
            for (int axis = 0; axis < 3; axis++)
                dk->signals[6 * k + axis][t] = sample[dk_triads[k][axis]];
        for (int k = 0; k < DK_PLAIN; k++) dk->signals[6 * DK_TRIADS + k][t] = sample[dk_plain[k]];
    }
}

bool dk_next(dk_state *dk, dk_answer *answer)
{
    int64_t start;
    while (dk->waiting <= dk->lag && next_start(dk, &start)) {
        dk_window *window = &dk->queue[(dk->oldest + dk->waiting++) % (DK_MOST_LAG + 1)];
        /* A mirrored window's span is narrowed about its middle, to the signal that there is. */
        int64_t beyond = start + DK_LENGTH - dk->count;
        if (beyond < -start) beyond = -start;
        if (beyond < 0) beyond = 0;
        window->start = dk->origin + start + beyond;
        window->end = dk->origin + start + DK_LENGTH - beyond;
        dk->middle = dk->origin + start + DK_LENGTH / 2;
        cut(dk, start);
        dk_measure(dk);
        dk_classify(dk, window);
        dk->teachable = true;
    }
    if (dk->waiting <= (dk->ended ? 0 : dk->lag)) return false;
    dk_release(dk, answer);
    dk->oldest = (dk->oldest + 1) % (DK_MOST_LAG + 1);
    dk->waiting--;
    return true;
}

int dk_label(const char *name)
{
    for (int label = 0; label < DK_LABELS; label++) {
        const char *own = dk_class_names[label], *other = name;
        while (*own && *own == *other) own++, other++;
        if (*own == *other) return label;
    }
    return -1;
}
