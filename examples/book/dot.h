/* The dot product that three examples take. All of its terms are whole numbers, so it is exact in any order.
 */
#include "book.h"

enum { N = 100000 };

static const coload_launch_shape dot_shape = {
    .grid = {32}, .block = {256}, .shared_bytes = 256 * sizeof(double)};
static const double expected_product =
    (N - 1.0) * N * (2 * N - 1) / 3; /* twice the sum of the squares below N */

static inline void fill_vectors(float *a, float *b) {
    for (int i = 0; i < N; i++) {
        a[i] = (float)i;
        b[i] = (float)(2 * i);
    }
}
