// A group's set-up and tear-down, for tests that draw through EGL.
#pragma once

int start_renderer(void **state);
int stop_renderer(void **state);
