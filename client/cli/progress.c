#include "client/cli/progress.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/macros.h"

enum { BAR_COLUMNS = 32 };

static struct {
    char label[16];
    double since;
} phase;

bool progress_is_shown(void)
{
    return isatty(STDERR_FILENO);
}

void progress_show(const char *label, double fraction)
{
    if (!progress_is_shown())
        return;
    if (strcmp(label, phase.label) != 0) {
        snprintf(phase.label, sizeof phase.label, "%s", label);
        phase.since = clock_now();
    }
    char bar[BAR_COLUMNS + 1] = "", left[32] = "";
    memset(bar, '#', (size_t)(CLAMP(fraction, 0, 1) * BAR_COLUMNS));
    double spent = clock_now() - phase.since;
    if (spent > 1 && fraction > 0.01)
        snprintf(left, sizeof left, "  %.0f s left", spent * (1 - fraction) / fraction);
    fprintf(stderr, "\r%-9s [%-*s] %3.0f%%%s\033[K", phase.label, BAR_COLUMNS, bar, 100 * fraction, left);
}

void progress_clear(void)
{
    if (*phase.label)
        fputs("\r\033[K", stderr);
    *phase.label = '\0';
}
