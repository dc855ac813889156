/* Reads windows as raw floats, sample by sample, and writes each one's features. */
#include <stdio.h>

#include "driftkeep.h"

static dk_state dk;
static float window[DK_LENGTH][DK_CHANNELS];

int main(void)
{
    dk_answer answer;
    dk_init(&dk, 0);
    while (fread(window, sizeof window, 1, stdin)) {
        for (int t = 0; t < DK_LENGTH; t++) dk_push(&dk, window[t]);
        dk_end(&dk);
        if (!dk_next(&dk, &answer)) return 1;
        fwrite(dk.features, sizeof dk.features, 1, stdout);
    }
    return 0;
}
