// The threads of Mesa's software OpenGL. With any other driver these do nothing.
#pragma once

// Keeps it to this many, unless its own variable says otherwise. It sets the environment, so call it before any other
// thread starts.
void llvmpipe_limit_threads(int threads);

// If there is a thread for each core that the caller may use, keeps each to one. Call it once they have drawn.
void llvmpipe_spread_threads(void);
