enum { BUCKETS = 1024, KEYS = 20000 };

/* Each bucket is a list. A link is an entry's index plus one, so that 0 ends a list. */
typedef struct table {
    int locks[BUCKETS];
    int heads[BUCKETS];
    int links[KEYS];
    unsigned keys[KEYS];
} table;
