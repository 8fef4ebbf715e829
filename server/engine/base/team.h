// The threads that parallel_for() runs on: the only home of OpenMP. Each thread that calls these leads a team of its
// own.
#pragma once

// `worker` is below the team's size, and 0 for the leader.
typedef void TeamWork(void *context, int worker);

// Calls `work` on the caller's thread and on others of the team, and waits for them. A thread that is slow to wake may
// be left out, or come twice, so they must share the work out among themselves.
void team_run(int threads, TeamWork *work, void *context);

// Calls `lead` with the rest of the team standing by for its calls of team_run(), and asleep when those stop coming.
// It is for a library: between loops libgomp's threads spin for milliseconds, against the host and the GL driver, and
// only the environment can change that.
void team_stand_by(int threads, void (*lead)(void *context), void *context);

int team_processors(void);
