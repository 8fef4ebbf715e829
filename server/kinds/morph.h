// What the morph kind keeps between requests.
#pragma once

// Frees the set-ups that no scene is using. Thread-safe.
void morph_forget(void);
