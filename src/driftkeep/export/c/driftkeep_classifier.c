/* Features to probabilities, by the distance to each prototype, and the wearer's own prototypes. */
#include <math.h>

#include "driftkeep.h"

#define FAR 1e30f

/* Rounds the features, puts ReLU units beside them, and projects all that onto the coordinates. */
static void project(dk_state *dk)
{
    for (int j = 0; j < DK_DIRECT; j++) dk->values[j] = 0;
    for (int j = 0; j < DK_FEATURES; j++) {
        dk->whole[j] = (int16_t)rintf(dk->features[j] * DK_UNIT);
        dk->values[j % DK_DIRECT] = (int16_t)(dk->values[j % DK_DIRECT] + dk->whole[j]);
    }
    for (int u = 0; u < DK_VALUES - DK_DIRECT; u++) {
        int sum = dk_biases[u];
        for (int side = 0; side < 2; side++) {
            int j = dk_inputs[u][side];
            sum += j < DK_FEATURES ? dk->whole[j] : -dk->whole[j - DK_FEATURES];
        }
        dk->values[DK_DIRECT + u] = (int16_t)(sum > 0 ? sum : 0);
    }
    for (int k = 0; k < DK_COORDINATES; k++) {
        int32_t sum = 0;
        for (int j = 0; j < DK_VALUES; j++) sum += (int32_t)dk_basis[k][j] * dk->values[j];
        dk->coordinates[k] = (float)sum * dk_basis_scales[k] - dk_centre[k];
    }
}

static bool is_taught(const dk_state *dk, int label)
{
    return dk->wearer.classes[label].evidence > 0;
}

bool dk_is_known(const dk_state *dk, int label)
{
    return label < DK_CLASSES || is_taught(dk, label);
}

/* How much a lesson counts beside the other one of its class. */
static float recency(const dk_taught *taught, int lesson)
{
    return taught->lessons[lesson].evidence * (lesson ? DK_FADE : 1);
}

/* A weight is nearer to 1 the more briefly the wearer taught the class. */
static float raised(float weight, const dk_taught *taught)
{
    float share = (taught->lessons[0].evidence + taught->lessons[1].evidence) / DK_BRIEF;
    return share < 1 ? 1 - (1 - weight) * share * share : weight;
}

/* The wearer's usual way of doing a class: their lessons, drawn toward the model's prototypes. */
static void find_usual(dk_state *dk, int label)
{
    const dk_taught *taught = &dk->wearer.classes[label];
    float own = 0, total = recency(taught, 0) + recency(taught, 1);
    for (int p = 0; p < DK_POINTS; p++) own += dk_owners[p] == label ? dk_weights[p] : 0;
    if (own > 0) total += DK_SHRINK;
    for (int k = 0; k < DK_COORDINATES; k++)
        dk->usual[k] = (recency(taught, 0) * taught->lessons[0].mean[k] +
                        recency(taught, 1) * taught->lessons[1].mean[k]) /
                       total;
    for (int p = 0; p < DK_POINTS; p++)
        for (int k = 0; k < DK_SPANNED && dk_owners[p] == label; k++)
            dk->usual[k] +=
                DK_SHRINK / total * dk_weights[p] / own * DK_POINT_SCALE * dk_points[p][k];
}

/* Fills in the squared distance to each prototype: the model's, and then two for each class.
 * Gives the least of them in the shared coordinates alone. */
static float find_squares(dk_state *dk)
{
    const float *x = dk->coordinates;
    float least = FAR;
    for (int p = 0; p < DK_POINTS + 2 * DK_LABELS; p++) {
        const dk_lesson *lesson = 0;
        float square = 0, trust = 0;
        if (p >= DK_POINTS) {
            int label = (p - DK_POINTS) / 2, which = (p - DK_POINTS) % 2;
            lesson = &dk->wearer.classes[label].lessons[which];
            dk->squares[p] = FAR;
            if (lesson->evidence <= 0) continue;
            if (which == 0) find_usual(dk, label);
            trust = lesson->evidence / (lesson->evidence + DK_SHRINK);
        }
        for (int k = 0; k < DK_COORDINATES; k++) {
            float step = x[k];
            if (lesson) step -= trust * lesson->mean[k] + (1 - trust) * dk->usual[k];
            else if (k < DK_SPANNED) step -= DK_POINT_SCALE * dk_points[p][k];
            square += step * step;
            if (k == DK_SHARED - 1 && square < least) least = square;
        }
        dk->squares[p] = square;
    }
    return least;
}

/* A mixture of round clouds. Far from all of them they widen, since little is certain there. */
static void mix(dk_state *dk, float *chances)
{
    float misfit = (DK_PRIOR_DIMENSIONS + find_squares(dk)) / (DK_PRIOR_DIMENSIONS + DK_SHARED);
    float variance = DK_TEMPERATURE * (0.5f + misfit), least = FAR, total = 0;
    for (int label = 0; label < DK_LABELS; label++) chances[label] = 0;
    for (int p = 0; p < DK_POINTS + 2 * DK_LABELS; p++)
        if (dk->squares[p] < least) least = dk->squares[p];
    for (int p = 0; p < DK_POINTS + 2 * DK_LABELS; p++) {
        if (dk->squares[p] >= FAR) continue;
        int label = p < DK_POINTS ? dk_owners[p] : (p - DK_POINTS) / 2;
        const dk_taught *taught = &dk->wearer.classes[label];
        float weight;
        if (p < DK_POINTS) {
            weight = dk_weights[p] * raised(DK_EVERYONES_WEIGHT, taught);
        } else {
            weight =
                recency(taught, (p - DK_POINTS) % 2) / (recency(taught, 0) + recency(taught, 1));
            weight *= label < DK_CLASSES ? raised(DK_OWN_WEIGHT, taught)
                                         : DK_OWN_WEIGHT + DK_EVERYONES_WEIGHT;
        }
        weight *= expf((least - dk->squares[p]) / (2 * variance));
        chances[label] += weight;
        total += weight;
    }
    for (int label = 0; label < DK_LABELS; label++) chances[label] /= total;
}

