/* A window to its features. It follows driftkeep/features/plain.py, step by step.
 *
 * Each accelerometer and gyroscope, a triad, gives six signals: x, y, z, size, and its parts along
 * and across gravity. Any other channel is one signal.
 */
#include <math.h>

#include "driftkeep.h"

enum { SIZE = 3, VERTICAL, HORIZONTAL };

/* Where each block of statistics begins. */
enum {
    TIME = 0,
    SPECTRUM = TIME + DK_SIGNALS * DK_IN_TIME,
    FINE = SPECTRUM + DK_SIGNALS * (DK_IN_FREQUENCY + DK_BANDS),
    PAIRS = FINE + DK_GROUPS * DK_FINE_BANDS,
    UP = PAIRS + 3 * DK_PAIRS,
    BALANCE = UP + 6 * DK_ACCELEROMETERS,
    SHAPE = BALANCE + DK_PLAIN
};

#define SHARE (1.0f / DK_LENGTH)

static float at_least(float x, float least)
{
    return x > least ? x : least;
}

static float size_of(float x, float y, float z)
{
    return sqrtf(x * x + y * y + z * z);
}

static void point_up(float *gravity)
{
    float size = at_least(size_of(gravity[0], gravity[1], gravity[2]), DK_LEAST_GRAVITY);
    for (int axis = 0; axis < 3; axis++) gravity[axis] /= size;
}

/* A triad's up is its own, or that of the accelerometer just before it. */
static void derive(dk_state *dk)
{
    float up[3] = {0, 0, 0};
    for (int k = 0; k < DK_TRIADS; k++) {
        float (*s)[DK_LENGTH] = dk->signals + 6 * k;
        if (dk_triads[k][0] == dk_triads[k][3]) {
            for (int axis = 0; axis < 3; axis++) {
                up[axis] = 0;
                for (int t = 0; t < DK_LENGTH; t++) up[axis] += s[axis][t];
                up[axis] *= SHARE;
            }
            point_up(up);
        }
        for (int t = 0; t < DK_LENGTH; t++) {
            float x = s[0][t] *= dk_gains[k], y = s[1][t] *= dk_gains[k],
                  z = s[2][t] *= dk_gains[k];
            float along = up[0] * x + up[1] * y + up[2] * z;
            s[SIZE][t] = size_of(x, y, z);
            s[VERTICAL][t] = along;
            s[HORIZONTAL][t] = size_of(x - along * up[0], y - along * up[1], z - along * up[2]);
        }
    }
}

/* Shell's sort, which needs no room. */
static void sort(const float *x, float *ordered)
{
    int gap = 1;
    for (int t = 0; t < DK_LENGTH; t++) ordered[t] = x[t];
    while (gap < DK_LENGTH / 3) gap = 3 * gap + 1;
    for (; gap; gap /= 3)
        for (int t = gap; t < DK_LENGTH; t++) {
            float value = ordered[t];
            int at = t;
            for (; at >= gap && ordered[at - gap] > value; at -= gap)
                ordered[at] = ordered[at - gap];
            ordered[at] = value;
        }
}

/* Takes a signal's mean off, and describes its level and size. */
static void centre(float *x, float noise, float *ordered, float *out)
{
    sort(x, ordered);
    /* Summing about the median keeps a large offset from swallowing the signal. */
    float median = ordered[DK_LENGTH / 2], mean = 0, variance = 0, slow = 0;
    for (int t = 0; t < DK_LENGTH; t++) mean += x[t] - median;
    mean = median + mean * SHARE;
    for (int t = 0; t < DK_LENGTH; t++) {
        x[t] -= mean;
        variance += x[t] * x[t];
    }
    for (int quarter = 0; quarter < 4; quarter++) {
        float level = 0;
        for (int t = 0; t < DK_LENGTH / 4; t++) level += x[quarter * (DK_LENGTH / 4) + t];
        level /= 2 * (DK_LENGTH / 4);
        slow += level * level;
    }
    out[DK_AT_MEAN] = mean;
    out[DK_AT_SPREAD] = sqrtf(variance * SHARE);
    out[DK_AT_LOG_SPREAD] = out[DK_AT_SPREAD] + noise;
    out[DK_AT_SLOW_CHANGE] = sqrtf(slow) + noise;
    for (int q = 0; q < 5; q++) out[DK_AT_QUARTILE_0 + q] = ordered[dk_ranks[q]];
    out[DK_AT_QUARTILE_RANGE] = out[DK_AT_QUARTILE_3] - out[DK_AT_QUARTILE_1] + noise;
}

