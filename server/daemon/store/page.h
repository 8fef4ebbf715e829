// Lists come newest first, a page at a time. A reply's "next" is the cursor of the following page, or null.
#pragma once

enum { PAGE_USUAL = 50, PAGE_MOST = 1000 };

typedef struct Page {
    const char *cursor; // NULL for the first page. A bad one is ERROR_INVALID, blamed on "cursor".
    int limit;          // Up to PAGE_MOST; 0 for PAGE_USUAL. A page of very large items ends early.
} Page;