/* The chance that the motion's strength and rhythm are of an untaught kind: 0, or over a half. */
static float novelty(const dk_state *dk)
{
    float least = FAR;
    for (int label = 0; label < DK_LABELS && least > DK_NOVEL; label++) {
        const dk_taught *taught = &dk->wearer.classes[label];
        float prior = 1 / (taught->evidence + 1), distance = 0;
        if (!is_taught(dk, label)) continue;
        for (int j = 0; j < DK_WATCHED; j++) {
            float step = dk->features[dk_watched[j]] - taught->mean[j];
            float variance = (1 - prior) * taught->variance[j] + prior * DK_PRIOR_VARIANCE;
            distance += dk_watched_weights[j] * step * step / (variance + DK_VARIANCE_FLOOR);
        }
        if (distance < least) least = distance;
    }
    for (int m = 0; m < DK_MOTIONS && least > DK_NOVEL; m++) {
        float distance = 0;
        for (int j = 0; j < DK_WATCHED; j++) {
            float step =
                dk->features[dk_watched[j]] - dk_motion_scales[j][0] * dk_motion_means[m][j];
            step *= dk_motion_scales[j][1] * dk_motion_roots[m][j];
            distance += step * step;
        }
        if (distance < least) least = distance;
    }
    return least <= DK_NOVEL ? 0 : 1 - 0.5f * (DK_NOVEL / least) * (DK_NOVEL / least);
}

void dk_classify(dk_state *dk, dk_window *window)
{
    project(dk);
    mix(dk, window->chances);
    window->novelty = novelty(dk);
}

/* Adds evidence, and gives its share of the sum. The sum is capped, so old windows fade. */
static float add_evidence(float *evidence, float more)
{
    float share = more / (*evidence + more);
    *evidence = *evidence + more < DK_HEAVIEST ? *evidence + more : DK_HEAVIEST;
    return share;
}

static void add_to_lesson(dk_lesson *lesson, const float *mean, float evidence)
{
    float share = add_evidence(&lesson->evidence, evidence);
    for (int k = 0; k < DK_COORDINATES; k++) lesson->mean[k] += share * (mean[k] - lesson->mean[k]);
}

bool dk_teach(dk_state *dk, int label)
{
    if (label < 0 || label >= DK_LABELS || !dk->teachable) return false;
    dk_taught *taught = &dk->wearer.classes[label];
    dk_lesson *latest = &taught->lessons[0], *earlier = &taught->lessons[1];
    bool goes_on = label == dk->last_label && dk->middle - dk->last_taught <= DK_LENGTH + DK_STEP;
    if (!goes_on && latest->evidence >= DK_LASTING) {
        earlier->evidence *= DK_FADE;
        add_to_lesson(earlier, latest->mean, latest->evidence);
        latest->evidence = 0;
    }
    add_to_lesson(latest, dk->coordinates, DK_EVIDENCE);
    float share = add_evidence(&taught->evidence, DK_EVIDENCE);
    for (int j = 0; j < DK_WATCHED; j++) {
        float step = dk->features[dk_watched[j]] - taught->mean[j];
        taught->mean[j] += share * step;
        taught->variance[j] = (1 - share) * (taught->variance[j] + share * step * step);
    }
    dk->teachable = false;
    dk->last_label = label;
    dk->last_taught = dk->middle;
    return true;
}

void dk_forget(dk_state *dk, int label)
{
    if (label < 0 || label >= DK_LABELS) return;
    unsigned char *bytes = (unsigned char *)&dk->wearer.classes[label];
    for (unsigned n = 0; n < sizeof(dk_taught); n++) bytes[n] = 0;
}

/* Fowler, Noll and Vo's hash. */
static uint32_t checksum(const dk_wearer *wearer)
{
    const unsigned char *bytes = (const unsigned char *)wearer->classes;
    uint32_t hash = 2166136261u;
    for (uint32_t n = 0; n < sizeof wearer->classes; n++) hash = (hash ^ bytes[n]) * 16777619u;
    return hash;
}

const dk_wearer *dk_save(dk_state *dk)
{
    dk->wearer.model_id = DK_MODEL_ID;
    dk->wearer.checksum = checksum(&dk->wearer);
    return &dk->wearer;
}

bool dk_restore(dk_state *dk, const void *stored)
{
    unsigned char *bytes = (unsigned char *)&dk->wearer;
    for (uint32_t n = 0; n < sizeof(dk_wearer); n++) bytes[n] = ((const unsigned char *)stored)[n];
    dk->last_label = -1;
    if (dk->wearer.model_id == DK_MODEL_ID && dk->wearer.checksum == checksum(&dk->wearer))
        return true;
    for (int label = 0; label < DK_LABELS; label++) dk_forget(dk, label);
    return false;
}