/* Brings a centred signal to unit spread, and describes its form. */
static void standardise(float *x, float noise, float *out)
{
    float unit = out[DK_AT_LOG_SPREAD], inverse = 1 / unit, least = noise * inverse;
    float m3 = 0, m4 = 0, j1 = 0, j2 = 0, j3 = 0, j4 = 0, bend = 0, crossings = 0, before = 0;
    for (int t = 0; t < DK_LENGTH; t++) {
        float z = x[t] *= inverse;
        m3 += z * z * z;
        m4 += z * z * z * z;
        if (t == 0) continue;
        float step = z - x[t - 1], square = step * step;
        j1 += fabsf(step);
        j2 += square;
        j3 += square * step;
        j4 += square * square;
        if (z * x[t - 1] < 0) crossings++;
        if (t > 1) bend += (step - before) * (step - before);
        before = step;
    }
    float jerk = sqrtf(j2 * SHARE) + least;
    out[DK_AT_LOG_JERK] = jerk * unit;
    out[DK_AT_JERK_OVER_SPREAD] = jerk;
    out[DK_AT_BEND_OVER_JERK] = (sqrtf(bend * SHARE) + least) / jerk;
    out[DK_AT_SKEW] = m3 * SHARE;
    out[DK_AT_SKEW_OF_JERK] = j3 * SHARE / (jerk * jerk * jerk);
    out[DK_AT_KURTOSIS] = 1 + m4 * SHARE;
    out[DK_AT_KURTOSIS_OF_JERK] = 1 + j4 * SHARE / (jerk * jerk * jerk * jerk);
    out[DK_AT_EVENNESS_OF_JERK] = (j1 * SHARE + least) / jerk;
    out[DK_AT_ZERO_CROSSINGS] = sqrtf(crossings * SHARE);
}

#if DK_HAS_SHAPE
/* Fills in each part's mean, adds each part's variance, and gives the mean of their mean squares.
 */
static float parts_of(const float *x, float *means, float *variances)
{
    float whole = 0;
    for (int p = 0; p < DK_PARTS; p++) {
        float level = 0, square = 0, share = 1 / (float)(dk_edges[p][1] - dk_edges[p][0]);
        for (int t = dk_edges[p][0]; t < dk_edges[p][1]; t++) {
            level += x[t];
            square += x[t] * x[t];
        }
        means[p] = level * share;
        variances[p] += at_least(square * share - means[p] * means[p], 0);
        whole += square * share / DK_PARTS;
    }
    return whole;
}

/* A triad's three courses, its rise, sway and envelope. Another channel has only a course. */
static void shape(dk_state *dk)
{
    float unused[DK_PARTS] = {0};
    for (int k = 0; k < DK_TRIADS; k++) {
        float *course = dk->statistics + SHAPE + 6 * k * DK_PARTS, *rise = course + 3 * DK_PARTS;
        float *sway = rise + DK_PARTS, *envelope = sway + DK_PARTS;
        float variances[DK_PARTS] = {0}, variance = 0, typical = 0;
        const float *levels = dk->statistics + TIME + 6 * k * DK_IN_TIME + DK_AT_MEAN;
        /* A gyroscope has no gravity to take off, and a left turn is a turn too. */
        bool spins = dk_gains[k] != 1;
        for (int axis = 0; axis < 3; axis++)
            variance += parts_of(dk->signals[6 * k + axis], course + axis * DK_PARTS, variances);
        parts_of(dk->signals[6 * k + VERTICAL], rise, unused);
        for (int p = 0; p < DK_PARTS; p++)
            typical += logf(variances[p] + DK_ENVELOPE_FLOOR) / DK_PARTS;
        typical = expf(typical);
        for (int p = 0; p < DK_PARTS; p++) {
            float square = 0;
            for (int axis = 0; axis < 3; axis++) {
                float level = course[axis * DK_PARTS + p] + (spins ? levels[axis * DK_IN_TIME] : 0);
                square += level * level;
                course[axis * DK_PARTS + p] /= sqrtf(variance / 3) + DK_COURSE_FLOOR;
            }
            if (spins) rise[p] = fabsf(rise[p] + levels[VERTICAL * DK_IN_TIME]);
            sway[p] = sqrtf(at_least(square - rise[p] * rise[p], 0));
            envelope[p] = sqrtf((variances[p] + DK_ENVELOPE_FLOOR) / typical);
        }
    }
    for (int s = 6 * DK_TRIADS; s < DK_SIGNALS; s++) {
        float *course = dk->statistics + SHAPE + s * DK_PARTS;
        float spread = sqrtf(parts_of(dk->signals[s], course, unused));
        for (int p = 0; p < DK_PARTS; p++) course[p] /= spread + DK_PLAIN_FLOOR;
    }
}
#endif

