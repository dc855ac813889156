/* Checks a build against Python's results. A linker drops all this unless dk_self_test is called.
 */
#include <math.h>

#include "driftkeep.h"
#include "driftkeep_vectors.h"

static bool answer_to(dk_state *dk, int window, dk_answer *answer)
{
    for (int t = 0; t < DK_LENGTH; t++) dk_push(dk, test_samples[window][t]);
    dk_end(dk);
    return dk_next(dk, answer) && !dk_next(dk, answer);
}

/* The margins allow for a feature that rounds to the next whole number on this processor. */
static int compare(const dk_state *dk, int window)
{
    float error = 0;
    for (int j = 0; j < DK_FEATURES; j++)
        error += fabsf(dk->features[j] - (float)test_features[window][j] / TEST_FEATURE_UNIT);
    if (!(error < 0.002f * DK_FEATURES)) return 2;
    for (int k = 0; k < DK_COORDINATES; k++)
        if (!(fabsf(dk->coordinates[k] - test_coordinates[window][k]) < 0.25f)) return 3;
    for (int label = 0; label < DK_CLASSES; label++)
        if (!(fabsf(dk->queue[0].chances[label] - test_probabilities[window][label]) < 0.05f))
            return 4;
    return 0;
}

static int run(dk_state *dk)
{
    dk_answer answer;
    for (int window = 0; window < TEST_WINDOWS; window++) {
        if (!answer_to(dk, window, &answer)) return 1;
        int failed = compare(dk, window);
        if (failed) return failed;
    }
    if (!dk_teach(dk, DK_CLASSES) || !answer_to(dk, TEST_WINDOWS - 1, &answer)) return 5;
    if (answer.label != DK_CLASSES || answer.unknown) return 5;
    if (!dk_restore(dk, dk_save(dk))) return 6;
    dk->wearer.classes[0].evidence++;
    return dk_restore(dk, &dk->wearer) ? 6 : 0;
}

int dk_self_test(dk_state *dk)
{
    dk_init(dk, 0);
    int failed = run(dk);
    dk_init(dk, 0);
    return failed;
}
