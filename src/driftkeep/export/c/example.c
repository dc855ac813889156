/* Reads samples on standard input, and prints answers as CSV. Leave it out of your firmware. */
#ifndef ARDUINO
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driftkeep.h"

static const char usage[] =
    "usage: example [OPTION...] < samples.csv\n"
    "Each line is one sample, with commas between its channels. The line `end` ends a recording.\n"
    "  --smooth S     answer S seconds late, and let neighbours vote\n"
    "  --no-unknown   force the best guess\n"
    "  --numbers      print each class's number in place of its name\n"
    "  --teach        each line ends in a label, or nothing; a new label takes a spare class\n"
    "  --wearer FILE  start from what FILE was taught, and with --teach save to it\n"
    "  --self-test    compare this build with Python's results\n";

enum { LONGEST_NAME = 256, LONGEST_LINE = 64 * DK_CHANNELS + 4096 };

static dk_state dk;
static char spare_names[DK_SPARE][LONGEST_NAME];
static int labels[DK_RING]; /* those of the latest samples */
static bool unknown = true, numbers, teaching;
static long line_number;

static void fail(const char *cause, const char *detail)
{
    if (line_number) fprintf(stderr, "line %ld: ", line_number);
    fprintf(stderr, "%s%s\n", cause, detail);
    exit(2);
}

/* As one cell of CSV, in which a name that a spreadsheet would run as a formula stays text. */
static void print_name(const char *name)
{
    const char *first = name + strspn(name, " \t\r\n");
    bool quoted = strpbrk(name, ",\"\r\n") != NULL;
    bool is_number = *first && strchr("+-", *first) && !first[1 + strspn(first + 1, "0123456789.")];
    if (quoted) putchar('"');
    if (*first && strchr("=+-@", *first) && !is_number) putchar('\'');
    for (; *name; name++) {
        if (*name == '"') putchar('"');
        if ((unsigned char)*name < ' ' && *name != '\n') printf("\\x%02x", *name);
        else putchar(*name);
    }
    if (quoted) putchar('"');
}

static void print_answer(const dk_answer *answer)
{
    int label = answer->label;
    double rate = (double)DK_RATE;
    printf("%.10g,%.10g,", (double)answer->start / rate, (double)answer->end / rate);
    if (unknown && answer->unknown) printf("unknown");
    else if (numbers) printf("%d", label);
    else if (label >= DK_CLASSES && *spare_names[label - DK_CLASSES])
        print_name(spare_names[label - DK_CLASSES]);
    else print_name(dk_class_names[label]);
    printf(",%.4f\n", (double)answer->confidence);
    fflush(stdout);
}

/* A window is taught the label at its middle. */
static void answer_all(void)
{
    dk_answer answer;
    for (bool more = true; more;) {
        if ((more = dk_next(&dk, &answer))) print_answer(&answer);
        if (teaching) dk_teach(&dk, labels[dk.middle % DK_RING]);
    }
}

static char *trimmed(char *text)
{
    const char *blank = " \t\r\n\"";
    text += strspn(text, blank);
    for (char *end = text + strlen(text); end > text && strchr(blank, end[-1]);) *--end = 0;
    return text;
}

static int label_of(const char *name)
{
    int label = dk_label(name);
    if (label >= 0 || !*name) return label;
    if (strlen(name) >= LONGEST_NAME) fail("the label is too long", "");
    for (int n = 0; n < DK_SPARE; n++) {
        if (!*spare_names[n] && !dk_is_known(&dk, DK_CLASSES + n)) strcpy(spare_names[n], name);
        if (!strcmp(spare_names[n], name)) return DK_CLASSES + n;
    }
    fail("no spare class is left for ", name);
    return -1;
}

static void fail_on_columns(void)
{
    fprintf(stderr, "line %ld: expected numbers with commas between them, for", line_number);
    for (int c = 0; c < DK_CHANNELS; c++)
        fprintf(stderr, "%s %s", c ? "," : "", dk_channel_names[c]);
    fprintf(stderr, teaching ? ", and then a label\n" : "\n");
    exit(2);
}