/* For two standardised signals: their correlation, its size, and which of them leads. */
static void correlate(const float *x, const float *y, float *out)
{
    float together = x[DK_LENGTH - 1] * y[DK_LENGTH - 1], lead = 0, steps = 0;
    for (int t = 0; t < DK_LENGTH - 1; t++) {
        float dx = x[t + 1] - x[t], dy = y[t + 1] - y[t];
        together += x[t] * y[t];
        lead += x[t] * dy - y[t] * dx;
        steps += dx * dx + dy * dy;
    }
    out[0] = together * SHARE;
    out[1] = fabsf(out[0]);
    out[2] = lead * sqrtf(SHARE / (steps + DK_LEAD_FLOOR));
}

/* Replaces a signal by the power in its bins. The length is an odd number times a power of two:
 * the odd part is transformed directly, and the rest by Cooley and Tukey's butterflies. */
static void to_power(float *x, float *real, float *imaginary)
{
    enum { BLOCKS = DK_LENGTH & -DK_LENGTH, ODD = DK_LENGTH / BLOCKS };
    for (int t = 0; t < DK_LENGTH; t++) x[t] *= dk_taper[t];
    for (int block = 0; block < BLOCKS; block++) {
        int first = 0;
        for (int bit = 1; bit < BLOCKS; bit *= 2) first = 2 * first + ((block & bit) != 0);
        for (int k = 0; k < ODD; k++) {
            float re = 0, im = 0;
            for (int t = first, root = 0; t < DK_LENGTH; t += BLOCKS) {
                re += x[t] * dk_roots[root][0];
                im += x[t] * dk_roots[root][1];
                if ((root += k * BLOCKS) >= DK_LENGTH) root -= DK_LENGTH;
            }
            real[block * ODD + k] = re;
            imaginary[block * ODD + k] = im;
        }
    }
    for (int half = ODD; half < DK_LENGTH; half *= 2)
        for (int k = 0; k < half; k++) {
            const float *root = dk_roots[k * (DK_LENGTH / 2 / half)];
            for (int a = k, b = k + half; b < DK_LENGTH; a += 2 * half, b += 2 * half) {
                float re = real[b] * root[0] - imaginary[b] * root[1];
                float im = real[b] * root[1] + imaginary[b] * root[0];
                real[b] = real[a] - re;
                imaginary[b] = imaginary[a] - im;
                real[a] += re;
                imaginary[a] += im;
            }
        }
    for (int b = 0; b < DK_BINS; b++)
        x[b] = real[b + 1] * real[b + 1] + imaginary[b + 1] * imaginary[b + 1];
}

static void describe_spectrum(const float *power, float *out)
{
    float total = DK_POWER_FLOOR, squares = 0, mean = 0, peak = 0, *bands = out + DK_IN_FREQUENCY;
    for (int b = 0; b < DK_BINS; b++) total += power[b];
    for (int band = 0; band < DK_BANDS; band++) bands[band] = DK_BAND_FLOOR;
    for (int b = 0; b < DK_BINS; b++) {
        float share = power[b] / total;
        squares += share * share;
        mean += share * dk_pitch[b];
        peak += share * share * dk_pitch[b];
        bands[dk_band[b]] += share * dk_band_share[b];
        bands[dk_band[b] + 1] += share * (1 - dk_band_share[b]);
    }
    out[DK_AT_CONCENTRATION] = squares + 0.5f / DK_BINS;
    out[DK_AT_MEAN_PITCH] = mean;
    out[DK_AT_PEAK_PITCH] = peak / (squares + DK_PEAK_FLOOR);
}

