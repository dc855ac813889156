/* Recognises activities from raw samples, and learns its wearer. README.md shows how.
 *
 * It uses no heap and no variable of its own: all that changes is in a dk_state of yours.
 */
#ifndef DRIFTKEEP_H
#define DRIFTKEEP_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "driftkeep_model.h"

/* The model's classes come first, and then spare ones, which are silent until taught. */
#define DK_LABELS (DK_CLASSES + DK_SPARE)

typedef struct {
    int64_t start, end; /* the window, in samples since dk_init; `end` is one past its last */
    int label;          /* the best guess: an index into dk_class_names */
    float confidence;   /* the chance that the best guess is right */
    bool unknown;       /* whether the motion is unlike any that was taught */
} dk_answer;

/* The mean of some taught windows. `evidence` counts them as if each overlapped the next by half.
 */
typedef struct {
    float evidence, mean[DK_COORDINATES];
} dk_lesson;

typedef struct {
    dk_lesson lessons[2]; /* the latest, and all earlier ones together */
    float evidence, mean[DK_WATCHED], variance[DK_WATCHED]; /* so that it is not `unknown` */
} dk_taught;

/* All that the device was taught. It holds no pointer, so its bytes can be stored as they are. */
typedef struct {
    uint32_t model_id, checksum;
    dk_taught classes[DK_LABELS];
} dk_wearer;

/* A window that waits for later ones before it is answered. */
typedef struct {
    int64_t start, end;
    float novelty, chances[DK_LABELS];
} dk_window;

#define DK_STATISTICS                                                                              \
    (DK_SIGNALS * (DK_IN_TIME + DK_IN_FREQUENCY + DK_BANDS + DK_HAS_SHAPE * DK_PARTS) +            \
     DK_GROUPS * DK_FINE_BANDS + 3 * DK_PAIRS + 6 * DK_ACCELEROMETERS + DK_PLAIN)

/* About 36 KiB for six axes, so make it static rather than a local variable. */
typedef struct {
    dk_wearer wearer;

    /* The stretch: the signal since the last gap. */
    float ring[DK_RING][DK_CHANNELS];
    int64_t pushed, origin, count, next_window;
    int missing;
    bool ended;

    /* The latest window. `middle` is the sample at its middle, counted like an answer's. */
    int64_t middle, last_taught;
    int last_label;
    bool teachable;
    float features[DK_FEATURES], coordinates[DK_COORDINATES];

    /* Smoothing. `belief` and `novel` sum up the windows that were answered. */
    dk_window queue[DK_MOST_LAG + 1];
    int lag, oldest, waiting;
    bool has_past;
    float belief[DK_LABELS], novel;

    /* Room to work in. */
    float signals[DK_SIGNALS][DK_LENGTH], statistics[DK_STATISTICS];
    float real[DK_LENGTH], imaginary[DK_LENGTH];
    int16_t whole[DK_FEATURES], values[DK_VALUES];
    float squares[DK_POINTS + 2 * DK_LABELS], usual[DK_COORDINATES];
    float evidence[DK_LABELS], message[DK_LABELS], moved[DK_LABELS];
} dk_state;

/* Starts afresh, with nothing taught. With a `lag` of 0 each window is answered alone. Otherwise
 * answers are smoothed, and come `lag` answers late. It is cut to DK_MOST_LAG. */
void dk_init(dk_state *dk, int lag);

/* Takes the next sample: the channels of dk_channel_names, at DK_RATE Hz, in g and rad/s.
 * For a sample that was lost, push NaN. */
void dk_push(dk_state *dk, const float sample[DK_CHANNELS]);

/* Gives the next answer that is due, or returns false. The work is done here. Call it after each
 * push until it returns false: windows that wait much longer than a hop are skipped. */
bool dk_next(dk_state *dk, dk_answer *answer);

/* Says that the signal stops here, so that dk_next gives its last answers. */
void dk_end(dk_state *dk);

/* Teaches that the latest window shows class `label`, which may be a spare one. Each window counts
 * once, so call it as often as you like while the activity goes on. Returns whether it counted. */
bool dk_teach(dk_state *dk, int label);

/* Forgets what the device was taught about one class. */
void dk_forget(dk_state *dk, int label);

/* Gives the sizeof(dk_wearer) bytes to store. They hold until the next dk_teach or dk_forget. */
const dk_wearer *dk_save(dk_state *dk);

/* Takes stored bytes back, which may be those of dk->wearer itself. If they are damaged or from
 * another export, it returns false and nothing is taught. */
bool dk_restore(dk_state *dk, const void *stored);

/* The class of this name, or -1. */
int dk_label(const char *name);

/* Checks this build against Python's results. Returns 0, or the number of the step that failed:
 * 1 windows, 2 features, 3 coordinates, 4 probabilities, 5 teaching, 6 saving. It clears `dk`. */
int dk_self_test(dk_state *dk);

/* The steps of dk_next, which need not be called from outside. */
void dk_measure(dk_state *dk);
void dk_classify(dk_state *dk, dk_window *window);
bool dk_is_known(const dk_state *dk, int label);
void dk_release(dk_state *dk, dk_answer *answer);

#ifdef __cplusplus
}
#endif

#endif