/* An empty cell is a missing value. A header is skipped if it names the channels in order. */
static void take_line(char *line)
{
    float sample[DK_CHANNELS];
    int named = 0;
    for (int c = 0; c < DK_CHANNELS; c++) {
        if (!line) fail_on_columns();
        char *cell = line, *end;
        if ((line = strchr(line, ','))) *line++ = 0;
        cell = trimmed(cell);
        sample[c] = strtof(cell, &end);
        if (!strcmp(cell, dk_channel_names[c])) named++;
        else if (*end) fail_on_columns();
        else if (!*cell) sample[c] = NAN;
    }
    if (named == DK_CHANNELS) return;
    if (named || (line && *trimmed(line) && !teaching)) fail_on_columns();
    labels[dk.pushed % DK_RING] = line ? label_of(trimmed(line)) : -1;
    dk_push(&dk, sample);
}

static void load(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file && teaching) return;
    if (!file) fail("can't read ", path);
    bool whole = fread(&dk.wearer, sizeof dk.wearer, 1, file) &&
                 fread(spare_names, sizeof spare_names, 1, file);
    if (!whole || !dk_restore(&dk, &dk.wearer))
        fail(path, " is damaged, or is from another export");
    for (int n = 0; n < DK_SPARE; n++) spare_names[n][LONGEST_NAME - 1] = 0;
    fclose(file);
}

static void save(const char *path)
{
    FILE *file = fopen(path, "wb");
    bool whole = file && fwrite(dk_save(&dk), sizeof dk.wearer, 1, file) &&
                 fwrite(spare_names, sizeof spare_names, 1, file);
    if (!whole || fclose(file)) fail("can't write ", path);
}

static int lag_of(const char *text)
{
    char *end, most[32];
    float per_second = DK_RATE * DK_PER_HOP / DK_STEP,
          lag = ceilf(strtof(text, &end) * per_second - 1e-3f);
    snprintf(most, sizeof most, "%g", (double)(DK_MOST_LAG / per_second));
    if (*end || !(lag >= 0 && lag <= DK_MOST_LAG)) fail("--smooth takes seconds from 0 to ", most);
    return (int)lag;
}

int main(int count, char **arguments)
{
    static char line[LONGEST_LINE];
    const char *wearer = NULL;
    int lag = 0;
    for (int n = 1; n < count; n++) {
        const char *option = arguments[n];
        if (!strcmp(option, "--smooth") && n + 1 < count) lag = lag_of(arguments[++n]);
        else if (!strcmp(option, "--wearer") && n + 1 < count) wearer = arguments[++n];
        else if (!strcmp(option, "--no-unknown")) unknown = false;
        else if (!strcmp(option, "--numbers")) numbers = true;
        else if (!strcmp(option, "--teach")) teaching = true;
        else if (!strcmp(option, "--self-test")) {
            int failed = dk_self_test(&dk);
            if (failed) printf("The self-test failed at step %d.\n", failed);
            else puts("The self-test passed.");
            return failed != 0;
        } else {
            fputs(usage, stderr);
            return strcmp(option, "--help") ? 2 : 0;
        }
    }
    dk_init(&dk, lag);
    if (wearer) load(wearer);
    puts("start,end,predicted,confidence");
    while (fgets(line, sizeof line, stdin)) {
        line_number++;
        if (strlen(line) == sizeof line - 1) fail("the line is too long", "");
        bool has_mark = !strncmp(line, "\xef\xbb\xbf", 3); /* as spreadsheets begin a file */
        char *text = trimmed(line + 3 * has_mark);
        if (!strcmp(text, "end")) dk_end(&dk);
        else if (*text) take_line(text);
        answer_all();
    }
    line_number = 0;
    dk_end(&dk);
    answer_all();
    if (wearer && teaching) save(wearer);
    return 0;
}
#endif