/* The root of each fine band's share in the power of a group of signals. */
static void fine_spectrum(const dk_state *dk, const uint16_t *group, float *out)
{
    float total = 0;
    for (int band = 0; band < DK_FINE_BANDS; band++) out[band] = 0;
    for (int s = group[0]; s < group[1]; s++) {
        float spread = dk->statistics[TIME + s * DK_IN_TIME + DK_AT_LOG_SPREAD];
        for (int b = 0; b < DK_BINS; b++) {
            float power = spread * spread * dk->signals[s][b];
            total += power;
            out[dk_fine_band[b]] += power * dk_fine_band_share[b];
            out[dk_fine_band[b] + 1] += power * (1 - dk_fine_band_share[b]);
        }
    }
    for (int band = 0; band < DK_FINE_BANDS; band++)
        out[band] = total > 0 ? sqrtf(out[band] / total) : 0;
}

/* Which way is up for each accelerometer, and how strong each other channel is beside the rest. */
static void posture_and_balance(float *statistics)
{
    float *up = statistics + UP, *balance = statistics + BALANCE, mean = 0;
    for (int k = 0; k < DK_TRIADS; k++) {
        if (dk_gains[k] != 1) continue;
        for (int axis = 0; axis < 3; axis++)
            up[axis] = statistics[TIME + (6 * k + axis) * DK_IN_TIME + DK_AT_MEAN];
        point_up(up);
        for (int axis = 0; axis < 3; axis++) up[3 * DK_ACCELEROMETERS + axis] = fabsf(up[axis]);
        up += 3;
    }
    for (int k = 0; k < DK_PLAIN; k++) {
        balance[k] = logf(statistics[TIME + (6 * DK_TRIADS + k) * DK_IN_TIME + DK_AT_LOG_SPREAD]);
        mean += (balance[k] - mean) / (float)(k + 1);
    }
    for (int k = 0; k < DK_PLAIN; k++) balance[k] -= mean;
}

static float scaled(float statistic, int kind)
{
    float x = statistic / dk_scales[kind][0];
    if (dk_curves[kind] == DK_CURVE_LOG) x = logf(x);
    if (dk_curves[kind] == DK_CURVE_ASINH) x = copysignf(logf(fabsf(x) + sqrtf(x * x + 1)), x);
    x = at_least((x - dk_scales[kind][1]) / dk_scales[kind][2], -DK_LARGEST_FEATURE);
    return x < DK_LARGEST_FEATURE ? x : DK_LARGEST_FEATURE;
}

void dk_measure(dk_state *dk)
{
    float *out = dk->statistics;
    derive(dk);
    for (int s = 0; s < DK_SIGNALS; s++)
        centre(dk->signals[s], dk_floors[s], dk->real, out + TIME + s * DK_IN_TIME);
#if DK_HAS_SHAPE
    shape(dk);
#endif
    for (int s = 0; s < DK_SIGNALS; s++)
        standardise(dk->signals[s], dk_floors[s], out + TIME + s * DK_IN_TIME);
    for (int k = 0; k < DK_PAIRS; k++)
        correlate(dk->signals[dk_pairs[k][0]], dk->signals[dk_pairs[k][1]], out + PAIRS + 3 * k);
    for (int s = 0; s < DK_SIGNALS; s++) {
        to_power(dk->signals[s], dk->real, dk->imaginary);
        describe_spectrum(dk->signals[s], out + SPECTRUM + s * (DK_IN_FREQUENCY + DK_BANDS));
    }
    for (int g = 0; g < DK_GROUPS; g++)
        fine_spectrum(dk, dk_groups[g], out + FINE + g * DK_FINE_BANDS);
    posture_and_balance(out);
    for (int j = 0; j < DK_FEATURES; j++) dk->features[j] = scaled(out[dk_order[j]], dk_kind[j]);
}
