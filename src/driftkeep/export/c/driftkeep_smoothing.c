/* Answers the oldest waiting window, by a hidden Markov model over those before and after it. */
#include <math.h>

#include "driftkeep.h"

static const dk_window *waiting(const dk_state *dk, int number)
{
    return &dk->queue[(dk->oldest + number) % (DK_MOST_LAG + 1)];
}

static int likeliest(const float *chances)
{
    int best = 0;
    for (int s = 1; s < DK_LABELS; s++)
        if (chances[s] > chances[best]) best = s;
    return best;
}

/* Multiplies `x` by `by`, and brings its sum to 1. */
static void weigh(float *x, const float *by)
{
    float total = 0;
    for (int s = 0; s < DK_LABELS; s++) total += x[s] *= by[s];
    for (int s = 0; s < DK_LABELS; s++) x[s] /= total;
}

/* Each class is held against the likeliest, with the power of the shorter of the two. */
static const float *evidence(dk_state *dk, const dk_window *window, int known)
{
    int best = likeliest(window->chances);
    float least = DK_DISTRUST / (float)known;
    for (int s = 0; s < DK_LABELS; s++) {
        float odds = (window->chances[s] + least) / (window->chances[best] + least);
        float power = dk_powers[s] > dk_powers[best] ? dk_powers[s] : dk_powers[best];
        dk->evidence[s] = dk_is_known(dk, s) ? expf(power * logf(odds)) : 0;
    }
    return dk->evidence;
}

/* One step of the chain, forward or backward in time. */
static void step(dk_state *dk, float *x, int known, bool forward)
{
    float others = (float)(known - 1), anywhere = 0;
    for (int s = 0; s < DK_LABELS; s++) anywhere += forward ? x[s] * dk_scatter[s] / others : x[s];
    for (int s = 0; s < DK_LABELS; s++) {
        float scatter = dk_scatter[s] / others;
        dk->moved[s] =
            x[s] * (1 - dk_leave[s] - scatter) + (forward ? anywhere : anywhere * scatter);
    }
    for (int e = 0; e < DK_LINKS; e++)
        dk->moved[dk_links[e][forward]] += x[dk_links[e][!forward]] * dk_link_rates[e];
    for (int s = 0; s < DK_LABELS; s++) x[s] = dk->moved[s];
}

/* Leaves the oldest window's smoothed probabilities in `message`. */
static void smooth_classes(dk_state *dk, int known)
{
    for (int s = 0; s < DK_LABELS; s++) {
        dk->message[s] = 1;
        if (!dk->has_past) dk->belief[s] = 1;
    }
    if (dk->has_past) step(dk, dk->belief, known, true);
    weigh(dk->belief, evidence(dk, waiting(dk, 0), known));
    for (int number = dk->waiting - 1; number > 0; number--) {
        weigh(dk->message, evidence(dk, waiting(dk, number), known));
        step(dk, dk->message, known, false);
    }
    weigh(dk->message, dk->belief);
}

/* The same for two states, novel and familiar, where one number says it all. */
static float both(float a, float b)
{
    return a * b / (a * b + (1 - a) * (1 - b));
}

static float with_window(float novel, const dk_window *window)
{
    float strange = window->novelty > 0 ? window->novelty : DK_NOVEL_IF_FAMILIAR;
    float odds = (strange + DK_DISTRUST / 2) / (1 - strange + DK_DISTRUST / 2);
    odds = expf(DK_NOVEL_POWER * logf(odds));
    return both(novel, odds / (1 + odds));
}

static float after_step(float novel)
{
    return novel + DK_NOVEL_LEAVE * (1 - 2 * novel);
}

static float smooth_novelty(dk_state *dk)
{
    float later = 0.5f;
    dk->novel = with_window(dk->has_past ? after_step(dk->novel) : 0.5f, waiting(dk, 0));
    for (int number = dk->waiting - 1; number > 0; number--)
        later = after_step(with_window(later, waiting(dk, number)));
    return both(dk->novel, later);
}

static float log_odds(float chance)
{
    return logf((chance + DK_LEAST_CHANCE) / (1 + DK_LEAST_CHANCE - chance));
}

void dk_release(dk_state *dk, dk_answer *answer)
{
    const dk_window *window = waiting(dk, 0);
    int known = 0;
    for (int s = 0; s < DK_LABELS; s++) known += dk_is_known(dk, s);
    answer->start = window->start;
    answer->end = window->end;
    answer->label = likeliest(window->chances);
    answer->confidence = window->chances[answer->label];
    answer->unknown = (dk->lag ? smooth_novelty(dk) : window->novelty) > 0.5f;
    if (dk->lag && known > 1) {
        smooth_classes(dk, known);
        int best = answer->label = likeliest(dk->message);
        /* Neighbours share their mistakes, so the smoothed odds alone are far too sure. */
        float sure = DK_OWN_POWER * log_odds(window->chances[best]) +
                     DK_SMOOTHED_POWER * log_odds(dk->message[best]);
        answer->confidence = 1 / (1 + expf(-sure));
    } else {
        for (int s = 0; s < DK_LABELS; s++) dk->belief[s] = window->chances[s];
    }
    dk->has_past = true;
}
